// Models, data and assertions that the tests of several commands share.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { newFile, newFolder, PROGRAM, webkiln } from "../support/program.mjs";
import { noise, tensor, toNpy } from "../support/tensors.mjs";

export const AFFINE = `g (float[batch,3] x) => (float[batch,2] y) <float[3,2] w = {1, 2, 3, 4, 5, 6}, float[2] b = {10, 20}> {
  [dense] product = MatMul(x, w)
  [shift] y = Add(product, b)
}`;
export const AFFINE_INPUT = tensor("float32", [2, 3], [1, 0, 0, 1, 1, 1]);
export const AFFINE_OUTPUT = tensor("float32", [2, 2], [11, 22, 19, 32]);

/** Its weight is large enough for --weights to shrink, and comes from `wideWeight()`. */
export const WIDE = `g (float[1,256] x, float[256,256] w) => (float[1,256] y) {
  [first] a = Neg(x)
  [second] b = Abs(a)
  [dense] c = MatMul(b, w)
  [last] y = Relu(c)
}`;
export const WIDE_VALUES = noise(256 * 256);
export const wideWeight = () => `--const=w=${npy(tensor("float32", [256, 256], WIDE_VALUES))}`;

export const npy = (value) => newFile("tensor.npy", toNpy(value));

/** A folder with one set of data for each `{ inputs, outputs }`, which are lists of tensors. */
export function dataFolder(...sets) {
  const folder = newFolder();
  for (const [i, { inputs, outputs }] of sets.entries()) {
    const set = join(folder, `test_data_set_${i}`);
    mkdirSync(set);
    for (const [n, value] of inputs.entries()) writeFileSync(join(set, `input_${n}.npy`), toNpy(value));
    for (const [n, value] of outputs.entries()) writeFileSync(join(set, `output_${n}.npy`), toNpy(value));
  }
  return folder;
}

/** Checks on js, and gives the exit `status` with what was printed. */
export async function check(bundle, data, ...words) {
  const { status, stdout } = await webkiln(["check", bundle, "--data", data, "--backend", "js", "--json", ...words]);
  return { status, ...JSON.parse(stdout) };
}

/** Each file's hash, by name. */
export function snapshot(folder) {
  const hash = (name) => createHash("sha256").update(readFileSync(join(folder, name)));
  return Object.fromEntries(readdirSync(folder).map((name) => [name, hash(name).digest("hex")]));
}

/** Asserts the exit code and the message, on stderr and as JSON. */
export async function assertFails(words, exitCode, pattern, options) {
  const { status, stdout, stderr } = await webkiln([...words, "--json"], options);
  assert.equal(status, exitCode, stderr);
  assert.match(stderr, pattern);
  assert.equal(JSON.parse(stdout).error.exitCode, exitCode);
}

/** JSON with each value replaced by its type, and each array cut down to its first item. */
export function typesOf(value) {
  if (Array.isArray(value)) return value.slice(0, 1).map(typesOf);
  if (typeof value !== "object") return typeof value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, typesOf(member)]));
}

/** Starts `serve` on any port until the test ends, and gives what it printed. */
export async function serve(context, folder) {
  const server = spawn(PROGRAM, ["serve", folder, "--port", "0", "--json"], { stdio: ["ignore", "pipe", "inherit"] });
  context.after(() => server.kill());
  return JSON.parse((await once(server.stdout, "data"))[0]);
}
