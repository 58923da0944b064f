// How the program starts Chromium, and what it makes of one that fails.

import assert from "node:assert/strict";
import { chmodSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { findChromium } from "../../runtime/commands/host/find-chromium.ts";
import { closeBrowser, runOn } from "../support/backends.mjs";
import { compile, newFile, newFolder, webkiln, webkilnJson } from "../support/program.mjs";
import { tensor } from "../support/tensors.mjs";
import { assertFails } from "./fixtures.mjs";

after(closeBrowser);

const { folder } = await compile("g (float[2] x) => (float[2] y) { y = Neg(x) }");
const BENCH = ["bench", folder, "--browser", "--runs", "1"];

function script(lines) {
  const path = newFile("chromium", `#!/bin/sh\n${lines}\n`);
  chmodSync(path, 0o755);
  return path;
}

test("the browser and its flags come from the environment, and it leaves no profile behind", async () => {
  const [log, temporary] = [newFile("flags", ""), newFolder()];
  const env = {
    ...process.env,
    TMPDIR: temporary,
    REAL_CHROMIUM: findChromium(),
    LOG: log,
    WEBKILN_CHROMIUM: script('printf "%s\\n" "$@" >"$LOG"\nexec "$REAL_CHROMIUM" "$@"'),
    WEBKILN_CHROMIUM_FLAGS: "--lang=fr  --js-flags=--expose-gc",
  };
  await webkilnJson(BENCH, { env });
  const flags = readFileSync(log, "utf8").split("\n");
  for (const flag of ["--lang=fr", "--js-flags=--expose-gc", "--remote-debugging-pipe"])
    assert.ok(flags.includes(flag));
  assert.equal(flags.includes("--no-sandbox"), process.getuid() === 0);
  assert.deepEqual(readdirSync(temporary), []);
});

test("Ctrl-C leaves no profile behind", async () => {
  const temporary = newFolder();
  // It comes when the browser asks for its first page.
  const interrupt = `const { prototype } = require("node:http").ServerResponse;
    prototype.end = () => process.kill(process.ppid, "SIGINT");`;
  const env = { ...process.env, TMPDIR: temporary, NODE_OPTIONS: `--require ${newFile("stop.cjs", interrupt)}` };
  const { status } = await webkiln(BENCH, { env });
  assert.deepEqual([status, readdirSync(temporary).filter((name) => name.startsWith("webkiln"))], ["SIGINT", []]);
});

test("a profile that Windows holds open costs a warning, and not the result", async () => {
  const busy = `const fs = require("node:fs");
    const { rmSync } = fs;
    fs.rmSync = (path, options) => {
      if (options?.recursive) throw Object.assign(new Error("resource busy or locked"), { code: "EBUSY" });
      rmSync(path);
    };`;
  const env = { ...process.env, TMPDIR: newFolder(), NODE_OPTIONS: `--require ${newFile("busy.cjs", busy)}` };
  const { status, stdout, stderr } = await webkiln([...BENCH, "--json"], { env });
  assert.deepEqual([status, JSON.parse(stdout).results[0].runs], [0, 1]);
  assert.match(stderr, /warning: cannot remove .*: Resource busy/);
});

test("a browser that cannot start is a failed tool, and is quoted", async () => {
  const env = { ...process.env, WEBKILN_CHROMIUM: script("echo 'libnss3.so: cannot open' >&2\nexit 127") };
  await assertFails(BENCH, 4, /Chromium did not start[\s\S]*libnss3\.so: cannot open/, { env });
});

test("a page that crashes fails its task, and the next task gets another", async () => {
  const greedy = newFolder();
  writeFileSync(join(greedy, "index.js"), "for (const kept = []; ; ) kept.push(new Array(1e6).fill(0.5));");
  process.env.WEBKILN_CHROMIUM_FLAGS += " --js-flags=--max-old-space-size=64";
  assert.match((await runOn(greedy, "js", [{}], { browser: true }))[0].error, /the page crashed/);
  const [x, y] = [1, -1].map((sign) => tensor("float32", [2], [sign, 2 * sign]));
  assert.deepEqual(await runOn(folder, "js", [{ x }], { browser: true }), [{ outputs: { y } }]);
});
