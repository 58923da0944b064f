/** State, and the steps that branch, loop, copy, look at data or call a routine. Only models with those fetch this. */

import type { OpenChooser } from "../choice.ts";
import type { OpenControl, Opening } from "../core/open.ts";
import type { OperatorRole } from "../descriptor.ts";
import type * as GpuOperatorsPiece from "../gpu-operators/index.ts";
import type { CustomKernel } from "../routines/custom.ts";
import type * as RoutinesPiece from "../routines/index.ts";
import type { Routines } from "../routines/index.ts";
import { RememberedState } from "./state.ts";
import { ControlSteps } from "./steps.ts";

/** The built-in routines, and the custom operators that run on the CPU. */
async function importRoutines({ access, roles }: Opening) {
  const operators = Object.keys(roles).filter((role): role is OperatorRole => role.startsWith("operator"));
  const [piece, ...modules] = await Promise.all([
    access.import<typeof RoutinesPiece>("routines"),
    ...operators.map((role) => access.import<{ default: CustomKernel }>(role)),
  ]);
  if (!piece) return undefined;
  const routines: Routines = { ...piece.default };
  for (const [at, module] of modules.entries()) if (module) routines[operators[at]] = piece.asRoutine(module.default);
  return routines;
}

/** The custom operators that have only shaders. */
async function openGpuOperators(model: Opening) {
  return (await model.access.import<typeof GpuOperatorsPiece>("gpuOperators"))?.default(model);
}

async function openChooser({ access, descriptor, device }: Opening) {
  return (await access.import<{ default: OpenChooser }>("sampler"))?.default(descriptor, device);
}

const openControl: OpenControl = async (model) => {
  const [onCpu, onGpu, chooser] = await Promise.all([
    importRoutines(model),
    openGpuOperators(model),
    openChooser(model),
  ]);
  return (program) => {
    const { remember } = program.descriptor;
    const state = remember && new RememberedState(program, remember, model.bundle.manifest.cacheLengths);
    return new ControlSteps(program, { ...onCpu, ...onGpu }, state, chooser);
  };
};

export default openControl;
