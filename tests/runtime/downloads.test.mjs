// Downloads in Chromium: what is fetched, progress, the cache, and each way in which a file can go wrong.

import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { launchChromium } from "./support/browsers.mjs";
import { compileDense, denseOutput, scratch } from "./support/models.mjs";
import { Site } from "./support/site.mjs";

const newVisitor = await launchChromium();
const isWeights = (path) => path.endsWith(".bin");
// Its weights are more than one chunk.
const COLUMNS = 320;
const [weightsName] = readdirSync(compileDense("model", { columns: COLUMNS })).filter(isWeights);
const expected = denseOutput(1, 0, COLUMNS);

async function runModel({ folder = "model", stayUntilStored = 0, ...options } = {}) {
  const { load } = await import(`/${folder}/index.js`);
  const progress = [];
  const model = await load({ ...options, onProgress: (event) => progress.push(event) });
  while (stayUntilStored && (await (await caches.open("webkiln")).keys()).length < stayUntilStored) {
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  return { backend: model.backend, progress, y: [...(await model.run(denseInput(1))).y.data] };
}

async function visit(t) {
  const [site, visitor] = await Promise.all([Site.start(t, scratch), newVisitor(t)]);
  return { site, visitor, run: (scenario, argument) => site.run(visitor, scenario, argument) };
}

test("weights come in several files with rising progress, and a second visit fetches none", async (t) => {
  const columns = 26 * 1024;
  const folder = compileDense("large", { columns });
  const sizes = readdirSync(folder)
    .filter(isWeights)
    .map((name) => statSync(join(folder, name)).size);
  assert.ok(sizes.length > 1 && Math.max(...sizes) < 25 * 2 ** 20);
  const { site, run } = await visit(t);
  const y = denseOutput(1, 0, columns);
  for (const [backend, fetchesWeights] of [
    ["wasm", true],
    ["js", false],
    ["wasm", false],
  ]) {
    site.requests = [];
    const { value, error } = await run(runModel, { folder: "large", backend, stayUntilStored: sizes.length });
    assert.deepEqual(value?.y, y, error);
    const { loaded, total } = value.progress.at(-1);
    assert.ok(loaded === total && total >= columns * 1024);
    assert.ok(
      value.progress.every(
        (event, at) => event.total === total && event.loaded >= (value.progress[at - 1]?.loaded ?? 0),
      ),
    );
    assert.equal(site.requests.some(isWeights), fetchesWeights);
  }
});

test("only the chosen backend's files are fetched, each once, and none waits for another", async (t) => {
  const { site, run } = await visit(t);
  const held = [];
  let wanted;
  // Nothing is answered until the descriptor, the weights and any wasm module have all been asked for.
  site.interfere = (path, contents, response) => {
    if (path.endsWith("/index.js")) return false;
    held.push(() => response.writeHead(200, { "Content-Type": "text/javascript" }).end(contents));
    if (held.length === wanted) for (const answer of held.splice(0)) answer();
    return true;
  };
  const fetched = {};
  for (const backend of ["js", "wasm"]) {
    wanted = backend === "js" ? 2 : 3;
    site.requests = [];
    // On wasm, this also shows that the wrong media type does no harm.
    assert.deepEqual((await run(runModel, { backend, cache: false })).value.y, expected);
    fetched[backend] = site.requests;
    assert.equal(site.requests.length, 1 + wanted);
  }
  assert.deepEqual(fetched.js.filter((path) => fetched.wasm.includes(path)).sort(), [
    "/model/index.js",
    `/model/${weightsName}`,
  ]);
});

test("weights that all arrive before there is a place for them are kept, and fetched once", async (t) => {
  const columns = 2048;
  compileDense("early", { columns });
  const { site, run } = await visit(t);
  const received = Promise.withResolvers();
  site.interfere = (path, contents, response) => {
    if (path.endsWith("/package.json")) received.resolve();
    return path.endsWith(".json") && received.promise.then(() => response.end(contents));
  };
  const { value, error } = await run(async () => {
    const { load } = await import("/early/index.js");
    const onProgress = ({ loaded, total }) => loaded === total && fetch("/early/package.json");
    return [...(await (await load({ backend: "js", onProgress })).run(denseInput(1))).y.data];
  });
  assert.deepEqual(value, denseOutput(1, 0, columns), error);
  assert.equal(site.requests.filter(isWeights).length, 1);
});

const FAULTS = {
  truncated: [/truncated.* 1000 of \d+ bytes/, (contents, response) => response.end(contents.subarray(0, 1000))],
  corrupt: [
    /corrupt.* hash/,
    (contents, response) => response.end(Uint8Array.from(contents).with(5000, contents[5000] ^ 1)),
  ],
  stale: [/stale.* longer/, (contents, response) => response.end(Buffer.concat([contents, contents]))],
  "an HTML page": [/HTML page/, (_, response) => response.end("\n<!DOCTYPE html><title>Home</title>")],
  missing: [/HTTP 404/, (_, response) => response.writeHead(404).end()],
  "always unavailable": [/HTTP 503/, (_, response) => response.writeHead(503).end()],
};

for (const [name, [message, misbehave]] of Object.entries(FAULTS)) {
  test(`weights that are ${name} are named in the error, and are not cached`, async (t) => {
    const { site, run } = await visit(t);
    site.interfere = (path, contents, response) => isWeights(path) && misbehave(contents, response);
    const { error, unhandled } = await run(runModel);
    assert.match(error, message);
    assert.ok(error.includes(weightsName), error);
    assert.deepEqual(unhandled, []);
    assert.deepEqual((await run(async () => (await (await caches.open("webkiln")).keys()).length)).value, 0);
  });
}

test("a passing failure of any file is retried", async (t) => {
  const { site, run } = await visit(t);
  site.interfere = (path, contents, response) => {
    const attempt = site.requests.filter((earlier) => earlier === path).length;
    if (path.endsWith("/index.js") || attempt > 2) return false;
    if (attempt === 1) return response.writeHead(503).end();
    response.writeHead(200, { "Content-Length": contents.length });
    response.write(contents.subarray(0, 100), () => response.destroy());
    return true;
  };
  const { value, error } = await run(runModel, { backend: "wasm" });
  assert.deepEqual(value?.y, expected, error);
});

test("baseUrl may name a folder with any characters, and have a query", async (t) => {
  const { site, run } = await visit(t);
  const folders = {
    "/c# 100%/": "/c%23%20100%25/",
    "/why?/#1": "/why%3F/%231/",
    "/c%23/": "/c%23/",
    "/signed/?key=a#b": "/signed/?key=a%23b",
  };
  for (const [baseUrl, address] of Object.entries(folders)) {
    const { value, error } = await run(async (baseUrl) => {
      const { load } = await import("/model/index.js");
      const asked = new Set();
      const { fetch } = globalThis;
      globalThis.fetch = (url) => {
        const [, folder, name, query] = /^http:..[^/]+(.*\/)([^/?]+)(.*)$/.exec(url);
        asked.add(folder + query);
        return fetch(`/model/${name}`);
      };
      const model = await load({ baseUrl, cache: false }).finally(() => Object.assign(globalThis, { fetch }));
      return [[...asked], [...(await model.run(denseInput(1))).y.data]];
    }, baseUrl);
    assert.deepEqual(value, [[address], expected], error);
  }
  assert.ok(site.requests.some(isWeights));
});

test("a damaged wasm file is named, and without a demand js takes over", async (t) => {
  const { site, run } = await visit(t);
  site.interfere = (path, contents, response) => path.endsWith(".wasm") && response.end(contents.subarray(1));
  assert.match((await run(runModel, { backend: "wasm" })).error, /cannot load \S+\.wasm .*truncated/);
  const { value, warnings } = await run(runModel, { threads: 1 });
  assert.deepEqual([value.backend, value.y], ["js", expected]);
  assert.match(warnings.join(), /not using wasm: cannot load/);
});

for (const worker of [false, true]) {
  test(`an abort stops the download${worker ? " in a worker" : ""}`, async (t) => {
    const { site, run } = await visit(t);
    site.interfere = (path, contents, response) => {
      if (isWeights(path)) response.write(contents.subarray(0, 4096));
      return isWeights(path);
    };
    const { error, unhandled } = await run(async (worker) => {
      const { load } = await import("/model/index.js");
      const controller = new AbortController();
      await load({ worker, signal: controller.signal, onProgress: ({ loaded }) => loaded && controller.abort() });
    }, worker);
    assert.match(error, /^AbortError/);
    assert.deepEqual([unhandled, site.requests.filter(isWeights).length], [[], 1]);
  });
}

const STORES = {
  full: () => {
    Cache.prototype.put = () => Promise.reject(new DOMException("full", "QuotaExceededError"));
  },
  forbidden: () => {
    Object.defineProperty(globalThis, "caches", {
      get() {
        throw new DOMException("denied", "SecurityError");
      },
    });
  },
  stalled: () => {
    CacheStorage.prototype.match = async () => new Response(new ReadableStream());
  },
  damaged: () => {
    CacheStorage.prototype.match = async () => new Response(new Uint8Array(256 * 1024));
  },
};

for (const [name, sabotage] of Object.entries(STORES)) {
  test(`a ${name} store does no harm`, async (t) => {
    const { visitor, run } = await visit(t);
    await visitor.context.addInitScript(sabotage);
    const { value, error, unhandled } = await run(runModel);
    assert.deepEqual([value?.y, unhandled], [expected, []], error);
  });
}
