// The GitHub action, started as a runner starts it.

import assert from "node:assert/strict";
import { copyFileSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { listen, refuse, send } from "../../runtime/commands/host/server.ts";
import { TARBALL } from "../support/package.mjs";
import { execute, newFile, newFolder, PROGRAM, ROOT } from "../support/program.mjs";

const MAIN = /^ {2}main: (.*)$/m.exec(readFileSync(join(ROOT, "action.yml"), "utf8"))[1];
const DIGITS = join(ROOT, "examples/digits");
const ABSENT = { WEBKILN: join(ROOT, "absent") };

async function runAction(inputs, variables = {}, { workspace = newFolder(), action = ROOT } = {}) {
  const all = {
    model: join(DIGITS, "digits.onnx"),
    output: "the site/é",
    options: "--backend js\n--name digits\n",
    ...inputs,
  };
  const env = {
    ...process.env,
    WEBKILN: "",
    GITHUB_ACTION_REPOSITORY: "",
    RUNNER_TEMP: newFolder(),
    GITHUB_OUTPUT: newFile("output", ""),
    GITHUB_STEP_SUMMARY: newFile("summary", ""),
    npm_config_prefer_offline: "true",
    ...Object.fromEntries(Object.entries(all).map(([name, value]) => [`INPUT_${name.toUpperCase()}`, value])),
    ...variables,
  };
  const { status, stderr } = await execute(process.execPath, [join(action, MAIN)], { cwd: workspace, env });
  const junit = readFileSync(env.GITHUB_OUTPUT, "utf8").match(/^junit=(.*)$/m)?.[1];
  const manifest = join(workspace, all.output, "package.json");
  return {
    status,
    stderr,
    name: existsSync(manifest) && JSON.parse(readFileSync(manifest)).name,
    junit: junit && readFileSync(junit, "utf8"),
    summary: readFileSync(env.GITHUB_STEP_SUMMARY, "utf8"),
  };
}

test("with the program in WEBKILN, it compiles, and fails on a missed budget or a missing model", async () => {
  const compiled = await runAction({}, { WEBKILN: PROGRAM });
  assert.deepEqual([compiled.status, compiled.name, compiled.junit], [0, "digits", undefined]);
  const over = await runAction({ "check-options": "--max-download 1KB" }, { WEBKILN: PROGRAM });
  assert.equal(over.status, 1);
  assert.match(over.junit, /<failure/);
  const missing = await runAction({ model: "absent.onnx", data: DIGITS }, { WEBKILN: PROGRAM });
  assert.deepEqual([missing.status, missing.name, missing.junit], [2, false, undefined]);
});

test("it installs the tarball that `package` names, outside the workspace, and checks with that", async () => {
  const [workspace, tarball] = [newFolder(), "vendor/é #1 50%.tgz"];
  mkdirSync(join(workspace, "vendor"));
  copyFileSync(TARBALL, join(workspace, tarball));
  const { status, stderr, junit, summary } = await runAction({ package: tarball, data: DIGITS }, ABSENT, { workspace });
  assert.equal(status, 0, stderr);
  assert.match(junit, /<testcase/);
  assert.doesNotMatch(junit, /<failure/);
  assert.match(summary, /^ {4}2 checks passed$/m);
  assert.deepEqual(readdirSync(workspace), ["the site", "vendor"]);
});

test("by default it takes the workspace's package, and else that of its own release", async (t) => {
  const { version } = JSON.parse(readFileSync(join(ROOT, "package.json")));
  const link = `/owner/webkiln/releases/download/v${version}/webkiln-${version}.tgz`;
  const github = await listen(0, (path, _request, response) =>
    path === link ? send(response, path, readFileSync(TARBALL)) : refuse(response, 404, "No such release."),
  );
  t.after(github.close);
  const of = (repository) => ({ GITHUB_SERVER_URL: github.origin, GITHUB_ACTION_REPOSITORY: repository });
  const RUNNER_TEMP = newFolder();
  const released = await runAction({}, { ...of("owner/webkiln"), RUNNER_TEMP });
  assert.deepEqual([released.status, released.name], [0, "digits"], released.stderr);
  const unreleased = await runAction({}, of("fork/$(true)webkiln"));
  assert.equal(unreleased.status, 4);
  assert.match(unreleased.stderr, /404 .*fork\/\$\(true\)webkiln[\s\S]*could not install .*\n.*`package`/);

  const workspace = join(RUNNER_TEMP, readdirSync(RUNNER_TEMP)[0]);
  const installed = await runAction({}, of("fork/webkiln"), { workspace });
  assert.deepEqual([installed.status, installed.name], [0, "digits"], installed.stderr);
});

test("as a checkout, it runs the script that builds the program", async () => {
  const action = newFolder();
  cpSync(join(ROOT, "packaging/action"), join(action, "packaging/action"), { recursive: true });
  mkdirSync(join(action, "scripts"));
  writeFileSync(join(action, "scripts/webkiln"), '#!/bin/sh\nexec "$BUILT" "$@"\n', { mode: 0o755 });
  assert.equal((await runAction({}, { BUILT: PROGRAM }, { action })).name, "digits");
});

test("it refuses the registry's webkiln, and a tarball that is not there, before it starts npm", async () => {
  for (const [specifier, reason] of [
    ["webkiln", /not published/],
    ["webkiln@^0.1", /not published/],
    ["other@npm:webkiln@latest", /not published/],
    ["vendor/webkiln.tgz", /no file vendor\/webkiln\.tgz/],
    ["--global", /not an npm specifier/],
  ]) {
    const { status, stderr } = await runAction({ package: specifier }, { PATH: "" });
    assert.equal(status, 2);
    assert.match(stderr, reason);
  }
});
