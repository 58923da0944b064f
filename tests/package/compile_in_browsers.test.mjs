// `compile` and `bundle.load` in pages and workers. tests/real/compile_in_browsers.mjs has the slower cases.

import { test } from "node:test";
import { firefox } from "../runtime/support/browsers.mjs";
import { denseInput, denseOutput } from "../runtime/support/models.mjs";
import { Site } from "../runtime/support/site.mjs";
import { newProject } from "../support/package.mjs";
import {
  assertOutcome,
  assertRuns,
  compileAndRun,
  ENTRY,
  furnish,
  inWorker,
  JS,
  newVisitor,
  ON_CPU,
  policy,
  THREADS,
} from "./in_browsers.mjs";

const project = furnish(await newProject());

test("a page compiles bytes and runs them on the CPU, and leaves no address or cache behind", (t) =>
  assertRuns(t, project, compileAndRun, { kind: "bytes", ways: ON_CPU }));

test("a page compiles a Blob, with its shards as Files", (t) =>
  assertRuns(t, project, compileAndRun, { kind: "Blob", ways: [JS] }));

test("a worker compiles a URL, and finds the external data beside it", (t) =>
  assertRuns(t, project, inWorker, { kind: "ONNX URL", ways: ON_CPU }));

test("Firefox compiles a URL, and finds the shards beside it", (t) =>
  assertRuns(t, project, compileAndRun, { kind: "TensorFlow.js URL", ways: ON_CPU, browser: firefox }));

test("the package works from another origin", async (t) => {
  const { origin } = await Site.start(t, project, { "Access-Control-Allow-Origin": "*" });
  const ways = [{ ...THREADS, worker: true }];
  await assertRuns(t, project, compileAndRun, { kind: "TensorFlow.js URL", ways, entry: origin + ENTRY, from: origin });
});

test("an abort rejects the compile or the load, a refusal has its exit code, and the next compile works", async (t) => {
  const site = await Site.start(t, project, policy());
  const scenario = async (entry) => {
    const { compile } = await import(entry);
    const [source, backend] = ["/onnx/dense.onnxtxt", "js"];
    const reasonOf = (work) => work.then(() => "it ended well").catch((error) => error.exitCode ?? error);
    const controller = new AbortController();
    const onProgress = ({ stage }) => stage === "importing" && controller.abort("while importing");
    const reasons = [
      await reasonOf(compile(source, { signal: AbortSignal.abort("beforehand") })),
      await reasonOf(compile(source, { signal: controller.signal, onProgress })),
      await reasonOf(compile(new Blob(["no model"]))),
    ];
    const bundle = await compile(source, { backend });
    const loading = new AbortController();
    const abortLoad = ({ loaded }) => loaded && loading.abort("while loading");
    reasons.push(await reasonOf(bundle.load({ signal: loading.signal, onProgress: abortLoad })));
    return { reasons, y: [...(await (await bundle.load()).run(denseInput(1))).y.data] };
  };
  await assertOutcome(site.run(await newVisitor(t), scenario, ENTRY), {
    reasons: ["beforehand", "while importing", 3, "while loading"],
    y: denseOutput(1),
  });
});
