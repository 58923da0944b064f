// Products of 4-bit weights: with inputs that are rounded to 8 bits where that is allowed, and exact elsewhere.

import assert from "node:assert/strict";
import { testGraph } from "../support/graphs.mjs";
import { tabulate, tensor } from "../support/tensors.mjs";
import { activations, blockProduct, blockWeights, declared, rounded } from "./blocks.mjs";
import { mapped, product, shaped } from "./reference.mjs";
import { usesTemplate, wasmKernels } from "./report.mjs";

function testProduct(name, { rounds = true, ...description }, settings) {
  const { model, ...graph } = blockProduct({ rounds, ...description });
  const inspect = usesTemplate(rounds ? "block_gemm" : "gemm");
  testGraph(name, model, { ...graph, backends: ["wasm"], inspect, ...settings });
}

const rowCounts = [1, 3, 4, 7, 70];
const odd = { depth: 203, columns: 77, rowCounts };

for (const [sizes, settings] of [
  [{ depth: 256, columns: 264, block: 32 }, { threads: 2 }],
  [{ block: 32, hasZeroPoints: true }, { backends: ["wasm", "native"] }],
  [{ block: 64, hasZeroPoints: true }, { relaxedSimd: false }],
  [{ block: 256 }, {}],
  [{ depth: 1100, columns: 5, block: 128 }, { relaxedSimd: false }],
]) {
  testProduct(`rounded inputs, ${JSON.stringify({ ...sizes, ...settings })}`, { ...odd, ...sizes }, settings);
}

testProduct("a lower accuracy level is exact", { ...odd, block: 32, hasZeroPoints: true, level: 1, rounds: false });
testProduct("blocks of 16 are exact", { ...odd, block: 16, rounds: false });
testProduct("--precision f32 is exact", { ...odd, block: 256, rounds: false }, { options: ["--precision=f32"] });
testProduct("--precision int8 rounds", { ...odd, block: 32, level: 0 }, { options: ["--precision=int8"] });

/** A row of each kind, and ordinary rows around them, which must not suffer. */
const ROWS = [
  (x) => x,
  () => 0,
  (x, k) => (k >= 32 && k < 64 ? 0 : x),
  (x, k) => (k === 40 ? NaN : x),
  (x, k) => (k === 202 ? -Infinity : x),
  (x) => Math.fround(x * 1e-39),
  (x, k) => (k === 100 ? Math.fround(1e38) : x),
  (x) => x,
];
const strange = mapped(activations(ROWS.length, 203), (x, at) => ROWS[Math.floor(at / 203)](x, at % 203));
const alone = ROWS.map((_, row) => ({ shape: [1, 203], data: strange.data.slice(row * 203, (row + 1) * 203) }));

for (const relaxedSimd of [true, false]) {
  testProduct(
    `zeros, NaN, infinity, and tiny and huge inputs, with${relaxedSimd ? "" : "out"} relaxed SIMD`,
    { depth: 203, columns: 77, block: 32, inputs: [strange, ...alone] },
    { relaxedSimd },
  );
}

/** Sixteenths that reach -1/2 in every block are exact in 4 bits. */
const sixteenths = (depth, columns, seed) => ({
  shape: [depth, columns],
  data: tabulate(depth * columns, (at) => (Math.floor(at / columns) % 32 === 0 ? -8 : ((at * seed) % 15) - 7) / 16),
});

{
  const ws = [7, 11].map((seed) => sixteenths(288, 77, seed));
  const stacked = (parts) => ({ shape: [parts.length, ...parts[0].shape], data: parts.flatMap(({ data }) => data) });
  const run = (x) => ({
    inputs: { x: stacked([x, x]) },
    outputs: { y: stacked(ws.map((w) => product(rounded(x), w))) },
  });
  testGraph(
    "--weights int4 with --precision int8 takes the same path, for each of a batch of matrices",
    "g (float[2,m,288] x, float[2,288,77] w) => (float[2,m,77] y) { y = MatMul(x, w) }",
    {
      backends: ["wasm"],
      options: ["--weights=int4", "--precision=int8"],
      constants: { w: tensor("float32", [2, 288, 77], stacked(ws).data) },
      runs: [1, 9].map((rows) => run(activations(rows, 288))),
      inspect: usesTemplate("block_gemm"),
    },
  );
}

const [WORDS, WIDTH] = [203, 256];
const ids = [0, 202, 7, 64, 7];
const transposed = ({ shape: [rows, columns], data }) => ({
  shape: [columns, rows],
  data: tabulate(data.length, (at) => data[(at % rows) * columns + Math.floor(at / rows)]),
});
const rowsOf = ({ data }) => ({
  shape: [ids.length, WIDTH],
  data: ids.flatMap((id) => data.slice(id * WIDTH, (id + 1) * WIDTH)),
});
const isStoredOnce = (bytesEach) => (bundle) =>
  assert.ok(bundle.weights.bytes < 1.1 * WORDS * WIDTH * bytesEach, `${bundle.weights.bytes} bytes`);

