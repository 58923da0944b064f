// The native backend: when it is chosen, where it runs, and its wider kernels at ragged sizes.

import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { allCases, coveringSample } from "../conformance/cases.mjs";
import { complaint, runCase } from "../conformance/sweep.mjs";
import { testGraph } from "../support/graphs.mjs";
import { compile } from "../support/program.mjs";
import { tabulate } from "../support/tensors.mjs";
import { compileDense, denseInput, denseOutput, importBundle, scratch } from "./support/models.mjs";

const folder = compileDense("model", { backends: "native,wasm" });

async function open(t, from, options) {
  const model = await (await importBundle(from)).load(options);
  t.after(() => model.dispose());
  assert.deepEqual([...(await model.run(denseInput(23))).y.data], denseOutput(23));
  return model;
}

test("Node prefers native, and runs it off the event loop unless told otherwise", async (t) => {
  for (const worker of [undefined, false]) {
    const model = await open(t, folder, { worker, threads: 1 });
    assert.deepEqual([model.backend, model.fallbacks], ["native", []]);
    assert.match(model.variant, /^(avx2|avx512|neon)$/);
    let loopTurned = false;
    const inputs = denseInput(20_000);
    setImmediate(() => {
      loopTurned = true;
    });
    await model.run(inputs);
    assert.equal(loopTurned, worker === undefined);
  }
});

test("on another platform wasm takes over, and says why", async (t) => {
  t.mock.method(console, "warn", () => {});
  const actual = Object.getOwnPropertyDescriptor(process, "platform");
  Object.defineProperty(process, "platform", { value: "sunos" });
  t.after(() => Object.defineProperty(process, "platform", actual));
  const model = await open(t, folder, { threads: 1 });
  assert.equal(model.backend, "wasm");
  assert.match(model.fallbacks[0].reason, /built for linux-\w+, and this is sunos/);
  await assert.rejects((await importBundle(folder)).load({ backend: "native" }), /cannot use native: it was built for/);
});

test("--native-arch builds for another processor, and wasm takes over on this one", async (t) => {
  t.mock.method(console, "warn", () => {});
  const [other, elfMachine] = process.arch === "x64" ? ["arm64", 183] : ["x64", 62];
  const text = "g (float[2] x) => (float[2] y) { y = Neg(x) }";
  const { folder: foreign } = await compile(text, { backends: ["native", "wasm"], options: ["--native-arch", other] });
  const addon = readdirSync(foreign).find((name) => name.endsWith(".node"));
  assert.equal(readFileSync(join(foreign, addon)).readUInt16LE(18), elfMachine);
  const model = await (await importBundle(foreign)).load({ threads: 1 });
  t.after(() => model.dispose());
  assert.equal(model.backend, "wasm");
  assert.match(model.fallbacks[0].reason, new RegExp(`built for linux-${other}`));
  await assert.rejects(
    compile(text, { options: ["--native-arch", other] }),
    /exited with 2\n.*is for the native backend/,
  );
  await assert.rejects(compile(text, { backends: ["native"], options: ["--native-arch", "mips"] }), /x64 and arm64/);
});

test("a damaged addon is never loaded", async (t) => {
  const damaged = join(scratch, "damaged");
  cpSync(folder, damaged, { recursive: true });
  for (const name of readdirSync(damaged)) if (name.endsWith(".node")) truncateSync(join(damaged, name), 3000);
  const model = await open(t, damaged, { threads: 1 });
  assert.equal(model.backend, "wasm");
  assert.match(model.fallbacks[0].reason, /\.node.* truncated/);
});

// Strips are 32, 16 or 8 columns wide, or narrower than a panel; tiles are 10, 5, 4, 3, 2 or 1 rows tall.
const [DEPTH, COLUMNS] = [7, 32 + 16 + 8 + 3];
const weights = tabulate(DEPTH * COLUMNS, (at) => (at % 13) - 6);
const bias = tabulate(COLUMNS, (at) => at);

function product(rows) {
  const x = tabulate(rows * DEPTH, (at) => (at % 11) - 5);
  const y = tabulate(rows * COLUMNS, (at) => {
    const [row, column] = [Math.floor(at / COLUMNS), at % COLUMNS];
    return tabulate(DEPTH, (k) => x[row * DEPTH + k] * weights[k * COLUMNS + column]).reduce(
      (a, b) => a + b,
      bias[column],
    );
  });
  return { inputs: { x: { shape: [rows, DEPTH], data: x } }, outputs: { y: { shape: [rows, COLUMNS], data: y } } };
}

/** Puts the AVX2 addon in the place of the AVX-512 one, so that a processor with both tests both. */
function narrowToAvx2({ folder }) {
  if (process.arch !== "x64") return;
  const entry = join(folder, "index.js");
  const script = readFileSync(entry, "utf8");
  const narrowed = script.replace(/"avx512":\{.*?\}/, script.match(/"avx2":(\{.*?\})/)[0].replace("avx2", "avx512"));
  assert.notEqual(narrowed, script);
  writeFileSync(entry, narrowed);
}

for (const [registers, inspect] of [["the widest registers"], ["AVX2", narrowToAvx2]]) {
  testGraph(
    `every width of strip and height of tile, in ${registers}`,
    `g (float[n, ${DEPTH}] x) => (float[n, ${COLUMNS}] y)
     <float[${DEPTH}, ${COLUMNS}] w = {${weights}}, float[${COLUMNS}] b = {${bias}}> { y = Gemm(x, w, b) }`,
    { backends: ["native"], inspect, runs: [1, 2, 3, 4, 5, 6, 10, 17, 28].map(product), atol: 0, rtol: 0 },
  );
}

// `scripts/conformance --backend native` runs them all.
for (const testCase of coveringSample(allCases()).filter((_, at) => at % 10 === 0)) {
  test(`${testCase.name} on native`, async () => {
    const { native } = await runCase(testCase, ["native"]);
    assert.ifError(complaint(testCase, "native", native) || undefined);
  });
}
