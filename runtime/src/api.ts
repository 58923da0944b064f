// The types that every bundle shares. This file is copied into each index.d.ts, so it imports nothing.

export type BackendName = "native" | "webgpu" | "webgl" | "wasm" | "js";

/** The array that holds each type of element. */
export interface ArrayOf {
  bool: Uint8Array;
  int8: Int8Array;
  uint8: Uint8Array;
  int16: Int16Array;
  uint16: Uint16Array;
  int32: Int32Array;
  uint32: Uint32Array;
  int64: BigInt64Array;
  uint64: BigUint64Array;
  float16: Float32Array;
  float32: Float32Array;
  float64: Float64Array;
}

export type DType = keyof ArrayOf;

/** An instance of a global class, or `never` in a program that does not declare the class. */
export type Platform<Name extends string> = typeof globalThis extends Record<Name, { prototype: infer T }> ? T : never;

/** Elements in row-major order. */
export interface Tensor<Type extends DType = DType> {
  data: ArrayOf[Type];
  shape: number[];
  dtype: Type;
}

/** A classifier's labels. They always come back to the CPU. */
export interface StringTensor<Label extends string = string> {
  data: Label[];
  shape: number[];
  dtype: "string";
}

/** A classifier's scores where the model gives them as maps: a row for each sample, and the class of each column. */
export interface LabelledTensor<Type extends DType = DType> extends Tensor<Type> {
  columns: (string | number)[];
}

/** A column of categories. `Known` are those that the model was fitted on. */
export interface StringInput<Known extends string = string> {
  data: readonly (Known | (string & {}))[];
  shape: readonly (number | bigint)[];
  dtype?: "string";
}

/** A tensor in a buffer that the caller destroys. Every element takes one 32-bit word. */
export interface GpuTensor<Type extends DType = DType> {
  data: Platform<"GPUBuffer">;
  shape: number[];
  dtype: Type;
}

/** On webgl, a tensor's elements on the GPU. Only the model that made it can use it, and the caller destroys it. */
export interface GlBuffer {
  readonly size: number;
  destroy(): void;
}

/** A tensor wherever its backend has it. Call `data.destroy?.()` when done with it. */
export interface DeviceTensor<Type extends DType = DType> {
  data: (ArrayOf[Type] & { destroy?: undefined }) | Platform<"GPUBuffer"> | GlBuffer;
  shape: number[];
  dtype: Type;
}

export type InputData<Type extends DType = DType> =
  | ArrayOf[Type]
  | Platform<"GPUBuffer">
  | GlBuffer
  | (Type extends "int64" | "uint64" ? readonly (number | bigint)[] | Int32Array | Uint32Array | Float64Array : never)
  | (Type extends "float16" ? Platform<"Float16Array"> : never)
  | (Type extends "uint8" ? Uint8ClampedArray : never);

export interface ShapedInput<Type extends DType = DType> {
  data: InputData<Type>;
  shape: readonly (number | bigint)[];
  dtype?: Type;
}

/** An input whose shape is static may leave the shape out. */
export type StaticInput<Type extends DType = DType> = ShapedInput<Type> | InputData<Type>;

/** An input of one element may be just its value. */
export type ScalarInput<Type extends DType = DType> =
  StaticInput<Type> | (Type extends "bool" ? boolean : number | bigint);

export interface PortInfo {
  name: string;
  dtype: DType;
  /** A dynamic extent is a string. */
  shape: (number | string)[];
  /** As in a `LabelledTensor`. */
  columns?: (string | number)[];
}

/** An output of strings lists all that it can give, in the order of the classifier's scores. */
export type OutputInfo = PortInfo | (Omit<PortInfo, "dtype"> & { dtype: "string"; strings: string[] });

/** An input of strings lists all that the model tells apart. */
export type InputInfo<In> = [Extract<In[keyof In], { dtype?: "string"; data: readonly string[] }>] extends [never]
  ? PortInfo
  : OutputInfo;

