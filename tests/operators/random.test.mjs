import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { BACKENDS, closeBrowser, runOn } from "../support/backends.mjs";
import { compile } from "../support/program.mjs";
import { tabulate, tensor } from "../support/tensors.mjs";

after(closeBrowser);

const DRAWS = 50000;

/** Allows six standard errors, which unseeded draws pass but once in 500 million times, for terms with that deviation. */
function assertMean(term, expected, deviation) {
  const actual = tabulate(DRAWS, term).reduce((sum, value) => sum + value) / DRAWS;
  assert.ok(Math.abs(actual - expected) < (6 * deviation) / Math.sqrt(DRAWS), `${actual} is not near ${expected}`);
}

test("random operators follow their distributions, and draw alike on every backend", async () => {
  const { folder } = await compile(
    `draws (float[n] chances, float[1, 3] logits) => (float[n] u, float[?] v, float[n] z, float[n] b, int32[1, ?] k) {
      u = RandomUniformLike<low = 2.0, high = 4.0, seed = 1.0>(chances)
      v = RandomUniform<shape = [${DRAWS}]>()
      z = RandomNormalLike<mean = 5.0, scale = 3.0>(chances)
      b = Bernoulli<seed = 2.0>(chances)
      k = Multinomial<sample_size = ${DRAWS}>(logits)
    }`,
    { backends: BACKENDS },
  );
  const inputs = {
    chances: tensor("float32", [DRAWS], new Array(DRAWS).fill(0.2)),
    logits: tensor("float32", [1, 3], [0, -200, Math.log(3)]),
  };
  let first;
  for (const backend of BACKENDS) {
    const [{ outputs, error }] = await runOn(folder, backend, [inputs]);
    assert.equal(error, undefined);
    const [u, v, z, b, k] = ["u", "v", "z", "b", "k"].map((name) => outputs[name].data);
    assert.ok(u.every((value) => value >= 2 && value <= 4));
    assertMean((i) => u[i], 3, 0.58);
    assertMean((i) => (u[i] - 3) * (v[i] - 0.5), 0, 0.17);
    assertMean((i) => z[i], 5, 3);
    assertMean((i) => (z[i] - 5) ** 2, 9, 12.8);
    assertMean((i) => b[i], 0.2, 0.4);
    assert.deepEqual(new Set(k), new Set([0, 2]));
    assertMean((i) => k[i], 1.5, 0.87);
    first ??= b;
    assert.deepEqual(b, first);
  }
});

test("each run and each pass of a loop draws anew", async () => {
  const { folder } = await compile(
    `passes (int64 count) => (float[2] outside, float[?, 2] inside, float[?, 2] repeated) {
      outside = RandomUniform<shape = [2], seed = 7.0>()
      inside, repeated = Loop(count, "") <body = pass (int64 i, bool go) => (bool on, float[2] a, float[2] b) {
        on = Identity(go)
        a = RandomUniform<shape = [2], seed = 7.0>()
        b = Identity(outside)
      }>
    }`,
    { backends: BACKENDS },
  );
  const inputs = { count: tensor("int64", [], [3]) };
  let first;
  for (const backend of BACKENDS) {
    const runs = (await runOn(folder, backend, [inputs, inputs])).map(
      ({ outputs, error }) => outputs ?? assert.fail(error),
    );
    const draws = runs.flatMap(({ outside, inside }) => [...outside.data, ...inside.data]);
    assert.equal(new Set(draws).size, 16);
    for (const { outside, repeated } of runs)
      assert.deepEqual(
        [...repeated.data],
        Array(3)
          .fill([...outside.data])
          .flat(),
      );
    first ??= draws;
    assert.deepEqual(draws, first);
  }
});

const UNSEEDED = `g () => (float[4] free, float[4] fixed) {
  free = RandomUniform<shape = [4]>()
  fixed = RandomUniform<shape = [4], seed = 3.0>()
}`;

test("an operator without a seed draws anew at each load, on every backend", async () => {
  const { folder } = await compile(UNSEEDED, { backends: BACKENDS });
  const loads = [];
  for (const backend of [...BACKENDS, ...BACKENDS]) loads.push((await runOn(folder, backend, [{}]))[0].outputs);
  const distinct = (name) => new Set(loads.map((outputs) => outputs[name].data.join())).size;
  assert.equal(distinct("free"), loads.length);
  assert.equal(distinct("fixed"), 1);
});

test("load's seed fixes those draws, from a reset too, and in a worker", async () => {
  const { folder } = await compile(UNSEEDED, { backends: ["js", "wasm"] });
  const { load } = await import(pathToFileURL(join(folder, "index.js")));
  const drawsOf = async (options) => {
    const model = await load(options);
    const draw = async () => (await model.run({})).free.data.join();
    const draws = [await draw(), await draw()];
    model.reset();
    draws.push(await draw());
    model.dispose();
    return draws;
  };
  const [first, second, afresh] = await drawsOf({ seed: 2 ** 32 - 1, backend: "js" });
  assert.notEqual(second, first);
  assert.equal(afresh, first);
  assert.deepEqual(await drawsOf({ seed: 2 ** 32 - 1, backend: "wasm", worker: true }), [first, second, first]);
  assert.notEqual((await drawsOf({ seed: 0 }))[0], first);
  assert.deepEqual(await drawsOf({ seed: 0 }), await drawsOf({ seed: 0 }));
  assert.equal(new Set(await drawsOf({})).size, 3);
  for (const seed of [-1, 0.5, "7", 7n]) await assert.rejects(load({ seed }), /seed: expected a whole number/);
});
