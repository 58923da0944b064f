/** The descriptor: one backend's compiled model, as a small program. `codegen/descriptor.cpp` writes it. */

import type { BackendName, DType } from "./api.ts";

export const FORMAT = 1;

/** Weights may also be stored in these. Kernels decode them, and float16, from their bytes. */
export type StorageType = DType | "bfloat16" | "int4" | "uint4";

/** A whole number: a literal, or the register that holds it. */
export type Dim = number | [register: number];

/**
 * Defines the register of the same index, from earlier registers only. A symbol starts at 0 and is set by an input's
 * shape or by a step; the others follow at once. `div` floors and gives 0 for a zero divisor; `broadcast` is
 * `a === 1 ? b : a`.
 */
export type Register = ["symbol", name: string] | ["add" | "mul" | "div" | "min" | "max" | "broadcast", Dim, Dim];

/** Memory that values with disjoint lifetimes share. A step never reads and writes the same slot. */
export interface Slot {
  /** In a GPU descriptor: this slot is in CPU memory. */
  host?: true;
  /** On the CPU backends: the slot has this fixed place in the arena, and no step allocates it. */
  range?: [offset: number, bytes: number];
}

/**
 * An operand. In a slot on a GPU every element takes one 32-bit word, 64-bit integers included, but for a float16, which
 * only shaders touch. In CPU memory it takes its own width.
 * A weight is the same bytes everywhere. `host` marks a weight that a GPU descriptor needs on the CPU.
 */
export type Tensor = { dtype: DType; slot: number } | { dtype: StorageType; weight: number; host?: true };

/** An index into `Descriptor.tensors`. */
export type TensorId = number;

export interface Port {
  name: string;
  /** As the caller sees it. A float16 port's tensor is float32. */
  dtype: DType;
  /** For an input, each is a literal or a symbol's register. A symbol that appears twice must agree with itself. */
  shape: Dim[];
  /** The shape for people: a dynamic extent is a string. */
  labels: (number | string)[];
  /** For a port of strings: those that its tensor holds positions in. An input holds -1 for any other. */
  strings?: string[];
  /** For scores that the model gives as maps: the key of each column. */
  columns?: (string | number)[];
  tensor: TensorId;
}

/** `codegen/kernel.h` says what each is. */
export type KernelKind =
  | "map"
  | "gemm"
  | "integer_gemm"
  | "block_gemm"
  | "pruned_gemm"
  | "winograd"
  | "depthwise"
  | "attention"
  | "conv"
  | "separable"
  | "vector"
  | "add"
  | "reduce"
  | "custom";

export interface Kernel {
  /** The wasm export, or the key in the default export of the backend's JavaScript kernel module. */
  name: string;
  kind: KernelKind;
  /** In a GPU descriptor: this is a JavaScript kernel, and its operands are in CPU memory. */
  host?: true;
  /** A shader's text. */
  source?: string;
  /** The WGSL uses the type `half`, which the runtime declares before it: f16 if the device has that, and else f32. */
  half?: true;
}

/**
 * Runs a kernel over `work` units, unless there are none.
 *
 * - wasm: `kernel(metaAddress, begin, end, scratchAddress)`, where the meta buffer holds int32s: the operands'
 *   addresses, then `meta`. Any split of [0, work) over calls and threads is right.
 * - JavaScript: `kernel(operands, meta, begin, end)`, with a typed array for each operand and an Int32Array. A weight
 *   of float16 or bfloat16 comes as a Uint16Array, and one of 4 bits as a Uint8Array.
 * - WebGPU: a unit is a workgroup. WebGL: a unit is a texel of the output.
 */
export interface Dispatch {
  op: "dispatch";
  kernel: number;
  /** Inputs, then the output. */
  operands: TensorId[];
  /** The positions of the inputs that are further outputs. */
  written?: number[];
  meta: Dim[];
  work: Dim;
  /** Bytes of 64-aligned memory that each thread needs to itself during the call. */
  scratch?: Dim;
  /** Roughly the arithmetic operations in all, a multiply-add counting two. For profiles and for splitting work. */
  cost: Dim;
  /** WebGPU: whether only a small GPU runs it, or only a large one. Left out, both do. */
  small?: boolean;
  /** An index into the bundle's report, which names the model's nodes behind this step. */
  id: number;
}