/** Outputs that are left on the GPU. */
export type OnGpu<Out> = { [Name in keyof Out]: Out[Name] extends StringTensor ? Out[Name] : GpuTensor };

export type OnDevice<Out> = {
  [Name in keyof Out]: Out[Name] extends Tensor<infer Type> ? DeviceTensor<Type> : Out[Name];
};

/** Arrays that take outputs in place of new ones. */
export type Into<Out> = { readonly [Name in keyof Out]?: Out[Name] extends Tensor<infer Type> ? ArrayOf[Type] : never };

export interface LoadOptions {
  /** One name: that backend or a rejection. A list: the first that works. Left out: the best one here. */
  backend?: BackendName | readonly BackendName[];
  /** For wasm and native. By default it is chosen from the machine, and is 1 without cross-origin isolation. */
  threads?: number;
  /** Called as the weights arrive, in bytes. */
  onProgress?: (progress: { loaded: number; total: number }) => void;
  signal?: AbortSignal;
  /** The caller's own GPUDevice. */
  device?: Platform<"GPUDevice">;
  /** The folder that holds the bundle's files, if they are not beside index.js. In Node it may be a path. */
  baseUrl?: string | URL;
  /** Runs the model in a worker, which keeps this thread free. The default is true only for native. */
  worker?: boolean;
  /** False: neither read nor fill the browser's store of weights. */
  cache?: boolean;
  /** False: use plain SIMD even where relaxed SIMD is available. */
  relaxedSimd?: boolean;
  /** From 0 to 2^32 - 1. Makes random operators that have no seed of their own draw the same numbers at every load. */
  seed?: number;
}

/** A rectangle around the centre (x, y), in the picture's pixels, turned clockwise by `angle` radians. */
export interface Region {
  x: number;
  y: number;
  width: number;
  height: number;
  angle?: number;
}

export interface ImageOptions {
  /** The input to fill. By default, the model's first. */
  input?: string;
  /** Needed where the input's extents are dynamic, unless the picture's own size will do. */
  width?: number;
  height?: number;
  /** "fill" stretches (the default), "cover" crops to the centre, and "contain" letterboxes. */
  fit?: "fill" | "cover" | "contain";
  /** In place of `fit`: resizes to this size, or so that the shorter side is this long, and then crops to the centre. */
  resize?: number | { width: number; height: number };
  /** Stands for the whole picture. What lies outside the picture is background. */
  region?: Region;
  /**
   * "bicubic" and "bilinear" resize as Pillow's filters do. "fast" takes one bilinear sample for each pixel, as
   * MediaPipe does. It is the default for a region, and for a video without `resize`. Otherwise that is "bicubic".
   */
  filter?: "bicubic" | "bilinear" | "fast";
  /** The letterbox's red, green and blue, from 0 to 255. Black by default. */
  background?: readonly [number, number, number];
  /** An element is (byte * scale - mean) / std. `scale` defaults to 1 / 255, or to 1 for an input of integers. */
  scale?: number;
  /** One value, or one for each channel in the input's order. */
  mean?: number | readonly number[];
  std?: number | readonly number[];
  channels?: "rgb" | "bgr";
  /** By default it is told from the input's shape. */
  layout?: "nchw" | "nhwc";
}

export interface ImageInput {
  // biome-ignore lint/suspicious/noExplicitAny: it has the type of whichever input the options named.
  data: any;
  shape: number[];
  /** Where the whole picture lies in the input, in pixels: for mapping results back onto it. */
  box: { x: number; y: number; width: number; height: number };
  /** Takes a point of the input to the picture, both in pixels. `new DOMMatrix(toPicture)` applies it. */
  toPicture: [a: number, b: number, c: number, d: number, e: number, f: number];
}

export interface PaintOptions {
  /** The values that become the first and the last colour. By default 0 and 1 for floats, and all of a byte's. */
  range?: readonly [low: number, high: number] | "auto";
  /** The channel to show, or "max" for the colour of whichever is largest. Three channels are a picture by default. */
  channel?: number | "max";
  /** Red, green, blue and optionally alpha, from 0 to 255, spread evenly over the range. Black to white by default. */
  colors?: readonly (readonly number[])[];
  /** In place of `colors`: from transparent to opaque. */
  mask?: boolean;
  /** By default it is told from the tensor's shape. */
  layout?: "nchw" | "nhwc";
}

