import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { BACKENDS, closeBrowser, runOn } from "../support/backends.mjs";
import { compile, newFile, newFolder, webkiln, webkilnJson } from "../support/program.mjs";
import { tensor, toNpy } from "../support/tensors.mjs";
import { typeCheck } from "../support/types.mjs";

after(closeBrowser);

const LABELS = ["cat", "*/ `$dog`", "émeu"];
const x = tensor("float32", [3, 2], [0, 1, 1, 0, -1, -1]);

/** The scores are x[0], x[1] and minus their sum. `tail` makes the output `label` from `best`. */
const classifier = ({ labels = LABELS, tail = "label = Identity(best)", type = "string" } = {}) =>
  `<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>
  g (float[n, 2] x) => (${type}[n] label, float[n, 3] scores) {
    best, scores = ai.onnx.ml.LinearClassifier<classlabels_strings = ${JSON.stringify(labels)},
      coefficients = [1.0, 0.0, 0.0, 1.0, -1.0, -1.0], intercepts = [0.0, 0.0, 0.0]>(x)
    ${tail}
  }`;
const EXPECTED = [LABELS[1], LABELS[0], LABELS[2]];

test("a classifier gives its string labels, on every backend and from a worker", async () => {
  const { folder, outputs } = await compile(classifier({ tail: "label = Cast<to = 8>(best)" }), { backends: BACKENDS });
  const port = { name: "label", dtype: "string", shape: ["n"], strings: LABELS };
  assert.deepEqual(outputs[0], port);
  // runOn turns the strings that it gets back into positions.
  for (const backend of BACKENDS)
    assert.deepEqual([...(await runOn(folder, backend, [{ x }]))[0].outputs.label.data], [1n, 0n, 2n]);
  const { load } = await import(pathToFileURL(join(folder, "index.js")));
  for (const worker of [false, true]) {
    const model = await load({ worker });
    assert.deepEqual(model.outputs[0], port);
    assert.deepEqual((await model.run({ x })).label, { data: EXPECTED, shape: [3], dtype: "string" });
    model.dispose();
  }
});

test("index.d.ts types the labels", async () => {
  const { folder } = await compile(classifier());
  const program = join(folder, "use.ts");
  writeFileSync(
    program,
    `import { load } from "./index.js";
    const inputs = { x: { data: new Float32Array(2), shape: [1, 2] } };
    const { label } = await (await load()).run(inputs);
    const kept: string[] = (await (await load()).run(inputs, { output: "gpu" })).label.data;
    label.data[0] === "émeu";
    // @ts-expect-error: there is no such label
    label.data[0] === "emu";`,
  );
  const { status, stdout } = await typeCheck(program, folder);
  assert.equal(status, 0, stdout);
});

test("run shows the labels, and check compares them with ONNX Runtime's", async () => {
  const { folder, model } = await compile(classifier());
  const input = ["--input", `x=${newFile("x.npy", toNpy(x))}`];
  assert.deepEqual((await webkilnJson(["run", folder, ...input])).outputs[0].data, EXPECTED);
  const [{ file }] = (await webkilnJson(["run", folder, ...input, "-o", newFolder()])).outputs;
  assert.match(readFileSync(file, "utf8"), /'\|S9'.*\n\*\/ `\$dog`cat\0{6}émeu\0{4}$/s);

  const data = newFolder();
  await webkilnJson(["record", model, "-o", data, ...input]);
  assert.equal((await webkilnJson(["check", folder, "--data", data])).passed, true);
  const renamed = await compile(classifier({ labels: LABELS.with(0, "lynx") }));
  const { status, stdout } = await webkiln(["check", renamed.folder, "--data", data]);
  assert.equal(status, 1);
  assert.match(stdout, /label 1 is "lynx", expected "cat"/);
});

test("computing with labels is refused", () =>
  assert.rejects(
    compile(classifier({ tail: "label = Cast<to = 1>(best)", type: "float" })),
    /exited with 3.*node "label" \(Cast\): it reads strings/s,
  ));
