// Runs the program in $WEBKILN on models that a test states as ONNX text.

import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

export const ROOT = resolve(import.meta.dirname, "../..");
export const PROGRAM = resolve(process.env.WEBKILN ?? join(ROOT, "scripts/webkiln"));

const scratch = mkdtempSync(join(tmpdir(), "webkiln-test-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** An empty folder that lasts until the process ends. */
export const newFolder = () => mkdtempSync(join(scratch, "t"));

export function newFile(name, contents) {
  const path = join(newFolder(), name);
  writeFileSync(path, contents);
  return path;
}

/** Resolves to `{ status, stdout, stderr }` however the program ends. A signal's name stands for the status. */
export function execute(program, words, options = {}) {
  return new Promise((done) => {
    execFile(program, words, { maxBuffer: 1 << 28, ...options }, (error, stdout, stderr) =>
      done({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
  });
}

/** A new folder, which a Python script has filled. */
export async function writtenBy(script) {
  const folder = newFolder();
  const { status, stderr } = await execute("python", ["-B", script, folder]);
  if (status !== 0) throw new Error(`${script} exited with ${status}\n${stderr}`);
  if (readdirSync(folder).length === 0) throw new Error(`${script} wrote nothing`);
  return folder;
}

export const webkiln = (words, options) => execute(PROGRAM, words, options);

/** Runs a command that must succeed, with --json, and gives what it printed. */
export async function webkilnJson(words, options) {
  const { status, stdout, stderr } = await webkiln([...words, "--json"], options);
  if (status !== 0) throw new Error(`webkiln ${words.join(" ")} exited with ${status}\n${stderr}${stdout}`);
  return JSON.parse(stdout);
}

/** Writes a graph such as `g (float[2] x) => (float[2] y) { y = Neg(x) }`, under a header unless it has its own. */
export function writeModel(text, opset = 21) {
  const header = text.trimStart().startsWith("<") ? "" : `<ir_version: 10, opset_import: ["" : ${opset}]>\n`;
  return newFile("model.onnxtxt", header + text);
}

/** Gives the bundle's `folder`, the `model` file and everything in compile's JSON. */
export async function compile(text, { backends = ["js"], opset, options = [] } = {}) {
  const [model, folder] = [writeModel(text, opset), join(newFolder(), "bundle")];
  const summary = await webkilnJson(["compile", model, "-o", folder, "--backend", backends.join(), ...options]);
  return { folder, model, ...summary };
}
