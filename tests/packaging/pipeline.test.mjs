import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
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