/** The role of a custom operator's module among the backend's files. */
export type OperatorRole = `operator${number}`;
/** A custom operator that has only shaders, and the role of its descriptor for one GPU backend. */
export type ShaderName = `shader${number}`;
export type GpuOperatorRole = `${"webgpu" | "webgl"}${number}`;

/** Runs a routine of `transpiler/ir/operations.h`, or a custom operator. Its operands are in CPU memory. */
export interface RoutineCall {
  op: "routine";
  routine: "scatter" | "argSort" | "compact" | "prefixScan" | "nonMaxSuppression" | OperatorRole | ShaderName;
  combine?: "add" | "mul" | "min" | "max";
  /** For a custom operator: its node as messages name it, its attributes as JSON, and its workgroups. */
  custom?: { node: string; attributes: string; groups?: Dim };
  inputs: { tensor: TensorId; shape: Dim[] }[];
  outputs: { tensor: TensorId; shape: Dim[] }[];
  id: number;
}

/** Makes a slot hold at least `bytes`. What it held is lost, unless `keep` is set; then it grows geometrically. */
export interface Allocate {
  op: "allocate";
  slot: number;
  bytes: Dim;
  keep?: true;
}

/** Copies the first `count` elements of `from` to element `at` of `to`. Either may be on the GPU or on the CPU. */
export interface Copy {
  op: "copy";
  from: TensorId;
  to: TensorId;
  at: Dim;
  count: Dim;
}

/** Sets symbols to the first elements of an int32 tensor, which may be on the GPU. */
export interface Read {
  op: "read";
  tensor: TensorId;
  symbols: number[];
}

/** Sets symbols. All values are taken before any is set. */
export interface Assign {
  op: "assign";
  symbols: number[];
  values: Dim[];
}

/** Rejects the run if `condition` is zero. Each "{}" in the message stands for the next of `shown`. */
export interface Check {
  op: "check";
  condition: Dim;
  message: string;
  shown: Dim[];
}

/** What a guard's word holds when all is well. */
export const NO_FAULT = -(2 ** 31);

/** Rejects the run unless the one int32 of `tensor` is `NO_FAULT`. The message shows that word, and then `shown`. */
export interface Guard {
  op: "guard";
  tensor: TensorId;
  /** The word is on the GPU and lasts for the run, so it is read when the run next waits there for something else. */
  deferred: boolean;
  message: string;
  shown: Dim[];
}

/** Unless `condition` is zero, the next steps overwrite state, so the run must first pass its deferred guards. */
export interface Commit {
  op: "commit";
  condition: Dim;
}

export interface If {
  op: "if";
  condition: Dim;
  nonZero: Step[];
  zero: Step[];
}

export interface While {
  op: "while";
  condition: Dim;
  body: Step[];
}

export type Step = Dispatch | RoutineCall | Allocate | Copy | Read | Assign | Check | Guard | Commit | If | While;

/** The steps, and all those inside them. */
export function everyStep(steps: Step[]): Step[] {
  return steps.flatMap((step) => {
    if (step.op === "if") return [step, ...everyStep([...step.nonZero, ...step.zero])];
    return step.op === "while" ? [step, ...everyStep(step.body)] : step;
  });
}

export interface Descriptor {
  format: typeof FORMAT;
  backend: BackendName;
  registers: Register[];
  slots: Slot[];
  /** The size of the block that holds every slot with a `range`. */
  arenaBytes: number;
  /** Ranges of the bundle's weight files laid end to end. Offsets are multiples of 64, and a range may span files. */
  weights: [offset: number, bytes: number][];
  tensors: Tensor[];
  kernels: Kernel[];
  inputs: Port[];
  outputs: Port[];
  /** The value that the kernels are tuned for, of each dynamic extent of the inputs, by its label. */
  typical?: [label: string, extent: number][];
  /** Runs once, after the weights have arrived. The slots that it writes are never reused. */
  init: Step[];
  /** A run binds the inputs' shapes, runs `prepare`, writes the inputs, runs `steps` and reads the outputs. */
  prepare: (Check | Allocate)[];
  steps: Step[];
  /** In a model with state: ends each run that succeeds. Setting its symbols to 0 resets the state. */
  remember?: Assign;
  /** The one of those symbols that is set to the seed of the random operators instead. */
  seed?: number;
}
