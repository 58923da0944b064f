// webkiln/ort, in place of ONNX Runtime Web.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { Site } from "../runtime/support/site.mjs";
import { newProject } from "../support/package.mjs";
import { execute } from "../support/program.mjs";
import { typeCheck } from "../support/types.mjs";
import { BUILDERS, writeFiles } from "./support/bundlers.mjs";
import { floats, negateAnyRank, scaleAsText, scaleWithExternalData, UNSUPPORTED } from "./support/models.mjs";

const SERVED = {
  "known.onnx": scaleWithExternalData("known.data"),
  "known.data": floats(2, 3),
  "other.data": floats(6, 7),
  "unknown.onnx": scaleAsText([4, 5]),
  "unranked.onnx": negateAnyRank(),
  "refused.onnx": UNSUPPORTED,
  "types.onnx": `g (float16[n] x, int64 count) => (float16[n] half, float[n] full, int64 more) {
    half = Add(x, x)
    full = Cast<to = 1>(x)
    more = Add(count, count) }`,
};
const inFolder = (folder) => Object.fromEntries(Object.entries(SERVED).map(([name, it]) => [`${folder}/${name}`, it]));
const project = await newProject({
  files: {
    ...inFolder("public"),
    "page.js": `import "./public/known.onnx";
      import * as ort from "onnxruntime-web/webgpu";
      globalThis.ort = ort;
      globalThis.scale = async (...given) => {
        const session = await ort.InferenceSession.create(...given);
        const { y } = await session.run({ x: new ort.Tensor("float32", [1, 10], [1, 2]) });
        await session.release();
        return [...y.data];
      };`,
    "node.mjs": `import ort from "webkiln/ort";
      const session = await ort.InferenceSession.create("public/known.onnx", { externalData: [{ path: "known.data", data: "public/other.data" }] });
      const { y } = await session.run({ x: new ort.Tensor("float32", [1, 10], [1, 2]) });
      await session.release();
      console.log(y.data.join());`,
    "types.ts": `import { InferenceSession, Tensor } from "webkiln/ort";
      export const y: Tensor = (await (await InferenceSession.create("a.onnx")).run({})).y;`,
  },
});
const newVisitor = await launchChromium();

const ALIASES = {
  vite: { base: "/out/", publicDir: false, resolve: { alias: { "onnxruntime-web": "webkiln/ort" } } },
  webpack: { output: { publicPath: "/out/" }, resolve: { alias: { "onnxruntime-web": "webkiln/ort" } } },
};

async function open(t, bundler) {
  const folder = `site-${bundler}`;
  await BUILDERS[bundler](project, { entry: "page.js", out: `${folder}/out`, extra: ALIASES[bundler] });
  writeFiles(project, {
    ...inFolder(folder),
    [`${folder}/page.html`]: '<!doctype html><script type="module" src="/out/main.js"></script>',
  });
  const site = await Site.start(t, join(project, folder));
  const tab = await (await newVisitor(t)).context.newPage();
  await tab.goto(`${site.origin}/page.html`);
  return { site, tab };
}

for (const bundler of Object.keys(ALIASES)) {
  test(`through ${bundler}'s alias, only a model that the plugin has not compiled takes the compiler, and only once`, async (t) => {
    const { site, tab } = await open(t, bundler);
    let compilers = 0;
    site.interfere = (_, contents) => {
      compilers += contents.length > 1e6;
    };
    const scale = (...given) => tab.evaluate((words) => globalThis.scale(...words), given);
    assert.deepEqual(await scale("known.onnx"), [2, 30]);
    assert.deepEqual(await scale("known.onnx", { externalData: ["known.data"] }), [2, 30]);
    assert.ok(!site.requests.includes("/known.onnx"));
    assert.deepEqual(await scale("known.onnx?again", { externalData: ["known.data"] }), [2, 30]);
    assert.equal(compilers, 0);

    assert.deepEqual(
      await scale("known.onnx", { externalData: [{ path: "known.data", data: "other.data" }] }),
      [6, 70],
    );
    assert.deepEqual(await scale("unknown.onnx"), [4, 50]);
    await tab.reload();
    assert.deepEqual(await scale("unknown.onnx"), [4, 50]);
    assert.equal(compilers, 1);
  });
}

test("types, fetches, overrides, GPU tensors and refusals", async (t) => {
  const { tab } = await open(t, "vite");
  const found = await tab.evaluate(async () => {
    const { InferenceSession, Tensor } = globalThis.ort;
    const warnings = [];
    console.warn = (message) => warnings.push(message);
    const typed = await InferenceSession.create("types.onnx", {
      freeDimensionOverrides: { n: 2, absent: 1 },
      enableProfiling: true,
    });
    const feeds = { x: new Tensor("float16", Uint16Array.of(0x3c00, 0xc100)), count: new Tensor("int64", [4n]) };
    const { half, more, ...others } = await typed.run(feeds, ["half", "more"]);
    const full = new Tensor("float32", [0, 0]);
    await typed.run(feeds, { full });

    const onGpu = await InferenceSession.create("unknown.onnx", {
      executionProviders: ["webnn", "webgpu"],
      preferredOutputLocation: "gpu-buffer",
    });
    const once = (await onGpu.run({ x: new Tensor("float32", [1, 10], [1, 2]) })).y;
    const twice = (await onGpu.run({ x: once })).y;
    await onGpu.run({ x: twice }, { y: once });
    const failures = [
      InferenceSession.create("refused.onnx"),
      InferenceSession.create("absent.onnx"),
      typed.run({ ...feeds, x: full }),
    ];
    return {
      typed: [
        [...new Uint16Array(half.data.buffer)],
        `${more.data}`,
        Object.keys(others),
        [...full.data],
        typed.inputMetadata[0],
      ],
      onGpu: [twice.location, [...(await twice.getData())], [...(await once.getData())]],
      errors: (await Promise.allSettled(failures)).map(({ reason }) => reason.message).join("|"),
      warnings: warnings.join("|"),
    };
  });
  assert.deepEqual(found.typed, [
    [0x4000, 0xc500],
    "8",
    [],
    [1, -2.5],
    { name: "x", isTensor: true, type: "float16", shape: [2] },
  ]);
  assert.deepEqual(found.onGpu, ["gpu-buffer", [16, 250], [64, 1250]]);
  assert.match(found.errors, /Frobnicate.*\|cannot fetch absent.onnx: HTTP 404\|input "x": expected float16/s);
  assert.match(found.warnings, /enableProfiling has no effect.*"webnn"/);
});

test("an input that declares no rank takes any", async (t) => {
  const { tab } = await open(t, "vite");
  const found = await tab.evaluate(async () => {
    const { InferenceSession, Tensor } = globalThis.ort;
    const session = await InferenceSession.create("unranked.onnx");
    const runs = [
      [
        [1, 2],
        [2, 1],
      ],
      [[3], []],
      [
        [4, 5, 6],
        [1, 3],
      ],
    ].map(([data, dims]) => session.run({ x: new Tensor("float32", data, dims) }));
    return [session.inputNames, ...(await Promise.all(runs)).map(({ y }) => `${y.data} [${y.dims}]`)];
  });
  assert.deepEqual(found, [["x"], "-1,-2 [2,1]", "-3 []", "-4,-5,-6 [1,3]"]);
});

test("it works in Node, and has types", async () => {
  const { stdout, stderr } = await execute(process.execPath, ["node.mjs"], { cwd: project });
  assert.equal(stdout, "6,70\n", stderr);
  const checked = await typeCheck("types.ts", project);
  assert.equal(checked.status, 0, checked.stdout);
});
