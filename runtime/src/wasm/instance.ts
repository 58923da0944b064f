import { nodeProcess } from "../platform.ts";

/** Kernels are `(metaAddress, begin, end, scratchAddress)`. */
export type WasmKernel = (meta: number, begin: number, end: number, scratch: number) => void;

/** All that a thread needs to run a model's kernels: a wasm module, or the path of an addon. It can be posted. */
export type KernelCode = { memory: WebAssembly.Memory; names: string[] } & (
  | { module: WebAssembly.Module }
  | { addon: string }
);

export interface KernelInstance {
  /** In the order of `names`. */
  kernels: WasmKernel[];
  /** Where the memory that the code itself does not use starts. */
  heapBase: number;
  /** Empties the stack, after moving it to end at `top` if that is given. */
  resetStack(top?: number): void;
}

export async function instantiateModule(
  module: WebAssembly.Module,
  { memory, names }: KernelCode,
): Promise<KernelInstance> {
  const imports = { env: { memory }, Math: Math as unknown as WebAssembly.ModuleImports };
  const { exports } = await WebAssembly.instantiate(module, imports);
  const stackPointer = exports.__stack_pointer as WebAssembly.Global;
  const ownTop: number = stackPointer.value;
  return {
    kernels: names.map((name) => {
      if (!exports[name]) throw new Error(`the wasm module lacks the kernel ${name}`);
      return exports[name] as WasmKernel;
    }),
    heapBase: (exports.__heap_base as WebAssembly.Global).value >>> 0,
    resetStack(top = ownTop) {
      stackPointer.value = top;
    },
  };
}

/** Undefined if this processor lacks the addon's instructions. The memory must be shared, so that it never moves. */
export function instantiateAddon(path: string, { memory, names }: KernelCode): KernelInstance | undefined {
  const addon = { exports: {} as Record<string, (memory: Uint8Array, ...rest: Parameters<WasmKernel>) => void> };
  nodeProcess().dlopen(addon, path);
  if (!names.every((name) => addon.exports[name])) return undefined;
  const start = new Uint8Array(memory.buffer, 0, 1);
  return { kernels: names.map((name) => addon.exports[name].bind(undefined, start)), heapBase: 0, resetStack() {} };
}