{
  const { constants, weights } = blockWeights({ depth: WIDTH, columns: WORDS, block: 32 });
  const embedded = rowsOf(transposed(weights));
  testGraph(
    "a 4-bit table that is reshaped into an embedding is stored once",
    `g (int64[n] ids, ${declared(constants)}) => (float[n,${WIDTH}] embedded, float[n,${WORDS}] y)
        <int64[2] shape = {${WORDS}, ${WIDTH / 2}}> {
      table = Reshape(codes, shape)
      embedded = com.microsoft.GatherBlockQuantized<block_size = 32>(table, ids, scales)
      y = com.microsoft.MatMulNBits<K = ${WIDTH}, N = ${WORDS}, block_size = 32>(embedded, codes, scales)
    }`,
    { constants, inputs: { ids }, outputs: { embedded, y: product(embedded, weights) }, inspect: isStoredOnce(5 / 8) },
  );
  testGraph(
    "a 4-bit embedding that is reshaped into an output layer is stored once, and takes the fast path",
    `g (int64[n] ids, float[1,${WIDTH}] x, uint8[${WORDS},${WIDTH / 2}] table, float[${WORDS},8] scales)
        => (float[n,${WIDTH}] embedded, float[1,${WORDS}] y) <int64[3] shape = {${WORDS}, 8, 16}> {
      embedded = com.microsoft.GatherBlockQuantized<block_size = 32>(table, ids, scales)
      codes = Reshape(table, shape)
      y = com.microsoft.MatMulNBits<K = ${WIDTH}, N = ${WORDS}, block_size = 32, accuracy_level = 4>(x, codes, scales)
    }`,
    {
      backends: ["wasm"],
      constants: { table: { ...constants.codes, shape: [WORDS, WIDTH / 2] }, scales: constants.scales },
      inputs: { ids, x: activations(1, WIDTH) },
      outputs: { embedded, y: product(rounded(activations(1, WIDTH)), weights) },
      inspect(bundle) {
        isStoredOnce(5 / 8)(bundle);
        usesTemplate("block_gemm")(bundle);
      },
    },
  );
}

{
  const table = transposed(sixteenths(WIDTH, WORDS, 7));
  const stored = ({ shape, data }) => tensor("float32", shape, data);
  const model = `g (int64[n] ids, bool first, float[${WORDS},${WIDTH}] table, float[${WIDTH},${WORDS}] turned)
      => (float[n,${WORDS}] y) <float half = {0.5}> {
    embedded = Gather(table, ids)
    y = If(first) <
      then_branch = a () => (float[n,${WORDS}] p) { halved = Mul(embedded, half) p = MatMul(halved, turned) },
      else_branch = b () => (float[n,${WORDS}] q) { again = Transpose(table) q = MatMul(embedded, again) }>
  }`;
  const graphWith = (turned) => ({
    backends: ["wasm"],
    constants: { table: stored(table), turned: stored(turned) },
    runs: [
      { inputs: { ids, first: [1] }, outputs: { y: mapped(product(rowsOf(table), turned), (x) => x / 2) } },
      { inputs: { ids, first: [0] }, outputs: { y: product(rowsOf(table), transposed(table)) } },
    ],
  });
  for (const [storage, bytesEach] of Object.entries({ f32: 4, f16: 2, int4: 9 / 16 })) {
    testGraph(`a table and its transpose are stored once as ${storage}, in either branch and under a scale`, model, {
      ...graphWith(transposed(table)),
      options: ["--weights", storage],
      inspect: isStoredOnce(bytesEach),
    });
  }
  const nearly = mapped(transposed(table), (x, at) => (at === WORDS * WIDTH - 1 ? x + 1 : x));
  testGraph("a transpose that differs in its last element is kept", model, graphWith(nearly));
}

{
  const { constants, weights } = blockWeights({ depth: 96, columns: 3 * 48, block: 32 });
  const third = (part, { dtype, shape, data }) =>
    tensor(dtype, [48, ...shape.slice(1)], data.slice((part * data.length) / 3, ((part + 1) * data.length) / 3));
  const parts = Object.fromEntries(
    [..."qkv"].flatMap((name, part) => Object.entries(constants).map(([kind, all]) => [name + kind, third(part, all)])),
  );
  const project = (name) =>
    `${name} = com.microsoft.MatMulNBits<K = 96, N = 48, block_size = 32>(x, ${name}codes, ${name}scales)`;
  // Equal rows have equal keys, so each result is its row's value.
  const row = shaped([1, 96], 1);
  const values = product(row, weights).data.slice(2 * 48);
  testGraph(
    "an attention's three 4-bit projections are one product, and stay 4-bit",
    `g (float[n,96] x, ${declared(parts)}) => (float[n,48] y) {
      ${[..."qkv"].map(project).join("\n")}
      turned = Transpose(k)
      scores = MatMul(q, turned)
      shares = Softmax(scores)
      y = MatMul(shares, v)
    }`,
    {
      backends: ["wasm"],
      constants: parts,
      inputs: { x: { shape: [2, 96], data: [...row.data, ...row.data] } },
      outputs: { y: { shape: [2, 48], data: [...values, ...values] } },
      inspect(bundle) {
        assert.equal(wasmKernels(bundle).filter((kernel) => kernel.startsWith("gemm")).length, 1);
        assert.ok(bundle.weights.bytes < 0.7 * 96 * 3 * 48, `${bundle.weights.bytes} bytes`);
      },
    },
  );
}
