/** Measures one contender on one model, in a process of its own, and prints the answer as its last line. */

import "./dawn.ts";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { countCommands } from "../page/commands.ts";
import { generate } from "../page/generate.ts";
import { readTensors, type Tensors, worstError } from "../page/tensors.ts";
import { loadEngine } from "./engines.ts";
import type { GpuMeasurement, GpuTask } from "./protocol.ts";

const FEWEST_RUNS = 5;

const task: GpuTask = JSON.parse(process.argv[2]);
const { folder, generation } = task.model;

const read = async (file: string) => new Uint8Array(await readFile(join(folder, file))).buffer;
const sets: { inputs: Tensors; outputs: Tensors }[] = [];
for (const set of task.model.sets.slice(0, generation ? 1 : undefined)) {
  // A decoder's cache never comes back, so its tokens are what vouches for it.
  const outputs = set.outputs.filter(({ name }) => !generation || name === "logits");
  sets.push({ inputs: await readTensors(set.inputs, read), outputs: await readTensors(outputs, read) });
}

const start = performance.now();
const engine = await loadEngine(task);
const first = await engine.run(sets[0].inputs);
const coldMs = performance.now() - start;
let error = worstError(first, sets[0].outputs);

// Inputs take turns, so that replaying a stale result would be caught.
const expected = generation?.tokens ?? [];
const work = (turn: number) =>
  generation ? generate(engine, sets[0].inputs, expected.length) : engine.run(sets[turn % sets.length].inputs);
const times: number[] = [];
for (const end = performance.now() + task.seconds * 1000; times.length < FEWEST_RUNS || performance.now() < end; ) {
  const began = performance.now();
  await work(times.length);
  times.push(performance.now() - began);
}

for (const set of sets) error = Math.max(error, worstError(await engine.run(set.inputs), set.outputs));
const tokens = await generate(engine, sets[0].inputs, expected.length);
const difference = tokens.findIndex((token, index) => token !== expected[index]);
const measurement: GpuMeasurement = {
  adapter: engine.path,
  coldMs,
  runMs: times.sort((a, b) => a - b)[times.length >> 1],
  dispatches: Math.round((await countCommands(() => work(0))).dispatches / (expected.length || 1)),
  error,
  agreedTokens: difference < 0 ? tokens.length : difference,
};
// Dawn keeps the process alive.
process.stdout.write(`\n${JSON.stringify(measurement)}`, () => process.exit());
