// serve, and the pages of serve and inspect, on a model whose names try to become code.

import assert from "node:assert/strict";
import { once } from "node:events";
import * as fs from "node:fs";
import { get } from "node:http";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { launchChromium } from "../../runtime/commands/host/browsers.ts";
import { BACKENDS, closeBrowser, runOn } from "../support/backends.mjs";
import { execute, newFolder, webkiln, webkilnJson, writeModel } from "../support/program.mjs";
import { tensor } from "../support/tensors.mjs";
import { typeCheck } from "../support/types.mjs";
import { assertFails, dataFolder, serve } from "./fixtures.mjs";

const NAMES = [
  "__proto__",
  "\"'`\\\n*/ globalThis.injected = 1; /*",
  "</script><script>globalThis.injected = 1</script><img src=x onerror=injected=1><!--",
  "@api@ @data@ @name@ $& \x1b[31m\u2028\r\n#error 名前 🙂 \\",
];

/** Two inputs, two outputs, and a node and a dimension for each name. */
const MAKE_MODEL = `
import json, onnx, sys
from onnx import helper
a, b, y, z = names = json.loads(sys.argv[1])
port = lambda name, label: helper.make_tensor_value_info(name, 1, [label, 2])
nodes = [helper.make_node("Add", [a, b], ["sum"], b), helper.make_node("Neg", ["sum"], [y], y),
         helper.make_node("Softmax", [b], ["soft"], a), helper.make_node("Mul", ["soft", a], [z], z)]
graph = helper.make_graph(nodes, y, [port(a, b), port(b, y)], [port(y, z), port(z, z)])
onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), "model.onnx")
`;
const cwd = newFolder();
assert.equal((await execute("python", ["-c", MAKE_MODEL, JSON.stringify(NAMES)], { cwd })).stderr, "");
const [model, folder, sources] = ["model.onnx", "bundle", "sources"].map((name) => join(cwd, name));
const summary = await webkilnJson([
  "compile",
  model,
  "-o",
  folder,
  "--emit-source",
  sources,
  "--backend",
  BACKENDS.join(),
]);
const row = (...values) => tensor("float32", [1, 2], values);

const chromium = await launchChromium();
after(() => Promise.all([chromium.close(), closeBrowser()]));

async function open(url) {
  const tab = await chromium.newPage();
  await tab.goto(url);
  return tab;
}

async function startServer(context, served) {
  const { url, port } = await serve(context, served);
  /** Unlike fetch, this sends the path as it is written. */
  const request = async (path, headers) => {
    const [response] = await once(get({ host: "127.0.0.1", port, path, headers }), "response");
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  };
  return { url, port, request };
}

async function assertShowsNames(tab) {
  const shown = await tab.evaluate("document.querySelector('main').textContent");
  for (const name of NAMES) assert.ok(shown.includes(name), name);
  assert.deepEqual(await tab.evaluate("[globalThis.injected, document.images.length, document.scripts.length]"), [
    null,
    0,
    2,
  ]);
}

test("names cross every backend unchanged", async () => {
  assert.deepEqual(
    [...summary.inputs, ...summary.outputs].map(({ name }) => name),
    NAMES,
  );
  const feeds = { [NAMES[0]]: row(2, 4), [NAMES[1]]: row(1, 1) };
  for (const backend of BACKENDS) {
    const outputs = { [NAMES[2]]: row(-3, -5), [NAMES[3]]: row(1, 2) };
    assert.deepEqual(await runOn(folder, backend, [feeds]), [{ outputs }], backend);
  }
  assert.equal(globalThis.injected, undefined);
});

