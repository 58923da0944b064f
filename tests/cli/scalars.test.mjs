// Numbers in place of files, for --const and --input.

import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { readTensor } from "../support/onnx_files.mjs";
import { compile, newFolder, webkilnJson } from "../support/program.mjs";
import { tensor } from "../support/tensors.mjs";
import { assertFails, npy } from "./fixtures.mjs";

const MODEL = `g (int64 sr, float[1] gain, bool flag, uint8[n,1] "a=b") => (int64 next, float[1] signed, uint8[n,1] same)
    <int64 one = {1}> {
  next = Add(sr, one)
  negated = Neg(gain)
  signed = Where(flag, negated, gain)
  same = Identity("a=b")
}`;
const VALUES = ["sr=16000", "gain=-2.5e-1", "flag=true", "a=b=2e2"];
const EXPECTED = [[16001], [0.25], [200]];
const { folder, model } = await compile(MODEL);

const outputsOf = async (words, options) =>
  (await webkilnJson(["run", ...words], options)).outputs.map(({ data }) => data);

test("--const takes numbers", async () => {
  const fixed = await compile(MODEL, { options: VALUES.map((value) => `--const=${value}`) });
  assert.deepEqual(await outputsOf([fixed.folder]), EXPECTED);
  const gain = await compile("g (float[2] x, float gain) => (float[2] y) { y = Mul(x, gain) }", {
    backends: ["webgpu"],
    options: ["--const", "gain=0.1"],
  });
  assert.deepEqual(gain.backends[0].cpuFallbacks, []);
});

test("--input takes numbers in run, bench and record", async () => {
  assert.deepEqual(await outputsOf([folder, "--input", ...VALUES]), EXPECTED);
  const { results } = await webkilnJson(["bench", folder, "--runs", "1", "--input", ...VALUES]);
  assert.deepEqual(results[0].inputs[3].shape, [1, 1]);
  const { sets } = await webkilnJson(["record", model, "-o", newFolder(), "--input", ...VALUES]);
  assert.deepEqual(
    EXPECTED.map((_, n) => Array.from(readTensor(join(sets[0], `output_${n}.pb`)).data, Number)),
    EXPECTED,
  );
});

test("an integer keeps every digit", async () => {
  const words = ["record", model, "-o", newFolder(), "--input", "sr=9007199254740993", ...VALUES.slice(1)];
  const { sets } = await webkilnJson(words);
  assert.equal(readTensor(join(sets[0], "output_0.pb")).data[0], 9007199254740994n);
});

test("a file whose name is a number is still a file", async () => {
  const cwd = newFolder();
  copyFileSync(npy(tensor("int64", [], [7])), join(cwd, "16000"));
  assert.deepEqual((await outputsOf([folder, "--input", ...VALUES], { cwd }))[0], [8]);
});

test("a number that does not fit its input is refused", async () => {
  for (const value of ["0.5", "256", "-1"]) {
    const values = [...VALUES.slice(0, 3), `a=b=${value}`];
    await assertFails(["compile", model, "-o", newFolder(), "--const", values[3]], 2, /uint8 cannot hold/);
    await assertFails(["run", folder, "--input", ...values], 2, /uint8 cannot hold/);
    await assertFails(["record", model, "-o", newFolder(), "--input", ...values], 2, /uint8 cannot hold/);
  }
  const pair = await compile("g (float[2] x) => (float[2] y) { y = Neg(x) }");
  await assertFails(["run", pair.folder, "--input", "x=1"], 2, /float32 \[2\], but its data has the shape \[\]/);
  await assertFails(["compile", pair.model, "-o", newFolder(), "--const", "x=1"], 2, /declares \[2\]/);
});
