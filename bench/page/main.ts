/** Fetches one task, measures its contenders in turn, and posts the answer. */

import type { Answer, Contender, Measurement, Task } from "../protocol.ts";
import { loadEngine } from "./engines.ts";
import { generate } from "./generate.ts";
import { askHost } from "./host.ts";
import { takeMemories } from "./memory.ts";
import { fetchTensors, leastCosine, type Tensors, worstError } from "./tensors.ts";

const task: Task = await (await askHost("/task")).json();

async function timed<Result>(work: () => Promise<Result>): Promise<[Result, number]> {
  await new Promise((resolve) => setTimeout(resolve, task.pauseMs));
  const start = performance.now();
  const result = await work();
  return [result, performance.now() - start];
}

/** Loads a contender and checks it on every data set, which also warms it up. */
async function enter(contender: Contender, sets: { inputs: Tensors; outputs: Tensors }[]) {
  const [first, ...others] = sets;
  const [{ engine, outputs }, coldMs] = await timed(async () => {
    const engine = await loadEngine(contender);
    return { engine, outputs: await engine.run(engine.restart?.(first.inputs) ?? first.inputs) };
  });
  const compared = task.keepsCache ? { logits: first.outputs.logits } : first.outputs;
  const cosine = leastCosine(outputs, compared);
  let error = worstError(outputs, compared);
  for (const set of others) error = Math.max(error, worstError(await engine.run(set.inputs), set.outputs));

  const expected = task.generation?.tokens ?? [];
  const tokens = await generate(engine, first.inputs, expected.length);
  const difference = tokens.findIndex((token, index) => token !== expected[index]);
  return {
    memories: takeMemories(),
    work: (): Promise<unknown> =>
      task.generation ? generate(engine, first.inputs, expected.length) : engine.run(first.inputs),
    found: { path: engine.path, coldMs, error, cosine, agreedTokens: difference < 0 ? tokens.length : difference },
    runMs: [] as number[],
  };
}

async function measure(contenders: Contender[]): Promise<Measurement[]> {
  const sets = [];
  for (const set of task.sets) {
    sets.push({ inputs: await fetchTensors(set.inputs), outputs: await fetchTensors(set.outputs) });
  }
  const entrants = [];
  for (const contender of contenders) entrants.push(await enter(contender, sets));
  // Taking turns spreads the machine's slow moments over all of them.
  for (let run = 0; run < task.runs; run++) {
    for (const { work, runMs } of entrants) runMs.push((await timed(work))[1]);
  }
  return entrants.map(({ found, runMs, memories }) => ({
    ...found,
    runMs,
    memoryBytes: memories.reduce((sum, memory) => sum + memory.buffer.byteLength, 0),
  }));
}

/** Each load of the page measures one contender, and the last gives each one's quickest start. */
async function measureVisit(visits: number): Promise<Measurement[]> {
  const { contenders } = task;
  const done: Measurement[] = JSON.parse(sessionStorage.getItem("visits") ?? "[]");
  done.push(...(await measure([contenders[done.length % contenders.length]])));
  if (done.length < visits * contenders.length) {
    sessionStorage.setItem("visits", JSON.stringify(done));
    // The browser is given time to store what it has fetched and compiled.
    return new Promise(() => setTimeout(() => location.assign(`/?${done.length}`), task.pauseMs));
  }
  return contenders.map((_, index) =>
    done
      .filter((_, at) => at > index && at % contenders.length === index)
      .reduce((best, visit) => (visit.coldMs < best.coldMs ? visit : best)),
  );
}

const answer: Answer = await (task.visits ? measureVisit(task.visits) : measure(task.contenders)).then(
  (measurements) => ({ measurements }),
  (error) => ({ failure: String(error) }),
);
await askHost("/answer", { method: "POST", body: JSON.stringify(answer) });
