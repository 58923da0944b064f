// ONNX's conformance cases, which scripts/lib/write_conformance_cases.py writes into the cache.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { readOutline, readTensor } from "../support/onnx_files.mjs";

export const SUITES = ["node", "pytorch-converted", "pytorch-operator"];

/** Their expected values are the draws of NumPy's generator, so draws.mjs judges their values. */
const RANDOM = /^test_(bernoulli|training_dropout(?!_zero_ratio))/;

/** Every case whose inputs and outputs are ordinary numeric tensors, in a fixed order. */
export function allCases() {
  const data = process.env.WEBKILN_ONNX_CASES;
  if (!data) throw new Error("WEBKILN_ONNX_CASES is not set: run this through scripts/test or scripts/conformance");
  const casesOf = (suite) =>
    readdirSync(join(data, suite))
      .sort()
      .map((name) => {
        const folder = join(data, suite, name);
        const model = join(folder, "model.onnx");
        return { name, suite, folder, model, random: RANDOM.test(name), ...readOutline(model) };
      });
  return SUITES.flatMap(casesOf).filter(({ inputs, outputs }) => [...inputs, ...outputs].every(({ dtype }) => dtype));
}

/** Few cases that between them hold every operator: each time, the one that adds the most. */
export function coveringSample(cases) {
  const uncovered = new Set(cases.flatMap(({ operators }) => operators));
  const gain = ({ operators }) => operators.filter((operator) => uncovered.has(operator)).length;
  const sample = [];
  while (uncovered.size > 0) {
    const best = cases.reduce((most, candidate) => (gain(candidate) > gain(most) ? candidate : most));
    for (const operator of best.operators) uncovered.delete(operator);
    sample.push(best);
  }
  return sample;
}

/** A list of `{ inputs, outputs }`, each being tensors by name. */
export function dataSetsOf({ folder, inputs, outputs }) {
  const read = (set, side, ports) =>
    Object.fromEntries(ports.map(({ name }, i) => [name, readTensor(join(folder, set, `${side}_${i}.pb`))]));
  return readdirSync(folder)
    .filter((name) => name.startsWith("test_data_set_"))
    .map((set) => ({ inputs: read(set, "input", inputs), outputs: read(set, "output", outputs) }));
}
