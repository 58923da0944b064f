// WebAssembly lets each processor have its own dot product of bytes. These tests give a bundle's module each kind in
// turn, whichever this machine has, by rewriting that one instruction as the module is compiled.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { runOn } from "../support/backends.mjs";
import { assertRuns, compileGraph } from "../support/graphs.mjs";
import { newFile } from "../support/program.mjs";
import { tabulate, tensor } from "../support/tensors.mjs";
import { blockProduct } from "./blocks.mjs";
import { product } from "./reference.mjs";

/** For one half of the bytes, the sums of neighbouring products, as four words. */
const pairSums = (half, sign) =>
  `(i32x4.dot_i16x8_s (i16x8.extend_${half}_i8x16_s (local.get $a)) (i16x8.extend_${half}_i8x16_${sign} (local.get $b)))`;
const narrowed = (low, high) => `(i32x4.extadd_pairwise_i16x8_s (i16x8.narrow_i32x4_s ${low} ${high}))`;
const wrapped = (words) => `(i32x4.shr_s (i32x4.shl ${words} (i32.const 16)) (i32.const 16))`;

function exactly(sign) {
  const words = (...lanes) => lanes.flatMap((lane) => tabulate(4, (byte) => lane * 4 + byte)).join(" ");
  const both = `${pairSums("low", sign)} ${pairSums("high", sign)}`;
  return `(i32x4.add (i8x16.shuffle ${words(0, 2, 4, 6)} ${both}) (i8x16.shuffle ${words(1, 3, 5, 7)} ${both}))`;
}

const KINDS = [
  { name: "signed, as Arm's SDOT", sums: exactly("s"), isUsed: true },
  { name: "unsigned, as x86's VNNI", sums: exactly("u"), isUsed: true },
  { name: "wrapping, as on older Arm", sums: narrowed(wrapped(pairSums("low", "s")), wrapped(pairSums("high", "s"))) },
  { name: "saturating, as on older x86", sums: narrowed(pairSums("low", "u"), pairSums("high", "u")) },
];

function withDot(bytes, sums) {
  const text = execFileSync("wasm-dis", [newFile("module.wasm", bytes)], { encoding: "utf8", maxBuffer: 1 << 28 });
  const rewritten = text.replace(/i32x4\.(relaxed_)?dot_i8x16_i7x16_add_s/g, "call $dot").replace(
    /\)\s*$/,
    () => `(global $dots (mut i32) (i32.const 0))
    (export "dots" (global $dots))
    (func $dot (param $a v128) (param $b v128) (param $sums v128) (result v128)
      (global.set $dots (i32.add (global.get $dots) (i32.const 1)))
      (i32x4.add (local.get $sums) ${sums})))`,
  );
  const features = ["simd", "relaxed-simd", "bulk-memory", "nontrapping-float-to-int"].map(
    (name) => `--enable-${name}`,
  );
  const module = execFileSync("wasm-as", [...features, newFile("module.wat", rewritten), "--output=-"]);
  // The text form drops the section in which the module says how much memory it starts with.
  const pages = Buffer.from(WebAssembly.Module.customSections(new WebAssembly.Module(bytes), "pages")[0]);
  return Buffer.concat([module, Buffer.from([0, 6 + pages.length, 5]), Buffer.from("pages"), pages]);
}

const [DEPTH, COLUMNS] = [203, 75];
/** Long runs of each extreme, among other codes. */
const codes = (shape, lowest) => ({
  shape,
  data: tabulate(
    shape[0] * shape[1],
    (at) => lowest + [0, 255, (at * at * 31) % 256][Math.floor(at / shape[1] / 5 + at / 997) % 3],
  ),
});

/** Runs the graph with the dot product that `sums` states, and counts how often that was taken. */
async function countDots(mock, graph, bundle, sums) {
  const { compile } = WebAssembly;
  mock.method(WebAssembly, "compile", (bytes) => compile(withDot(new Uint8Array(bytes), sums)));
  const instantiate = mock.method(WebAssembly, "instantiate");
  await assertRuns(graph, bundle, (feeds) => runOn(bundle.folder, "wasm", feeds));
  return (await instantiate.mock.calls.at(-1).result).exports.dots.value;
}

for (const [left, lowest] of [
  ["uint8", 0],
  ["int8", -128],
]) {
  const w = codes([DEPTH, COLUMNS], -128);
  const rowCounts = [1, 3, 22];
  const graph = {
    model: `g (${left}[m,${DEPTH}] x, int8[${w.shape}] w) => (float[m,${COLUMNS}] y) {
      sums = MatMulInteger(x, w)
      y = Cast<to = 1>(sums)
    }`,
    constants: { w: tensor("int8", w.shape, w.data) },
    runs: rowCounts
      .map((rows) => codes([rows, DEPTH], lowest))
      .map((x) => ({ inputs: { x }, outputs: { y: product(x, w) } })),
    atol: 0,
    rtol: 0,
  };
  const bundle = await compileGraph(graph, ["wasm"]);
  const fewestDots = (rowCounts.reduce((a, b) => a + b) * DEPTH * COLUMNS) / 16;

  for (const { name, sums, isUsed = false } of KINDS) {
    test(`${left} times int8 is exact where the byte dot product is ${name}`, async ({ mock }) => {
      const dots = await countDots(mock, graph, bundle, sums);
      // The probe alone takes a few.
      assert.ok(isUsed ? dots >= fewestDots : dots > 0 && dots < 100, `it took ${dots} dot products`);
    });
  }
}

const blocks = blockProduct({ depth: DEPTH, columns: COLUMNS, block: 32, rowCounts: [1, 6] });
const blocksBundle = await compileGraph(blocks, ["wasm"]);

for (const { name, sums } of KINDS.filter(({ isUsed }) => isUsed)) {
  test(`4-bit weights take the byte dot product that is ${name}`, async ({ mock }) => {
    assert.ok((await countDots(mock, blocks, blocksBundle, sums)) >= (7 * DEPTH * COLUMNS) / 16);
  });
}
