// The scripts, copied into a project whose program builds in a moment.

import assert from "node:assert/strict";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { execute, newFolder, ROOT } from "../support/program.mjs";

const scratch = join(newFolder(), "with a space");

const run = (program, words, options) => execute(program, words, { cwd: scratch, ...options });

function project(name, files) {
  const root = join(scratch, name);
  cpSync(join(ROOT, "scripts"), join(root, "scripts"), { recursive: true });
  cpSync(join(ROOT, "environment.yml"), join(root, "environment.yml"));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return root;
}

const printing = (word) => `#include <stdio.h>\nint main(int, char** v) { printf("${word} %s", v[1]); return 7; }`;
const TINY = {
  "CMakeLists.txt": [
    "cmake_minimum_required(VERSION 3.25)",
    "project(p CXX)",
    "add_executable(webkiln passes/main.cpp)",
    "target_compile_options(webkiln PRIVATE -std=c++20)",
    "install(TARGETS webkiln)",
  ].join("\n"),
  "cmake/standard_headers.h": "#include <stdio.h>",
  "passes/main.cpp": printing("old"),
};

test("a first compile installs one environment, which has no Python, linter or test tool", async () => {
  const root = project("newcomer", TINY);
  const toolchain = dirname(dirname(process.execPath));
  const [cache, bin] = [join(root, "cache"), join(root, "bin")];
  mkdirSync(bin);
  // It lends the environment that these tests run in, which is made from the same file.
  const lend = `#!/bin/sh\necho "$4" >>"${root}/asked"\nmkdir -p "$6" && ln -s "${toolchain}/bin" "$6/bin"\n`;
  writeFileSync(join(bin, "micromamba"), lend, { mode: 0o755 });
  const env = { PATH: `${bin}:/usr/bin:/bin`, WEBKILN_CACHE: cache };
  const { stdout, stderr } = await run(join(root, "scripts/webkiln"), ["compile"], { env });
  assert.equal(stdout, "old compile", stderr);
  assert.equal(readFileSync(join(root, "asked"), "utf8"), `${root}/environment.yml\n`);
  assert.deepEqual(readdirSync(cache).sort(), ["ccache", "environments"]);
  const installed = readdirSync(join(toolchain, "conda-meta")).join(" ");
  assert.match(installed, /libonnx/);
  assert.doesNotMatch(installed, /python|emscripten|catch2|clang-(tools|format)|ruff|mypy|shellcheck|actionlint/);
});

test("scripts/webkiln builds once, again when a source changes, and installs", async () => {
  const root = project("builds", TINY);
  const script = join(root, "scripts/webkiln");
  const both = await Promise.all([run(script, ["a b"]), run(script, ["a b"])]);
  for (const { status, stdout, stderr } of both) assert.deepEqual([status, stdout], [7, "old a b"], stderr);
  assert.equal(both.filter(({ stderr }) => stderr.includes("building")).length, 1);

  symlinkSync(script, join(scratch, "link"));
  assert.deepEqual(await run("./link", ["c"]), { status: 7, stdout: "old c", stderr: "" });

  writeFileSync(join(root, "passes/main.cpp"), "not C++");
  for (let attempt = 0; attempt < 2; attempt++) {
    const { status, stdout } = await run(script, ["d"]);
    assert.deepEqual([status, stdout], [4, ""]);
  }
  writeFileSync(join(root, "passes/main.cpp"), printing("new"));
  assert.equal((await run(script, ["e"])).stdout, "new e");

  assert.equal((await run(join(root, "scripts/install"), ["prefix"])).status, 0);
  rmSync(root, { recursive: true });
  assert.deepEqual(await run("prefix/bin/webkiln", ["f g"]), { status: 7, stdout: "new f g", stderr: "" });
});

test("with neither a conda client nor Python, it says in one line what to install", async () => {
  const root = project("bare", {});
  const bin = join(root, "bin");
  mkdirSync(bin);
  const tools = await run("bash", ["-c", "type -P bash cksum dirname flock mkdir perl rm"]);
  for (const path of tools.stdout.trim().split("\n")) symlinkSync(path, join(bin, path.split("/").at(-1)));
  const { status, stderr } = await run(join(root, "scripts/webkiln"), [], { env: { PATH: bin, HOME: root } });
  assert.equal(status, 4);
  assert.match(stderr, /install micromamba, mamba or conda.*\n$/);
});

