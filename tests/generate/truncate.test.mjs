// Cutting the state back, for users of run. decoders.test.mjs has it on the GPU backends, through generate().

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { compile } from "../support/program.mjs";

async function loadWith(t, nodes, options, past = "before") {
  const text = `g (float[2, n] x, float[2, ${past}] past) => (float[2, ?] y, float[2, ?] present) {
    ${nodes} y = Neg(present) }`;
  const words = nodes.includes("past") ? ["--state", "auto"] : [];
  const { folder } = await compile(text, { backends: ["wasm", "js"], options: words });
  const model = await (await import(pathToFileURL(join(folder, "index.js")))).load(options);
  t.after(() => model.dispose());
  return model;
}

const rows = (...values) => ({ x: { data: new Float32Array(values), shape: [2, values.length / 2] } });

for (const options of [{ backend: "js" }, { backend: "wasm", worker: true }]) {
  test(`a cache is cut in its turn among the runs, on ${options.backend}`, async (t) => {
    const model = await loadWith(t, "present = Concat<axis = 1>(past, x)", options);
    const [, , { y }] = await Promise.all([
      model.run(rows(1, 2, 3, 4, 5, 6)),
      model.truncate(1),
      model.run(rows(7, 8)),
    ]);
    assert.deepEqual([...y.data], [-1, -7, -4, -8]);
    for (const length of [3, -1, 0.5, undefined]) {
      await assert.rejects(model.truncate(length), { name: "RangeError", message: /to the cache's length, 2, got/ });
    }
    assert.deepEqual((await model.run(rows(9, 9))).y.shape, [2, 3]);
    model.reset();
    await assert.rejects(model.truncate(1), /the cache's length, 0/);
    assert.deepEqual([...(await model.run(rows(1, 2))).y.data], [-1, -2]);
  });
}

test("other state is refused, and stays", async (t) => {
  const summing = await loadWith(t, "present = Add(past, x)", {}, "n");
  await summing.run(rows(1, 2));
  await assert.rejects(summing.truncate(0), /not a cache that runs only append to/);
  assert.deepEqual([...(await summing.run(rows(1, 2))).y.data], [-2, -4]);
  const prepending = await loadWith(t, "present = Concat<axis = 1>(x, past)");
  await assert.rejects(prepending.truncate(0), /not a cache/);
  await assert.rejects((await loadWith(t, "present = Abs(x)")).truncate(0), /keeps no state/);
});