export type Paintable = Tensor | GpuTensor | DeviceTensor;

export type PaintTarget =
  | Platform<"HTMLCanvasElement">
  | Platform<"OffscreenCanvas">
  | Platform<"CanvasRenderingContext2D">
  | Platform<"OffscreenCanvasRenderingContext2D">;

export type ImageSource =
  | Platform<"HTMLImageElement">
  | Platform<"HTMLCanvasElement">
  | Platform<"HTMLVideoElement">
  | Platform<"OffscreenCanvas">
  | Platform<"ImageBitmap">
  | Platform<"VideoFrame">
  | Platform<"ImageData">
  | Platform<"Blob">;

export interface StepTime {
  /** The step's index in the bundle's report. */
  id: number;
  calls: number;
  milliseconds: number;
  /** Arithmetic operations, over all calls. */
  operations: number;
}

export interface Model<In = Record<string, ScalarInput>, Out = Record<string, Tensor>> {
  readonly backend: BackendName;
  /** Which kernels run: "relaxed" or "simd" on wasm, the instruction set on native, and the adapter's name on a GPU. */
  readonly variant: string;
  readonly threads: number;
  /** Each better backend that was passed over, and why. */
  readonly fallbacks: readonly { backend: BackendName; reason: string }[];
  /** The bytes that the backend holds now: weights, activations and buffers. */
  readonly memoryBytes: number;
  /** On webgpu, the device in use. */
  readonly device: Platform<"GPUDevice"> | undefined;
  readonly inputs: readonly InputInfo<In>[];
  readonly outputs: readonly OutputInfo[];
  /** Overlapping runs queue. The outputs belong to the caller. */
  run(inputs: In, options?: { output?: "cpu"; into?: Into<Out> }): Promise<Out>;
  /** On any backend, leaves the outputs where they are: for `paint`, or for another run. */
  run(inputs: In, options: { output: "device" }): Promise<OnDevice<Out>>;
  /** On webgpu, leaves the outputs on the GPU. */
  run(inputs: In, options: { output: "gpu" }): Promise<OnGpu<Out>>;
  /** On webgpu, leaves the named outputs on the GPU, such as a decoder's cache, and reads the others back. */
  run<Name extends keyof Out>(
    inputs: In,
    options: { output: readonly Name[]; into?: Into<Omit<Out, Name>> },
  ): Promise<Omit<Out, Name> & OnGpu<Pick<Out, Name>>>;
  /** Pays the first run's costs now, on zeros. `dims` gives the named extents to expect. */
  warmup(dims?: Readonly<Record<string, number | bigint>>): Promise<void>;
  /** For a bundle compiled with --state: the next run starts from empty state, as it does after `warmup`. */
  reset(): void;
  /** For a bundle whose state is a decoder's cache: keeps only its first `length` positions. */
  truncate(length: number): Promise<void>;
  /** Runs once, timing each step. */
  profile(inputs: In): Promise<StepTime[]>;
  /** Turns a picture into an input. On a GPU its data may stay there: call `data.destroy?.()` after the run. */
  image(source: ImageSource, options?: ImageOptions): Promise<ImageInput>;
  /** Stretches an output over a canvas. One that is on the GPU is not read back. A context keeps its own settings. */
  paint(tensor: Paintable, target: PaintTarget, options?: PaintOptions): Promise<void>;
  /** Frees memory and threads, once the runs already asked for have ended. */
  dispose(): void;
}

export interface Capabilities {
  simd: boolean;
  relaxedSimd: boolean;
  /** How many threads wasm would use. */
  threads: number;
  webgpu: { adapter: string; software: boolean; f16: boolean; maxBufferBytes: number } | null;
  webgl: { renderer: string; software: boolean; maxTextureSize: number } | null;
}
