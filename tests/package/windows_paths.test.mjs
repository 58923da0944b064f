// The compiler on a mock of Windows' file system: drives, shares and backslashes.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join, win32 } from "node:path";
import { test } from "node:test";
import { memorySystem } from "../../npm/engine/memory-system.ts";
import { portablePath } from "../../npm/engine/paths.ts";
import { runProgram } from "../../npm/engine/program.ts";
import { systemError } from "../../npm/engine/system.ts";
import { newProject } from "../support/package.mjs";
import { tensor, toNpy } from "../support/tensors.mjs";
import { floats } from "./support/models.mjs";

const module = await WebAssembly.compile(
  readFileSync(join(await newProject(), "node_modules/webkiln/dist/webkiln.wasm")),
);

const HERE = "C:\\Users\\Zoë Müller\\my app";
const paths = { ...win32, resolve: (path) => win32.resolve(HERE, path) };
/** Each root is a folder of the memory: "C:\" is "/C:/", and "\\server\share\" is "/UNC/server/share/". */
const inMemory = (path) => `/${paths.resolve(path).replace(/^\\\\/, "UNC\\").replaceAll("\\", "/")}`;
const fromMemory = (path) => path.replace(/^\/UNC/, "/").replace(/^\/([A-Z]:)\/?/, "$1/");

/** Runs the command among `contents`, by their paths on Windows. */
async function onWindows(words, contents) {
  const files = new Map(Object.entries(contents).map(([path, bytes]) => [inMemory(path), Buffer.from(bytes)]));
  const memory = memorySystem(files);
  memory.makeFolder(inMemory("."));
  const system = { ...memory, portablePath: (typed) => portablePath(typed, paths) };
  for (const name of ["status", "isOwnFolder", "list", "read", "readPart", "write", "remove", "removeAll"]) {
    system[name] = (path, ...rest) => memory[name](inMemory(path), ...rest);
  }
  system.realPath = (path) => fromMemory(memory.realPath(inMemory(path)));
  system.rename = (from, to) => memory.rename(inMemory(from), inMemory(to));
  system.makeNewFolder = (prefix) => fromMemory(memory.makeNewFolder(inMemory(prefix)));
  system.makeFolder = (path) => {
    if (!memory.isOwnFolder(inMemory(win32.parse(paths.resolve(path)).root))) throw systemError("ENOENT", path);
    memory.makeFolder(inMemory(path));
  };
  let output = "";
  const print = (isError, text) => {
    if (!isError) output += text;
  };
  await runProgram(module, [...words, "--json"], system, { print, progress() {} });
  return { ...JSON.parse(output), read: (path) => files.get(inMemory(path)) };
}

const modelWith = (location) => `<ir_version: 10, opset_import: ["" : 21]>
  g (float[2] x) => (float[2] y) <float[2] w = ["location": ${JSON.stringify(location)}]> { y = Add(x, w) }`;
const lastTwo = (npy) => [...new Float32Array(Uint8Array.from(npy.subarray(-8)).buffer)];

for (const folder of ["models", "..\\モデル 1", "D:", "D:/a/../b", "\\top", "\\\\server\\share", "\\\\?\\D:\\long"]) {
  test(`a model, its data, an input and the results may be in ${folder}`, async () => {
    const plain = folder.replace("\\\\?\\", "");
    const contents = {
      [`${plain}\\m.onnxtxt`]: modelWith("data\\w.bin"),
      [`${plain}\\data\\w.bin`]: floats(1, 2),
      [`${plain}\\x.npy`]: toNpy(tensor("float32", [2], [10, 20])),
    };
    const [model, input] = [`${folder}\\m.onnxtxt`, `x=${folder}\\x.npy`];
    const ran = await onWindows(["interpret", model, "--input", input, "-o", `${folder}\\out`], contents);
    assert.equal(ran.error, undefined);
    assert.deepEqual(lastTwo(ran.read(`${plain}\\out\\output_0.npy`)), [11, 22]);

    const compiled = await onWindows(["compile", model, "--backend", "js", "-o", `${folder}\\new\\bundle\\`], contents);
    assert.equal(compiled.error, undefined);
    assert.ok(compiled.read(`${plain}\\new\\bundle\\index.js`).length > 0);
  });
}

test("external data cannot leave the model's folder by a drive, a share or backslashes", async () => {
  for (const location of ["..\\w.bin", "C:\\w.bin", "C:/w.bin", "\\w.bin", "\\\\server\\share\\w.bin"]) {
    const contents = {
      "models\\m.onnxtxt": modelWith(location),
      [win32.resolve(HERE, "models", location)]: floats(1, 2),
    };
    const { error } = await onWindows(["compile", "models\\m.onnxtxt", "-o", "bundle"], contents);
    assert.match(error.message, /is outside the model's folder/, location);
  }
});

test("a drive that does not exist is named", async () => {
  const { error } = await onWindows(["compile", "m.onnxtxt", "-o", "Q:\\site\\model"], { "m.onnxtxt": "" });
  assert.deepEqual(error, { message: "cannot reach Q:/site/model: no such drive or folder", exitCode: 2 });
});

test("a path that counts from a drive's current folder becomes absolute, and Linux keeps its backslashes", () => {
  assert.equal(portablePath("C:m.onnx", paths), "C:/Users/Zoë Müller/my app/m.onnx");
  assert.equal(portablePath("\\\\?\\UNC\\server\\share\\m.onnx", paths), "//server/share/m.onnx");
  assert.equal(portablePath("a\\b.onnx"), "a\\b.onnx");
});
