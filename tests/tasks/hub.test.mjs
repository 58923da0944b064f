// hf: sources, against a Hub on this machine.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { listen } from "../../runtime/commands/host/server.ts";
import { floats, scaleAsText, scaleWithExternalData } from "../package/support/models.mjs";
import { newFolder, webkiln, webkilnJson } from "../support/program.mjs";

const [COMMIT, OLDER] = ["c", "0"].map((digit) => digit.repeat(40));
const FILES = {
  "config.json": "{}",
  "onnx/model.onnx": scaleWithExternalData("weights ü#.data"),
  "onnx/weights ü#.data": Buffer.concat([floats(2, 3), Buffer.alloc(2e6)]),
  "onnx/model_q4.onnx": scaleAsText([4, 5], "other"),
};
const digest = (kind, ...parts) => parts.reduce((hash, part) => hash.update(part), createHash(kind)).digest("hex");

/** Large files come from another origin, as on the Hub. The listing comes a file at a time. */
async function startHub(t, files = FILES) {
  const hub = { fetched: [], tokens: new Set(), home: newFolder(), spoil: (bytes) => bytes };
  const storage = await listen(0, (path, { headers }, response) => {
    hub.storageToken = headers.authorization;
    response.end(hub.spoil(files[path.slice(1)]));
  });
  const listing = Object.entries(files).map(([path, contents]) => {
    const size = Buffer.byteLength(contents);
    const lfs = path.endsWith(".data") ? { oid: digest("sha256", contents) } : undefined;
    return { type: "file", path, size, oid: digest("sha1", `blob ${size}\0`, contents), lfs };
  });
  const server = await listen(0, (path, { url, headers }, response) => {
    hub.tokens.add(headers.authorization);
    const refuse = (status, code) => response.writeHead(status, { "X-Error-Code": code }).end();
    const [, repository, action, revision, file] = /^(?:\/api\/models)?\/([^/]+\/[^/]+)\/(\w+)\/([^/]+)\/?(.*)$/.exec(
      path,
    );
    if (repository === "kiln/gated" && !headers.authorization) return refuse(401, "GatedRepo");
    if (!repository.startsWith("kiln/")) return refuse(401, "RepoNotFound");
    if (action === "revision") {
      const sha = { main: COMMIT, v1: OLDER }[revision];
      return sha ? response.end(JSON.stringify({ sha })) : refuse(404, "RevisionNotFound");
    }
    if (action === "tree") {
      const page = Number(new URL(url, server.origin).searchParams.get("cursor"));
      const link =
        page + 1 < listing.length ? `<${storage.origin}${path}?recursive=true&cursor=${page + 1}>; rel="next"` : "";
      return response
        .writeHead(200, { link })
        .end(JSON.stringify([{ type: "directory", path: "onnx" }, listing[page]]));
    }
    hub.fetched.push(file);
    if (file.endsWith(".data"))
      return response.writeHead(302, { location: `${storage.origin}/${encodeURIComponent(file)}` }).end();
    response.end(files[file]);
  });
  hub.close = () => [server, storage].map((it) => it.close());
  t.after(hub.close);
  const own = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("HF_")));
  hub.compile = async (source, words = [], variables = {}) => {
    const folder = newFolder();
    const env = { ...own, HF_HOME: hub.home, HF_ENDPOINT: `${server.origin}/`, ...variables };
    const ended = await webkiln(["compile", source, "-o", folder, "--backend", "js", "--json", ...words], { env });
    return { ...ended, ...JSON.parse(ended.stdout), folder };
  };
  return hub;
}

