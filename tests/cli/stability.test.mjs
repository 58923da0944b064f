// The names that outside programs use. Add to these lists and to the docs, but never rename or remove.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { compile, newFile, newFolder, ROOT, webkiln, webkilnJson, writeModel } from "../support/program.mjs";
import { noise, tensor } from "../support/tensors.mjs";
import * as fixtures from "./fixtures.mjs";

const { AFFINE, AFFINE_INPUT, dataFolder, npy, typesOf } = fixtures;
const read = (path) => readFileSync(join(ROOT, path), "utf8");
const affine = await compile(AFFINE, { options: ["--dim", "batch=2"] });

const BUILDING = `--backend --shape --dim --typical --const --ops --output --state --weights --precision --native-arch
  --emit-source --dump-ir --skip-pass --first-nodes --task --variant --member --signature`;
const RUNNING = "--backend --threads --browser";
const OPTIONS = {
  compile: `-o --data --no-measure --name ${BUILDING}`,
  run: `-o --input ${RUNNING}`,
  record: "-o --input --shape --dim --state --sets --member --signature",
  check: `--data --rtol --atol --max-download --max-code --max-memory --no-cpu-fallback --junit
    --locate --model --const --ops --member --signature ${RUNNING}`,
  inspect: `--html --steps ${BUILDING}`,
  bench: `--input --shape --dim --seconds --runs --profile ${RUNNING}`,
  compare: `--data ${RUNNING}`,
  interpret: "-o --input --shape --dim --typical --const --ops --output --first-nodes --member --signature",
  validate: "",
  download: "--file --progress-fd",
  serve: "--port",
  operators: "",
};

for (const [command, listed] of Object.entries(OPTIONS)) {
  test(`${command} has its options, and the docs name them`, async () => {
    const options = `--json ${listed}`.trim().split(/\s+/);
    const { help } = await webkilnJson([command, "--help"]);
    assert.deepEqual(help.match(/(?<=^ {2,12})--?\w[\w-]*/gm).sort(), ["-h", ...options].sort());
    for (const option of options) assert.match(read("docs/cli.md"), new RegExp(`[ \`]${option}[ \`]`));
  });
}

const [string, number, boolean] = ["string", "number", "boolean"];
const port = { name: string, dtype: string, shape: [number] };
const node = { name: string, op: string };
const step = { kind: string, kernel: string, nodes: [node], output: string };
const backend = {
  name: string,
  codeBytes: number,
  codeGzipBytes: number,
  stepCount: number,
  kernelCount: number,
  operations: number,
  activationBytes: number,
  peakLiveBytes: number,
  transfers: number,
  cpuFallbacks: [],
  files: [{ name: string, role: string, bytes: number, gzipBytes: number }],
};
const summary = {
  inputs: [port],
  outputs: [port],
  typical: {},
  assumptions: string,
  weights: { bytes: number, fileCount: number },
  backends: [backend],
};

