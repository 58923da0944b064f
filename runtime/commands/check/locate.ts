/**
 * `check --locate`: finds the first node at which a backend parts from the reference interpreter.
 *
 * It bisects the model. Each probe compiles the nodes up to a cut, with every value that crosses the cut as an output.
 * The nodes before the cut fuse as they do in the bundle, so a fault that needs fusion still shows.
 */

import { existsSync, readdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Context } from "../command.ts";
import type { ModelOptions } from "../compiler.ts";
import { CommandError, usageError } from "../errors.ts";
import { inTemporaryFolder } from "../files.ts";
import type { Origin, Report } from "../report.ts";
import { runsOn, type Target } from "../target.ts";
import { compare, largestMagnitude } from "../tensors/comparison.ts";
import type { NamedTensor } from "../tensors/tensor.ts";
import { describeOrigins, inQuotes } from "../wording.ts";
import { type ChosenTolerance, toleranceFor } from "./tolerance.ts";

/** A run that gave wrong values. */
export interface Failure {
  report: Report;
  target: Target;
  inputs: NamedTensor[];
  outputs: NamedTensor[];
  tolerance: ChosenTolerance;
}

/** The options of `check` that lead to the model. */
export interface ModelSource {
  data: string;
  model: string | undefined;
  const: string[];
  ops: string | undefined;
  member: string | undefined;
  signature: string | undefined;
}

export interface Location {
  /** Left out where no node is to blame, or none could be found. */
  node?: Origin;
  explanation: string;
}

function modelsIn(folder: string): string[] {
  if (existsSync(join(folder, "model.onnx"))) return ["model.onnx"];
  try {
    return readdirSync(folder).filter((name) => /\.(onnx|onnxtxt|tflite|task)$/.test(name));
  } catch {
    return [];
  }
}

function findModel(data: string, bundle: string): string {
  for (const folder of [realpathSync(data), dirname(realpathSync(data)), dirname(realpathSync(bundle))]) {
    const models = modelsIn(folder);
    if (models.length === 1) return join(folder, models[0]);
  }
  throw usageError("it needs the model; give it with --model FILE");
}

/** The model as the bundle has it: cut at the same outputs, and with the same extents pinned. */
function modelLikeBundle(source: ModelSource, { report, target }: Failure): ModelOptions {
  const path = source.model ?? findModel(source.data, target.folder);
  const state = report.provenance.states.find(
    ({ input }) => !source.const.some((word) => word.startsWith(`${input}=`)),
  );
  if (state) {
    throw usageError(
      `the bundle lacks the model's input ${inQuotes(state.input)}; repeat compile's --const, or compile without --state`,
    );
  }
  return {
    path,
    shapes: report.inputs.map(({ name, shape }) => [
      name,
      shape.map((extent) => (typeof extent === "number" ? extent : -1)),
    ]),
    typical: Object.entries(report.provenance.typical),
    outputs: report.outputs.map(({ name }) => name),
    constants: source.const,
    customOperators: source.ops,
    member: source.member,
    signature: source.signature,
  };
}

/** How `actual` differs from the interpreter's values, if it does. */
function mismatchOf(actual: NamedTensor[], expected: NamedTensor[], { report, tolerance: chosen }: Failure) {
  for (const [i, wanted] of expected.entries()) {
    const tolerance = toleranceFor(wanted, chosen, report.provenance.float_bits);
    // The user's tolerance suits the outputs. An inner value may be far larger, and its rounding with it.
    const isInner = !report.outputs.some(({ name }) => name === wanted.name);
    if (isInner) tolerance.absolute += Math.min(tolerance.relative, 1e-4) * largestMagnitude(wanted);
    const { mismatch } = compare(actual[i], wanted, tolerance);
    if (mismatch) return mismatch;
  }
  return undefined;
}

/** Compiles and runs the model's first nodes, and says what is wrong with their values. */
async function probe(part: ModelOptions, failure: Failure, { compiler, host }: Context): Promise<string | undefined> {
  const { report, target, inputs } = failure;
  const expected = await compiler.interpret(part, inputs);
  if (expected.outputs.length === 0) return undefined;
  const { weight_storage: weights, precision, skipped_passes: skippedPasses } = report.provenance;
  return inTemporaryFolder(async (work) => {
    const folder = join(work, "cut");
    await compiler.compile(part, { backend: target.backends[0], weights, precision, skippedPasses }, folder);
    const [run] = await runsOn(host, { ...target, folder }, { inputSets: [inputs] });
    return "error" in run ? run.error : mismatchOf(run.outputs, expected.outputs, failure);
  });
}

async function bisect(model: ModelOptions, failure: Failure, context: Context): Promise<Location> {
  const { nodes, outputs } = await context.compiler.interpret(model, failure.inputs);
  if (!mismatchOf(failure.outputs, outputs, failure)) {
    return {
      explanation:
        "the backend agrees with the reference interpreter, so no kernel is at fault: either the data is not this " +
        "model's, or an operator is imported with the wrong meaning",
    };
  }
  const probeFirst = (count: number) => probe({ ...model, firstNodes: count }, failure, context);
  let mismatch = await probeFirst(nodes.length);
  if (!mismatch) {
    return { explanation: "a fresh compile agrees with the reference interpreter: the bundle is of another model" };
  }
  let [low, high] = [0, nodes.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    const found = await probeFirst(middle + 1);
    if (found) [high, mismatch] = [middle, found];
    else low = middle + 1;
  }
  // What the importer adds of its own, such as a cast of an output, has no operator.
  const node = nodes[high]?.op ? nodes[high] : undefined;
  const blamed = describeOrigins(node ? [node] : []);
  return {
    node,
    explanation: `the first node to part from the reference interpreter is ${blamed}: ${mismatch}`,
  };
}

export async function locate(source: ModelSource, failure: Failure, context: Context): Promise<Location> {
  try {
    return await bisect(modelLikeBundle(source, failure), failure, context);
  } catch (error) {
    if (!(error instanceof CommandError)) throw error;
    // The check has failed already, and that verdict should reach the user.
    return { explanation: `--locate could not run: ${error.message}` };
  }
}
