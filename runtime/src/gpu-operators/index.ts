/**
 * Runs a custom operator that has only shaders inside a model on another backend. Each such operator is a small model
 * of its own, as `codegen/custom/operator_graph.h` describes, on the first GPU backend that has its shader and works here.
 */

import type { BackendName } from "../api.ts";
import type { OpenBackend, Opening } from "../core/open.ts";
import { everyStep, type GpuOperatorRole, type RoutineCall } from "../descriptor.ts";
import { elementCount, setElements, type TypedArray } from "../dtypes.ts";
import type { BackendFiles } from "../manifest.ts";
import { messageOf } from "../platform.ts";
import type { Routine } from "../routines/index.ts";

const GPU_BACKENDS = ["webgpu", "webgl"] as const;

/** Opens a backend that closes with the model, and whose loss is the model's. */
async function openBeside(model: Opening, backend: BackendName, files: BackendFiles): Promise<OpenBackend> {
  const { bundle, options, progress, closed, lost } = model;
  const alone = { ...bundle, manifest: { ...bundle.manifest, weights: [], backends: { [backend]: files } } };
  const settings = { backend, device: options.device, signal: closed.signal };
  const opened = await model.openBackend(alone, backend, settings, progress);
  closed.signal.addEventListener("abort", opened.close);
  opened.lost.addEventListener("abort", () => lost.abort(opened.lost.reason));
  return opened;
}

async function openOperator(model: Opening, { routine, custom }: RoutineCall): Promise<OpenBackend> {
  const { roles } = model;
  const reasons: string[] = [];
  for (const backend of GPU_BACKENDS) {
    const descriptor = roles[routine.replace("shader", backend) as GpuOperatorRole];
    const device = roles[backend];
    if (!descriptor || !device) continue;
    try {
      return await openBeside(model, backend, { descriptor, device, control: roles.control });
    } catch (error) {
      reasons.push(`a ${backend} kernel, which cannot run here: ${messageOf(error)}`);
    }
  }
  throw new Error(`${custom?.node} has only ${reasons.join("; and ")}`);
}

function asRoutine({ session }: OpenBackend): Routine {
  return async (inputs, outputs, { custom }, groups) => {
    const extents = [...inputs, ...outputs].flatMap(({ shape }) => shape);
    const bound = {
      // A copy is not in shared memory, which some GPU calls refuse.
      data: inputs.map(({ data }) => data.slice()),
      counts: inputs.map(({ shape }) => elementCount(shape)),
      symbols: new Map([...extents, groups].entries()),
    };
    try {
      const results = Object.values(await session.run({ inputs: bound }));
      for (const [at, { data }] of outputs.entries()) setElements(data, results[at].data as TypedArray);
    } catch (cause) {
      throw new Error(`${custom?.node}: ${messageOf(cause)}`, { cause });
    }
  };
}

export default async function openGpuOperators(model: Opening): Promise<Record<string, Routine>> {
  const routines: Record<string, Routine> = {};
  for (const step of everyStep(model.descriptor.steps)) {
    if (step.op !== "routine" || !step.routine.startsWith("shader")) continue;
    routines[step.routine] ??= asRoutine(await openOperator(model, step));
  }
  return routines;
}
