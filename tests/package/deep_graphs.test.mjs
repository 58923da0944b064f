// A browser's worker has a small part of the native program's stack, and no way to ask for more.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { after, test } from "node:test";
import { listen, send, sendFile } from "../../runtime/commands/host/server.ts";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { newProject } from "../support/package.mjs";
import { newFile, newFolder, webkilnJson, writeModel } from "../support/program.mjs";
import { tabulate } from "../support/tensors.mjs";
import { digestsIn } from "./builds.mjs";

/** Nodes from v0 to the value called `end`. */
const chain = (count, step) => tabulate(count, (i) => step(`v${i}`, i + 1 < count ? `v${i + 1}` : "end", i)).join("\n");

function nestedIfs(depth) {
  if (depth === 0) return "r0 = Neg(x)";
  return `r${depth} = If(c) <then_branch = t () => (float[2] r${depth - 1}) { ${nestedIfs(depth - 1)} },
    else_branch = e () => (float[2] e${depth}) { e${depth} = Abs(x) }>`;
}

function withFormula(expression) {
  const ops = [{ domain: "local", name: "F", inputs: ["x"], outputs: [{ name: "y", like: "x" }], expression }];
  const text = `<ir_version: 10, opset_import: ["" : 21, "local" : 1]> g (float[n] x) => (float[n] y) { y = local.F(x) }`;
  return { text, manifest: JSON.stringify({ ops }) };
}

const GRAPHS = {
  "one long formula": {
    text: `g (float[n] v0) => (float[n] end) { ${chain(600, (x, y) => `${y} = Tanh(${x})`)} }`,
  },
  "a chain of 64-bit products": {
    text: `g (int64[n] v0, int64[n] k) => (int64[n] end) { ${chain(300, (x, y) => `${y} = Mul(${x}, k)`)} }`,
  },
  "a chain of choices": {
    text: `g (float[4] v0) => (float[?] end) <int64[2] pads = {1, 1}> { ${chain(100, (x, y) => `${y} = Pad(${x}, pads)`)} }`,
  },
  "a chain of lookups": {
    text: `g (int32[4] v0, int32[4] t) => (int32[4] end) { ${chain(100, (x, y) => `${y} = Gather(t, ${x})`)} }`,
  },
  "a chain of large constants": {
    text: `g (float[n] x) => (float[?] y) <int64[1] size = {4100}> {
      v0 = ConstantOfShape<value = int64[1] {1}>(size) ${chain(3000, (x, y) => `${y} = Neg(${x})`)} y = Gather(x, end) }`,
  },
  "a chain of views before a quantised product": {
    text: `g (uint8[8, 8] x) => (float[8, 8] y) <float scale = {0.5}, int8[8, 8] codes = {${tabulate(64, (i) => i)}}> {
      v0 = DequantizeLinear(x, scale) ${chain(3000, (x, y) => `${y} = Transpose(${x})`)}
      w = DequantizeLinear(codes, scale) y = MatMul(end, w) }`,
  },
  "arithmetic on a shape": {
    text: `g (float[n] x) => (float[?] y) <int64[1] two = {2}, int64[1] three = {3}> { v0 = Shape(x)
      ${chain(500, (x, y, i) => `t${i} = Mul(${x}, three) u${i} = Max(t${i}, v0) ${y} = Div(u${i}, two)`)}
      y = ConstantOfShape(end) }`,
  },
  "a choice among the most items": {
    text: `g (float[256] x, int64 i) => (float[?] y) <int64[1] zero = {0}, ${tabulate(256, (i) => `int64[1] n${i} = {${i + 1}}`)}> {
      ${tabulate(256, (i) => `x${i} = Slice(x, zero, n${i})`).join("\n")}
      items = SequenceConstruct(${tabulate(256, (i) => `x${i}`)}) y = SequenceAt(items, i) }`,
  },
  "the most nested branches": { text: `g (float[2] x, bool c) => (float[2] r32) { ${nestedIfs(32)} }` },
  "the longest sum of a custom operator": withFormula(tabulate(1000, () => "x").join(" + ")),
  "the most nested calls of a custom operator": withFormula(`${"tanh(".repeat(999)}x${")".repeat(999)}`),
};

const dist = join(await newProject(), "node_modules/webkiln/dist");
const server = await listen(0, (path, request, response) =>
  path === "/" ? send(response, "index.html", "") : sendFile(dist, path, request, response),
);
after(() => server.close());
const newVisitor = await launchChromium();

/** Runs in the page. */
async function digestsInPage({ name, text, manifest }) {
  const { compile } = await import("/browser.js");
  const options = manifest ? { ops: "ops.json", files: [new File([manifest], "ops.json")] } : {};
  const digests = {};
  for (const [file, bytes] of (await compile(new File([text], name), options)).files) {
    digests[file] = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)).toHex();
  }
  return digests;
}

test("a worker compiles deep graphs as the native program does", async (t) => {
  const page = await (await newVisitor(t)).context.newPage();
  await page.goto(server.origin);
  for (const [title, { text, manifest }] of Object.entries(GRAPHS)) {
    await t.test(title, async () => {
      const [model, bundle] = [writeModel(text), newFolder()];
      await webkilnJson([
        "compile",
        model,
        "-o",
        bundle,
        ...(manifest ? ["--ops", newFile("ops.json", manifest)] : []),
      ]);
      const source = { name: basename(model), text: readFileSync(model, "utf8"), manifest };
      assert.deepEqual(await page.evaluate(digestsInPage, source), digestsIn(bundle));
    });
  }
});
