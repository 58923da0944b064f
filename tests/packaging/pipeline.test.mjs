import assert from "node:assert/strict";
import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { execute, newFile, newFolder, PROGRAM, ROOT } from "../support/program.mjs";

async function succeed(program, ...words) {
  const { status, stdout, stderr } = await execute(program, words);
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

test("an installed copy serves find_package and webkiln_add_model", async () => {
  const [prefix, build] = [newFolder(), newFolder()];
  await succeed("cmake", "--install", dirname(PROGRAM), "--prefix", prefix);
  await succeed(
    "cmake",
    "-GNinja",
    "-S",
    join(ROOT, "examples/pipeline"),
    "-B",
    build,
    `-DCMAKE_PREFIX_PATH=${prefix}`,
  );
  assert.match(await succeed("cmake", "--build", build), /Compiling the model digits/);
  assert.ok(statSync(join(build, "digits/index.js")).size > 0);
  assert.match(await succeed("cmake", "--build", build), /no work to do/);
  assert.match(await succeed("ctest", "--test-dir", build), /digits_check \.+ +Passed/);

  const project = newFile(
    "CMakeLists.txt",
    `cmake_minimum_required(VERSION 3.25)
    project(budget LANGUAGES NONE)
    find_package(webkiln 0.0 REQUIRED)
    enable_testing()
    webkiln_add_model(small MODEL "${ROOT}/examples/digits/digits.onnx" OUTPUT site/model BACKENDS js
      OPTIONS --name small DEPENDS CMakeLists.txt CHECK_OPTIONS --max-download 1KB)`,
  );
  const other = newFolder();
  await succeed("cmake", "-GNinja", "-S", dirname(project), "-B", other, `-DCMAKE_PREFIX_PATH=${prefix}`);
  await succeed("cmake", "--build", other);
  assert.equal(JSON.parse(readFileSync(join(other, "site/model/package.json"))).name, "small");
  const { stdout } = await execute("ctest", ["--test-dir", other, "--output-on-failure"]);
  assert.match(stdout, /small_check .*Failed[\s\S]*the budget is 1.0 KB/);
});

/** Runs the action's step with the variables that GitHub and action.yml give it. */
async function runAction(inputs) {
  const env = {
    ...process.env,
    WEBKILN: PROGRAM,
    RUNNER_TEMP: newFolder(),
    GITHUB_OUTPUT: newFile("output", ""),
    GITHUB_STEP_SUMMARY: newFile("summary", ""),
    MODEL: "examples/digits/digits.onnx",
    OUTPUT: join(newFolder(), "the site/model"),
    OPTIONS: "--backend js\n--name digits\n",
    DATA: "",
    CHECK_OPTIONS: "",
    ...inputs,
  };
  const { status } = await execute(join(ROOT, "packaging/action.sh"), [], { cwd: ROOT, env });
  const junit = readFileSync(env.GITHUB_OUTPUT, "utf8").match(/^junit=(.*)$/m)?.[1];
  return { status, bundle: env.OUTPUT, junit: junit && readFileSync(junit, "utf8") };
}

test("the action compiles, checks, and fails on a missed budget", async () => {
  const compiled = await runAction({});
  assert.deepEqual([compiled.status, compiled.junit], [0, undefined]);
  assert.equal(JSON.parse(readFileSync(join(compiled.bundle, "package.json"))).name, "digits");

  const checked = await runAction({ DATA: "examples/digits" });
  assert.equal(checked.status, 0);
  assert.match(checked.junit, /<testcase/);
  assert.doesNotMatch(checked.junit, /<failure/);

  const over = await runAction({ CHECK_OPTIONS: "--max-download 1KB" });
  assert.equal(over.status, 1);
  assert.match(over.junit, /<failure/);

  const missing = await runAction({ MODEL: "absent.onnx" });
  assert.deepEqual([missing.status, existsSync(missing.bundle)], [2, false]);
});