test("only the files that are needed are fetched, once, into the Hub's layout", async (t) => {
  const hub = await startHub(t);
  const { source, folder, stderr } = await hub.compile("hf:kiln/scale");
  assert.equal(source, `hf:kiln/scale@${COMMIT}`, stderr);
  assert.equal((await webkilnJson(["inspect", folder])).source, source);
  assert.match(stderr, /downloading onnx\/weights ü#.data: 100% of 2.0 MB/);
  assert.deepEqual(hub.fetched, Object.keys(FILES).slice(0, 3));
  const { y } = await (await (await import(join(folder, "index.js"))).load()).run({ x: Float32Array.of(1, 10) });
  assert.deepEqual([...y.data], [2, 30]);
  const cached = (path) => readFileSync(join(hub.home, "hub/models--kiln--scale", path), "utf8");
  assert.deepEqual([cached("refs/main"), cached(`snapshots/${COMMIT}/config.json`)], [COMMIT, "{}"]);

  assert.equal((await hub.compile("hf:kiln/scale@v1")).source, `hf:kiln/scale@${OLDER}`);
  assert.equal((await hub.compile(`hf:kiln/scale@${COMMIT}`, ["--variant", "q4"])).inputs[0].name, "other");
  assert.deepEqual(hub.fetched, Object.keys(FILES));
});

test("the cache serves offline, and when the Hub is down", async (t) => {
  const hub = await startHub(t);
  const offline = { HF_HUB_OFFLINE: "1" };
  assert.match((await hub.compile("hf:kiln/scale", [], offline)).error.message, /not in the cache, and HF_HUB_OFFLINE/);
  assert.equal(hub.tokens.size, 0);
  await hub.compile("hf:kiln/scale", ["--variant", "q4"]);
  assert.equal((await hub.compile("hf:kiln/scale", ["--variant", "q4"], offline)).stderr, "");
  assert.match(
    (await hub.compile("hf:kiln/scale", [], offline)).error.message,
    /onnx\/model.onnx of hf:kiln\/scale is not in the cache/,
  );
  hub.close();
  const { status, stderr } = await hub.compile("hf:kiln/scale", ["--variant", "q4"]);
  assert.equal(status, 0);
  assert.match(stderr, /warning: cannot reach http.*from the cache/);
  const { error } = await hub.compile("hf:kiln/other");
  assert.deepEqual([error.exitCode, /^cannot reach http/.test(error.message)], [4, true]);
});

test("the token goes to the Hub alone", async (t) => {
  const hub = await startHub(t);
  assert.match((await hub.compile("hf:kiln/gated")).error.message, /is gated.*set HF_TOKEN/s);
  writeFileSync(join(hub.home, "token"), "saved\n");
  assert.equal((await hub.compile("hf:kiln/gated")).status, 0);
  assert.equal((await hub.compile("hf:kiln/gated", [], { HF_TOKEN: "given" })).status, 0);
  assert.deepEqual([...hub.tokens], [undefined, "Bearer saved", "Bearer given"]);
  assert.equal(hub.storageToken, undefined);
  assert.doesNotMatch((await hub.compile("hf:kiln/gated", [], { HF_TOKEN: "sec\nret" })).stderr, /sec/);
});

test("each mistake has its own message", async (t) => {
  const hub = await startHub(t, { "config.json": "{}", "model.safetensors": "" });
  for (const [source, pattern] of [
    ["hf:nobody/scale", /there is no repository hf:nobody\/scale/],
    ["hf:kiln/scale@v9", /has no branch, tag or commit "v9"/],
    ["hf:kiln/scale@../up", /names no repository/],
    ["hf:scale", /write hf:OWNER\/NAME/],
    ["hf:kiln/scale", /optimum-cli export onnx --model kiln\/scale scale-onnx/],
  ]) {
    const { error, stderr } = await hub.compile(source);
    assert.match(error.message, pattern);
    assert.deepEqual([error.exitCode, stderr], [2, `error: ${error.message}\n`]);
  }
});

test("a file whose name is no safe path is passed over", async (t) => {
  const hub = await startHub(t, { "../outside.json": "{}", "runs/10:30.json": "{}", ...FILES });
  assert.equal((await hub.compile("hf:kiln/scale")).status, 0);
  assert.deepEqual(hub.fetched, Object.keys(FILES).slice(0, 3));
});

test("a damaged download is not kept", async (t) => {
  const hub = await startHub(t);
  hub.spoil = (bytes) => bytes.subarray(1);
  assert.match((await hub.compile("hf:kiln/scale")).error.message, /arrived damaged/);
  assert.equal(readdirSync(join(hub.home, "hub/models--kiln--scale/blobs")).length, 2);
  hub.spoil = (bytes) => bytes;
  assert.equal((await hub.compile("hf:kiln/scale")).status, 0);
});
