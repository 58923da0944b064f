// TFLite files as users have them: with signatures, in archives, and damaged.

import assert from "node:assert/strict";
import { readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { newFile, newFolder, webkiln, webkilnJson, writtenBy } from "../support/program.mjs";

const folder = await writtenBy(join(import.meta.dirname, "files.py"));
const file = (name) => join(folder, name);
const bytesOf = (name) => readFileSync(file(name));

async function compile(path, ...options) {
  const bundle = join(newFolder(), "bundle");
  await webkilnJson(["compile", path, "-o", bundle, "--backend", "js", ...options]);
  return bundle;
}

/** The names of the ports, and what the model gives for [3, -4]. */
async function behaviourOf(path, ...options) {
  const model = await (await import(pathToFileURL(join(await compile(path, ...options), "index.js")))).load();
  const [{ name }] = model.inputs;
  const [[output, { data }]] = Object.entries(
    await model.run({ [name]: { data: Float32Array.of(3, -4), shape: [1, 2] } }),
  );
  return [name, output, ...data];
}

test("ports have their tensors' names, or the signature's", async () => {
  assert.deepEqual(await behaviourOf(file("plain.tflite")), ["input_0", "NEG_1", -3, 4]);
  assert.deepEqual(await behaviourOf(file("signed.tflite")), ["number", "negative", -3, 4]);
  assert.deepEqual(await behaviourOf(file("two-signatures.tflite"), "--signature", "square"), ["side", "area", 9, 16]);
});

test("a model is known by its contents, whatever its name and whatever follows it", async () => {
  for (const path of [newFile("download", bytesOf("plain.tflite")), file("labelled.tflite")]) {
    assert.deepEqual((await behaviourOf(path)).slice(2), [-3, 4]);
  }
});

test("an archive gives its only model, or the one named", async () => {
  for (const [path, options, values] of [
    [file("one.task"), [], [9, 16]],
    [newFile("download", bytesOf("one.task")), [], [9, 16]],
    [file("two.task"), ["--member", "negate.tflite"], [-3, 4]],
    [file("two.task"), ["--member", "square.tflite"], [9, 16]],
    [file("two.task"), ["--member", "inner.task/square.tflite"], [9, 16]],
  ]) {
    assert.deepEqual((await behaviourOf(path, ...options)).slice(2), values);
  }
});

test("a custom operator comes from --ops, with its options as attributes", async () => {
  const halve = {
    domain: "tflite",
    name: "Halve",
    inputs: ["x"],
    outputs: [{ name: "y", like: "x" }],
    attributes: { by: 1.5 },
    expression: "x / by",
  };
  const manifest = newFile("ops.json", JSON.stringify({ ops: [halve] }));
  assert.deepEqual((await behaviourOf(file("custom.tflite"), "--ops", manifest)).slice(2), [1.5, -2]);
});

test("record saves LiteRT's outputs, which check then takes", async () => {
  for (const [name, ...options] of [
    ["scaled.tflite"],
    ["two-signatures.tflite", "--signature", "square", "--dim", "side_0=3"],
    ["two.task", "--member", "negate.tflite", "--shape", "input_0=5x2"],
  ]) {
    const data = newFolder();
    assert.match((await webkilnJson(["record", file(name), "-o", data, ...options])).liteRt, /^\d+\.\d+/);
    const { status, stdout, stderr } = await webkiln(["check", await compile(file(name), ...options), "--data", data]);
    assert.equal(status, 0, stdout + stderr);
  }
});

function refuses(what, makePath, status, message, options = []) {
  test(`refuses ${what}`, async () => {
    const result = await webkiln(["compile", makePath(), "-o", join(newFolder(), "bundle"), ...options], {
      timeout: 20_000,
    });
    assert.match(result.stderr, message);
    assert.equal(result.status, status);
  });
}

const named = (name) => () => file(name);
const holding =
  (contents, name = "m.tflite") =>
  () =>
    newFile(name, contents);
const firstHalf = (name) => bytesOf(name).subarray(0, bytesOf(name).length >> 1);

refuses(
  "to guess a signature",
  named("two-signatures.tflite"),
  2,
  /signatures "negate", "square"; choose one with --signature/,
);
refuses("an unknown signature", named("signed.tflite"), 2, /no signature named "x"; it has "negate"/, [
  "--signature",
  "x",
]);
refuses(
  "to guess a member",
  named("two.task"),
  2,
  /holds 2 models.*--member:\n {2}negate.tflite\n {2}inner.task\/square.tflite/,
);
refuses("an unknown member", named("two.task"), 2, /no model named "x"; it holds:\n {2}negate/, ["--member", "x"]);
refuses("a member of what is no archive", named("plain.tflite"), 2, /is not an archive/, ["--member", "x"]);
refuses("a signature of an ONNX model", holding("", "m.onnx"), 2, /are for TFLite models/, ["--signature", "x"]);
refuses("a compressed archive", named("deflated.task"), 3, /holds square.tflite compressed.*unzip it first/);
refuses("half an archive", holding(firstHalf("two.task"), "m.task"), 3, /m.task is a truncated or corrupt archive/);
refuses("half a model", holding(firstHalf("scaled.tflite")), 3, /m.tflite is a truncated or corrupt TFLite model/);
refuses("an empty file", holding(""), 3, /m.tflite is empty/);
refuses("a Git LFS pointer", holding("version https://git-lfs.github.com/spec/v1\n"), 3, /Git LFS pointer/);
refuses("a web page", holding("<!DOCTYPE html>"), 3, /is an HTML page/);
refuses("another file under that name", holding("\x08\x0a\x12\x04test"), 3, /lacks the mark "TFL3"/);
refuses("a constant that lacks data", named("short.tflite"), 3, /float32\[3\], has 8 of its 12 bytes/);
refuses("a constant past the limit", named("huge.tflite"), 3, /limit/);
refuses(
  "a scale that is no number",
  named("bad-scale.tflite"),
  3,
  /"constant_1" has a scale that is negative or not finite/,
);
refuses("a stray index", named("stray-index.tflite"), 3, /corrupt TFLite model: it names tensor 7 of 2/);
refuses("a graph that calls itself", named("recursive.tflite"), 3, /does one call itself/);
refuses("an input of strings", named("strings.tflite"), 3, /input "input_0".*type string/);
refuses(
  "unsupported operators, all at once",
  named("unsupported.tflite"),
  3,
  /4 unsupported operators:\n.*ASSIGN_VARIABLE.*\n.*FlexErf.*\n.*SVDF.* and 1 more\n.*UNIQUE/,
);
refuses(
  "a file of over 2 GiB, without reading it",
  () => {
    const path = newFile("m.tflite", bytesOf("plain.tflite"));
    truncateSync(path, 3 * 2 ** 30);
    return path;
  },
  3,
  /3221225472 bytes, which is past the limit of 2 GiB/,
);