function assertFields(printed, expected) {
  assert.deepEqual(typesOf(printed), expected);
  for (const field of JSON.stringify(expected).match(/\w+(?=":)/g)) {
    assert.match(read("docs/json.md"), new RegExp(`\`[^\`\n]*\\b${field}\\b[^\`\n]*\``));
  }
}

test("the JSON of compile and inspect", async () => {
  const { folder, model, ...compiled } = affine;
  assertFields(compiled, { bundle: string, ...summary });
  const { operatorCounts, ...inspected } = await webkilnJson(["inspect", folder]);
  assertFields(inspected, { ...summary, backends: [{ ...backend, steps: [{ ...step, liveBytes: number }] }] });
  assert.deepEqual(operatorCounts, { Add: 1, MatMul: 1 });
  const { backends } = await compile("g (double[2] x) => (double[2] y) { y = Neg(x) }", { backends: ["webgpu"] });
  assertFields(backends[0].cpuFallbacks, [{ nodes: [node], reason: string }]);
});

test("the JSON of compile --weights and check", async () => {
  const weight = fixtures.wideWeight();
  const { folder, model, weights } = await compile(fixtures.WIDE, { options: [weight, "--weights", "int4"] });
  assertFields(weights.errors, [{ output: string, largest: number, relativeLargest: number, relativeRms: number }]);
  const row = tensor("float32", [1, 256], noise(256));
  const locating = ["--data", dataFolder({ inputs: [row], outputs: [row] }), "--locate", "--model", model, weight];
  const budgets = ["--max-download", "1MB", "--max-code", "1MB", "--max-memory", "1MB", "--no-cpu-fallback"];
  const checked = JSON.parse((await webkiln(["check", folder, ...locating, ...budgets, "--json"])).stdout);
  const result = { backend: string, name: string, passed: boolean, message: string, largestError: number, node };
  assertFields(checked, { passed: boolean, results: [result] });
  assert.deepEqual(
    checked.results.map(({ name }) => name),
    ["test_data_set_0", "download", "code", "memory", "cpu-fallback"],
  );
});

test("the JSON of run and bench", async () => {
  const run = ["run", affine.folder, "--input", npy(AFFINE_INPUT)];
  assertFields(await webkilnJson(run), { backend: string, outputs: [{ ...port, data: [number] }] });
  assertFields((await webkilnJson([...run, "-o", newFolder()])).outputs, [{ ...port, file: string }]);
  const times = { medianMs: number, minMs: number, p90Ms: number, loadMs: number, firstRunMs: number, runs: number };
  const profile = [{ ...step, step: number, medianMs: number, gflops: number, shareOfPeak: number }];
  assertFields(await webkilnJson(["bench", affine.folder, "--seconds", "0", "--profile"]), {
    results: [
      {
        backend: string,
        variant: string,
        threads: number,
        inputs: [port],
        assumptions: string,
        ...times,
        peakGflops: number,
        profile,
      },
    ],
  });
});

test("the JSON of compare, interpret and validate", async () => {
  assertFields(await webkilnJson(["compare", affine.folder, affine.folder]), {
    backend: string,
    referenceBackend: string,
    assumptions: string,
    errors: [{ output: string, largest: number, relativeLargest: number, relativeRms: number }],
  });
  const interpreted = await webkilnJson([
    "interpret",
    affine.model,
    "--input",
    `x=${npy(AFFINE_INPUT)}`,
    "-o",
    newFolder(),
  ]);
  assertFields(interpreted, { nodes: [node], outputs: [{ ...port, file: string }] });
  assertFields(JSON.parse((await webkiln(["validate", newFile("kernel.js", ""), "--json"])).stdout), {
    passed: boolean,
    results: [{ file: string, passed: boolean, line: number, message: string }],
  });
});

test("the JSON of the other commands, and of an error", async (context) => {
  const counter = writeModel("g (float[1] x, float[1] past) => (float[1] present) { present = Add(past, x) }");
  assertFields(await webkilnJson(["record", counter, "-o", newFolder()]), {
    sets: [string],
    onnxRuntime: string,
    madeUp: [{ ...port, values: string }],
    state: [{ input: string, output: string }],
  });
  assertFields(await fixtures.serve(context, affine.folder), { url: string, port: number, folder: string });
  assertFields(await webkilnJson(["operators"]), { operators: [{ domain: string, name: string }] });
  assertFields(await webkilnJson(["--version"]), { version: string });
  assertFields(JSON.parse((await webkiln(["run", "--json"])).stdout), { error: { message: string, exitCode: number } });
});

test("a bundle's module and its model have their members", async () => {
  const bundle = await import(pathToFileURL(join(affine.folder, "index.js")));
  assert.deepEqual(Object.keys(bundle), ["capabilities", "load"]);
  const model = await bundle.load();
  const fields = ["backend", "variant", "threads", "fallbacks", "inputs", "outputs", "memoryBytes", "device"];
  const methods = ["run", "warmup", "reset", "truncate", "profile", "image", "dispose"];
  for (const member of [...fields, ...methods]) assert.ok(member in model, member);
  model.dispose();
});

test("the action has its inputs and its output", () => {
  const names = read("action.yml").match(/(?<=^ {2})[\w-]+(?=:$)/gm);
  assert.deepEqual(names, ["model", "output", "options", "data", "check-options", "package", "junit"]);
});