test("no generated file holds a name as it was written", () => {
  const files = [folder, sources].flatMap((root) => fs.readdirSync(root, { recursive: true, withFileTypes: true }));
  for (const file of files.filter((entry) => entry.isFile() && /\.(js|ts|cpp|wgsl|glsl)$/.test(entry.name))) {
    const contents = fs.readFileSync(join(file.parentPath, file.name), "utf8");
    assert.doesNotMatch(contents, /<\/script|\*\/ globalThis|\n#error 名前|\u2028/, file.name);
  }
});

test("index.d.ts gives TypeScript the model's own names and types", async () => {
  const [a, b, y] = NAMES.map((name) => JSON.stringify(name));
  fs.writeFileSync(
    join(cwd, "use.mts"),
    `import { load } from "./bundle/index.js";
    const model = await load();
    const input = { data: new Float32Array(2), shape: [1, 2] };
    export const data: Float32Array = (await model.run({ [${a}]: input, ${b}: input }))[${y}].data;
    // @ts-expect-error: an input is missing.
    await model.run({ ${b}: input });`,
  );
  assert.deepEqual(await typeCheck("use.mts", cwd), {
    status: 0,
    stdout: "",
    stderr: "",
  });
});

test("names cannot drive the terminal or break JUnit's XML", async () => {
  const junit = join(cwd, "check.xml");
  const data = dataFolder({ inputs: [row(2, 4), row(1, 1)], outputs: [row(0, 0), row(0, 0)] });
  for (const words of [
    ["inspect", folder, "--steps"],
    ["check", folder, "--data", data, "--junit", junit],
  ]) {
    const { stdout } = await webkiln([...words, "--backend", "js"]);
    assert.ok(stdout.includes("名前") && !stdout.includes("\x1b"));
  }
  const script = "import sys, xml.etree.ElementTree as x; print(x.parse(sys.argv[1]).find('.//failure').text)";
  assert.match((await execute("python", ["-c", script, junit])).stdout, /<\/script><script>/);
});

test("inspect --html is one page with both graphs, the kernels and the memory chart", async () => {
  const page = join(newFolder(), "report.html");
  const { operatorCounts } = await webkilnJson(["inspect", model, "--html", page, "--backend", "js"]);
  assert.deepEqual(operatorCounts, { Add: 1, Mul: 1, Neg: 1, Softmax: 1 });
  const tab = await open(pathToFileURL(page).href);
  await assertShowsNames(tab);
  const count = (selector) => tab.evaluate(`document.querySelectorAll("${selector}").length`);
  assert.equal(await count(".graph"), 2);
  assert.equal(await count(".chart rect"), summary.backends.find(({ name }) => name === "js").stepCount);
  assert.match(await tab.evaluate("document.querySelector('pre').textContent"), /for \(/);
  assert.equal(await tab.evaluate("performance.getEntriesByType('resource').length"), 0);
});

test("the page shows each step's own kernel, among more than ten", async () => {
  const operators = "Sin Cos Exp Log Tanh Sqrt Abs Neg Floor Ceil Erf Sigmoid".split(" ");
  const outputs = operators.map((name) => `float[2] y${name}`);
  const nodes = operators.map((name) => `[${name}Node] y${name} = ${name}(x)`);
  const many = writeModel(`g (float[2] x) => (${outputs}) { ${nodes.join(" ")} }`);
  const page = join(newFolder(), "report.html");
  const { backends } = await webkilnJson(["inspect", many, "--html", page, "--backend", "webgpu,js"]);
  const tab = await open(pathToFileURL(page).href);
  const click = (selector, index) => tab.$$eval(selector, (all, at) => all[at].click(), index);
  for (const [position, { name, steps }] of backends.entries()) {
    assert.equal(new Set(steps.map(({ kernel }) => kernel)).size, operators.length);
    await click("nav button", position);
    for (const [index, step] of steps.entries()) {
      await click(".lopsided .row", index);
      // A source file heads each kernel with the nodes that it came from.
      const upToMark = await tab.$eval(".lopsided pre", (viewer) =>
        viewer.firstChild.textContent.match(/(?<=\/\/ From )\w+/g).at(-1),
      );
      assert.equal(upToMark, step.nodes[0].name, `${name} step ${index}`);
    }
  }
});

test("serve leads to the bundles and pages in subfolders, at any depth", async (context) => {
  const site = newFolder();
  const deep = "a/b/c/d/#1 <img src=x>";
  fs.cpSync(folder, join(site, deep), { recursive: true });
  fs.cpSync(folder, join(site, ".hidden"), { recursive: true });
  const { url } = await startServer(context, site);
  const tab = await open(url);
  await tab.waitForSelector("h1");
  assert.equal(await tab.$eval("h1", (title) => title.textContent), deep);

  fs.writeFileSync(join(site, "demo.html"), "mine");
  await tab.goto(url);
  const links = await tab.$$eval("a", (all) => all.map(({ textContent, href }) => ({ textContent, href })));
  assert.deepEqual(
    links.map(({ textContent }) => textContent),
    [`${deep}/`, "demo.html"],
  );
  for (const { href } of links) assert.equal((await fetch(href)).status, 200);
});

test("serve's page is isolated, and times each backend", async (context) => {
  const tab = await open((await startServer(context, folder)).url);
  await tab.waitForSelector("[data-done]", { timeout: 0 });
  assert.equal(await tab.evaluate("crossOriginIsolated"), true);
  const table = await tab.evaluate("document.getElementById('backends').innerText");
  for (const backend of BACKENDS) assert.match(table, new RegExp(`${backend}\\s+works.*\\d ms\\s+[\\d.]+ ms`));
  await assertShowsNames(tab);

  await tab
    .browserContext()
    .overridePermissions(new URL(tab.url()).origin, ["clipboard-read", "clipboard-sanitized-write"]);
  await tab.click("button::-p-text(Copy)");
  const copied = await tab.evaluate("navigator.clipboard.readText()");
  assert.match(copied, /^Browser: .*Chrome.*\nSIMD: relaxed\nThreads: \d+\nWebGPU: .*\(software\)$/m);
  for (const backend of BACKENDS.filter((name) => name !== "wasm"))
    assert.match(copied, new RegExp(`^${backend}: works .*agrees with wasm; load [\\d.]+ ms, a run [\\d.]+ ms$`, "m"));
});

test("serve's page says which backend gives other values", async (context) => {
  const tab = await chromium.newPage();
  // As a faulty driver might.
  await tab.evaluateOnNewDocument(() => {
    WebGL2RenderingContext.prototype.drawArrays = () => {};
  });
  await tab.goto((await startServer(context, folder)).url);
  await tab.waitForSelector("[data-done]", { timeout: 0 });
  const summary = await tab.$eval("#summary", ({ textContent }) => textContent);
  assert.match(summary, /^webgl: works .*differs from wasm in .*by 1\.0e\+0 of its largest value/m);
  assert.match(summary, /^js: works agrees with wasm/m);
});

test("serve gives the folder's own page and files, and nothing else", async (context) => {
  const site = join(newFolder(), "site");
  fs.mkdirSync(join(site, "a b"), { recursive: true });
  const secret = join(dirname(site), "site-secret.txt");
  for (const path of [secret, join(site, ".env")]) fs.writeFileSync(path, "secret");
  fs.symlinkSync(secret, join(site, "link.txt"));
  fs.writeFileSync(join(site, "index.html"), "mine");
  fs.writeFileSync(join(site, "a b/kernels.wasm"), "module");
  const { port, request } = await startServer(context, site);

  const outside = ["/../site-secret.txt", "/%2e%2e%2fsite-secret.txt", "/a%20b/../../site-secret.txt", `/${secret}`];
  for (const path of [...outside, "/link.txt", "/.env", "/%00", "/%zz", "/a%20b/"]) {
    assert.ok([400, 404].includes((await request(path)).status), path);
  }
  assert.equal((await request("/", { host: "example.test" })).status, 403);
  assert.equal((await request("/?query")).body, "mine");
  const { headers, body } = await request("/a%20b/kernels.wasm");
  assert.deepEqual([headers["content-type"], body], ["application/wasm", "module"]);
  await assertFails(["serve", site, "--port", String(port)], 2, /in use/);
});
