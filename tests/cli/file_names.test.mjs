// The names and paths of files on Windows and macOS, on made-up disks.

import assert from "node:assert/strict";
import { readdirSync, symlinkSync } from "node:fs";
import { basename, join, win32 } from "node:path";
import { test } from "node:test";
import { stemFor } from "../../runtime/commands/file-names.ts";
import { resolveInside } from "../../runtime/commands/host/containment.ts";
import { compile, newFolder, webkilnJson } from "../support/program.mjs";

test("an output's file has a name that Windows allows, and elsewhere keeps the output's own", () => {
  for (const [name, onWindows] of Object.entries({
    "Identity:0": "Identity_0",
    '<a>|"b"?*': "_a___b___",
    nul: "_nul",
    "COM1 .x": "_COM1 .x",
    "lpt²": "_lpt²",
    console: "console",
    "größe #1 50%": "größe #1 50%",
  })) {
    assert.deepEqual(
      ["win32", "darwin", "linux"].map((platform) => stemFor(name, platform)),
      [onWindows, name, name],
    );
  }
  assert.equal(stemFor("C:\\..\\x", "win32"), "C__.._x");
});

test("outputs whose names a disk takes for one get a file each", async () => {
  const names = ["Y", "y", "\u00e9", "e\u0301", "a/b", "a_b"];
  const bundle = await compile(`g (float x) => (${names.map((name) => `float "${name}"`)}) {
    ${names.map((name) => `"${name}" = Neg(x)`).join("\n")}
  }`);
  const filesIn = async (folder) => {
    const { outputs } = await webkilnJson(["run", bundle.folder, "--input", "1", "-o", folder]);
    return outputs.map(({ file }) => basename(file, ".npy"));
  };
  const exact = newFolder();
  const distinct = ["Y", "y", "\u00e9", "e\u0301", "a_b", "a_b-2"];
  assert.deepEqual([await filesIn(exact), await filesIn(exact)], [distinct, distinct]);
  assert.equal(readdirSync(exact).length, 6);

  // Links make two spellings one file, as they are on macOS.
  const lenient = newFolder();
  symlinkSync("Y.npy", join(lenient, "y.npy"));
  symlinkSync("\u00e9.npy", join(lenient, "e\u0301.npy"));
  assert.deepEqual(await filesIn(lenient), ["Y", "y-2", "\u00e9", "e\u0301-2", "a_b", "a_b-2"]);
});

for (const root of ["C:\\my site", "\\\\host\\share\\my site"]) {
  test(`the server keeps to ${root}`, async () => {
    const links = {
      [`${root}\\drive\\a.txt`]: "D:\\a.txt",
      [`${root}\\share\\a.txt`]: "\\\\other\\share\\a.txt",
      [`${root}\\ENV~1`]: `${root}\\.env`,
    };
    const asked = [];
    // Every file exists.
    const realpath = async (path) => {
      asked.push(path);
      return links[path] ?? path;
    };
    const resolve = (path) => resolveInside(root, path, { paths: win32, realpath });

    for (const path of [
      "/..\\a.txt",
      "/a\\b",
      "/D:/a.txt",
      "/a.txt:stream",
      "/con",
      "/a/COM1.js",
      "/NUL/",
      "/CONIN$",
    ]) {
      assert.equal(await resolve(path), undefined, path);
    }
    assert.deepEqual(asked, []);
    for (const path of ["/../a.txt", "/../my site 2/a.txt", "/drive/a.txt", "/share/a.txt", "/ENV~1", "/.git/config"]) {
      assert.equal(await resolve(path), undefined, path);
    }
    assert.equal(await resolve("/é #%/console.js"), `${root}\\é #%\\console.js`);
    assert.equal(await resolve("//other/share/a.txt"), `${root}\\other\\share\\a.txt`);
    assert.equal(await resolve("/"), `${root}\\`);
  });
}