test("the lint names a wrong-way include, a leak of protobuf and a way to the disk", async () => {
  const root = project("layers", {
    "CMakeLists.txt": [
      "webkiln_layer(low low)",
      "webkiln_layer(middle middle webkiln_low ONNX::onnx)",
      "webkiln_layer(high high webkiln_middle)",
      "webkiln_layer(host host)",
    ].join("\n"),
    "low/a.h": '#include "middle/b.h"',
    "middle/b.h": '#include <onnx/onnx_pb.h>\n#include "low/a.h"',
    "high/c.cpp": '#include "low/a.h"\n#include <onnx/onnx_pb.h>\n#include <fstream>',
    "host/d.cpp": "#include <fstream>",
  });
  assert.deepEqual(await run("python3", ["scripts/lib/check_layers.py"], { cwd: root }), {
    status: 1,
    stdout: "",
    stderr:
      "low/a.h:1: low may not include middle/b.h\nhigh/c.cpp:2: high may not include onnx/onnx_pb.h\nhigh/c.cpp:3: high may not include fstream\n",
  });
});

test("the lint names each import of TypeScript or JavaScript that runs up a layer", async () => {
  const wrong = {
    "runtime/src/shared.ts": "./core/open.ts",
    "runtime/src/wasm/up.ts": "../pool/index.ts",
    "runtime/src/new-part/up.ts": "../core/open.ts",
    "runtime/src/pool/up.ts": "../thread/index.ts",
    "runtime/src/core/up.ts": "../remote/index.ts",
    "runtime/src/worker/up.ts": "../../commands/main.ts",
    "runtime/commands/pages/up.ts": "../../../bench/protocol.ts",
    "bench/page/up.ts": "../../tests/support/tensors.mjs",
    "tests/support/up.mjs": "../cli/fixtures.mjs",
  };
  const right = {
    "runtime/src/other.ts": "./api.ts",
    "runtime/src/wasm/down.ts": "../device.ts",
    "runtime/src/pool/down.ts": "../wasm/heap.ts",
    "runtime/src/worker/down.ts": "../core/model.ts",
    "runtime/commands/down.ts": "../src/api.ts",
    "bench/down.ts": "../runtime/commands/browsers.ts",
    "tests/support/down.mjs": "../../runtime/src/dtypes.ts",
    "tests/real/down.mjs": "../../bench/protocol.ts",
  };
  const sources = Object.entries({ ...wrong, ...right }).map(([file, target]) => [
    file,
    `import ${file.endsWith(".ts") ? "type " : ""}{ A } from "${target}";`,
  ]);
  const root = project("imports", { ...Object.fromEntries(sources), ".gitignore": "scripts" });
  cpSync(join(ROOT, "biome.json"), join(root, "biome.json"));
  const words = ["lint", "--only=style/noRestrictedImports", "--reporter=github"];
  const { status, stdout, stderr } = await run(join(ROOT, "node_modules/.bin/biome"), words, { cwd: root });
  const named = Array.from(stdout.matchAll(/^::error .*?file=([^,]+)/gm), ([, file]) => file.replace(`${root}/`, ""));
  assert.deepEqual([status, named.sort()], [1, Object.keys(wrong).sort()], stderr);
});

test("the closing count misses no failure", async () => {
  const root = project("reports", {
    "mixed/node.xml": "<testsuites><testcase/><testcase><failure/></testcase></testsuites>",
    "mixed/catch.xml": '<Run><OverallResult success="true"/><OverallResult success="false"/></Run>',
    "mixed/crashed.xml": "<Run>",
    "good/node.xml": "<testsuites><testcase/></testsuites>",
  });
  async function count(folder, commandStatus) {
    const { status, stdout } = await run("python3", ["scripts/lib/count_results.py", folder, commandStatus], {
      cwd: root,
    });
    return [status, stdout];
  }
  assert.deepEqual(await count("mixed", "1"), [1, "2 passed, 3 failed\n"]);
  assert.deepEqual(await count("good", "0"), [0, "1 passed, 0 failed\n"]);
  assert.deepEqual(await count("good", "1"), [1, "1 passed, 1 failed\n"]);
});
