/** Compiles a descriptor's shaders, and turns its dispatch steps into commands. */

import { type Descriptor, type Dispatch, everyStep } from "../descriptor.ts";
import type { Launch } from "../device.ts";
import type { DispatchCommand } from "./commands.ts";
import type { Queue } from "./queue.ts";
import { COMPUTE_STAGE } from "./usage.ts";

/** What comes before a shader that uses the type `half`. It shares the first line, so that lines keep their numbers. */
export const halfPrelude = (hasF16: boolean) => (hasF16 ? "enable f16;alias half=f16;" : "alias half=f32;");

/** An adapter does not tell its size. These vendors' are mostly in phones and laptops, with a tenth of a card's cores. */
const SMALL_GPUS = /apple|arm|broadcom|img|intel|qualcomm|samsung/;

/** A step's buffers as they are now. */
type Operands = (step: Dispatch) => GPUBufferBinding[];

/** The numbers, then the inputs, then the output. */
function layoutFor(device: GPUDevice, operands: number, written: number[] = []): GPUBindGroupLayout {
  const types: GPUBufferBindingType[] = ["uniform", ...Array(operands - 1).fill("read-only-storage"), "storage"];
  for (const input of written) types[1 + input] = "storage";
  const entries = types.map((type, binding) => ({ binding, visibility: COMPUTE_STAGE, buffer: { type } }));
  return device.createBindGroupLayout({ entries });
}

export class Kernels {
  /** All shaders compile at once, off this thread. */
  readonly ready: Promise<unknown>;
  readonly useF16: boolean;
  readonly #device: GPUDevice;
  readonly #operands: Operands;
  readonly #isSmall: boolean;
  /** These two are by kernel. */
  readonly #layouts: GPUBindGroupLayout[] = [];
  readonly #pipelines: GPUComputePipeline[] = [];

  constructor(device: GPUDevice, { kernels, init, steps }: Descriptor, operandsOf: Operands) {
    this.#device = device;
    this.#operands = operandsOf;
    this.#isSmall = SMALL_GPUS.test(device.adapterInfo?.vendor);
    this.useF16 = device.features.has("shader-f16") && kernels.some(({ half }) => half);
    const dispatches = everyStep([...init, ...steps]).filter(
      (step): step is Dispatch => step.op === "dispatch" && !kernels[step.kernel].host && step.small !== !this.#isSmall,
    );
    const uses = new Map(dispatches.map((step) => [step.kernel, step]));
    const compile = async ([kernel, step]: [number, Dispatch]) => {
      const { name, source = "", half } = kernels[kernel];
      this.#layouts[kernel] = layoutFor(device, operandsOf(step).length, step.written);
      const layout = device.createPipelineLayout({ bindGroupLayouts: [this.#layouts[kernel]] });
      const module = device.createShaderModule({ code: (half ? halfPrelude(this.useF16) : "") + source });
      try {
        this.#pipelines[kernel] = await device.createComputePipelineAsync({ layout, compute: { module } });
      } catch (error) {
        const [first] = (await module.getCompilationInfo()).messages.filter(({ type }) => type === "error");
        const reason = first ? `line ${first.lineNum}: ${first.message}` : (error as Error).message;
        throw new Error(`the shader ${name} does not compile: ${reason}`);
      }
    };
    // The longest start first, so that the compiler's threads end together.
    const lengthOf = ([kernel]: [number, Dispatch]) => kernels[kernel].source?.length ?? 0;
    this.ready = Promise.all([...uses].sort((a, b) => lengthOf(b) - lengthOf(a)).map(compile));
    // Whoever loads the model hears of a failure.
    this.ready.catch(() => {});
  }

  bind(step: Dispatch, queue: Queue): Launch | undefined {
    if (step.small === !this.#isSmall) return;
    const device = this.#device;
    const pipeline = this.#pipelines[step.kernel];
    const layout = this.#layouts[step.kernel];
    const widest = device.limits.maxComputeWorkgroupsPerDimension;
    const region = queue.reserveNumbers(step.meta);
    let command: DispatchCommand;

    const bindingsFor = (resources: GPUBufferBinding[]) => {
      let group: GPUBindGroup | undefined;
      return () => {
        group ??= device.createBindGroup({
          layout,
          entries: resources.map((resource, binding) => ({ binding, resource })),
        });
        return group;
      };
    };
    return ({ meta, work, changed, moved }) => {
      queue.setNumbers(region, meta);
      if (changed) {
        const rows = Math.ceil(work / widest);
        const columns = Math.ceil(work / rows);
        // From one token to the next mostly just the numbers change. The same command can then be encoded ahead.
        if (moved || columns !== command.grid[0] || rows !== command.grid[1]) {
          const bindings = moved ? bindingsFor([queue.bindingOf(region), ...this.#operands(step)]) : command.bindings;
          command = { pipeline, bindings, grid: [columns, rows] };
        }
      }
      queue.add(command);
    };
  }
}
