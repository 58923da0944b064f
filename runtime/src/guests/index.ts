/**
 * Runs a custom operator that has only shaders inside a model on another backend. Each such operator is a small model
 * of its own, as `codegen/custom/guest_graph.h` describes, on the first GPU backend that has its shader and works here.
 */

import type { OpenBackend } from "../core/open.ts";
import { everyStep, type GuestRole, type RoutineCall, type Step } from "../descriptor.ts";
import { elementCount, setElements, type TypedArray } from "../dtypes.ts";
import type { BackendFiles } from "../manifest.ts";
import { messageOf } from "../platform.ts";
import type { Routine } from "../routines/index.ts";

const GUEST_BACKENDS = ["webgpu", "webgl"] as const;

export interface GuestContext {
  steps: Step[];
  roles: BackendFiles;
  /** Opens a backend that closes with the model, and whose loss is the model's. */
  open(backend: (typeof GUEST_BACKENDS)[number], files: BackendFiles): Promise<OpenBackend>;
}

async function openGuest({ roles, open }: GuestContext, { routine, custom }: RoutineCall): Promise<OpenBackend> {
  const reasons: string[] = [];
  for (const backend of GUEST_BACKENDS) {
    const descriptor = roles[routine.replace("shader", backend) as GuestRole];
    const device = roles[backend];
    if (!descriptor || !device) continue;
    try {
      return await open(backend, { descriptor, device });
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

export default async function openGuests(context: GuestContext): Promise<Record<string, Routine>> {
  const routines: Record<string, Routine> = {};
  for (const step of everyStep(context.steps)) {
    if (step.op !== "routine" || !step.routine.startsWith("shader")) continue;
    routines[step.routine] ??= asRoutine(await openGuest(context, step));
  }
  return routines;
}
