// `webkiln/client`: the types of a model that the plugin has not compiled yet. They allow any name for an input.

declare module "*.onnx" {
  export function load(options?: import("webkiln").LoadOptions): Promise<import("webkiln").Model>;
  export function capabilities(): Promise<import("webkiln").Capabilities>;
}

declare module "*.onnxtxt" {
  export function load(options?: import("webkiln").LoadOptions): Promise<import("webkiln").Model>;
  export function capabilities(): Promise<import("webkiln").Capabilities>;
}

declare module "*.tflite" {
  export function load(options?: import("webkiln").LoadOptions): Promise<import("webkiln").Model>;
  export function capabilities(): Promise<import("webkiln").Capabilities>;
}

declare module "*?webkiln" {
  export function load(options?: import("webkiln").LoadOptions): Promise<import("webkiln").Model>;
  export function capabilities(): Promise<import("webkiln").Capabilities>;
}

declare module "*&webkiln" {
  export function load(options?: import("webkiln").LoadOptions): Promise<import("webkiln").Model>;
  export function capabilities(): Promise<import("webkiln").Capabilities>;
}
