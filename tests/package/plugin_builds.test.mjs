// What the plugin does while a bundler builds: options, errors, warnings, the cache and types.

import assert from "node:assert/strict";
import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync, truncateSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { commandIn, newProject } from "../support/package.mjs";
import { execute, newFolder, ROOT } from "../support/program.mjs";
import { BUILDERS, writeFiles } from "./support/bundlers.mjs";
import { floats, scaleAsText, scaleWithExternalData, UNSUPPORTED } from "./support/models.mjs";

const project = await newProject({ files: { "good.onnx": scaleAsText([2, 3]), "bad.onnx": UNSUPPORTED } });
const importing = (specifier) => `import { load } from ${JSON.stringify(specifier)}; globalThis.load = load;`;
const read = (...path) => readFileSync(join(project, ...path), "utf8");

function build(bundler, source, options, folder = project) {
  writeFiles(folder, { "entry.js": source });
  rmSync(join(folder, "out"), { recursive: true, force: true });
  return BUILDERS[bundler](folder, { entry: "entry.js", out: "out", options: { backend: "js", ...options } });
}

/** The bytes of each file of weights in the output. */
function weightsIn(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".bin"));
  return names.map((name) => new Uint8Array(readFileSync(join(folder, name))));
}

/** A cached warning is repeated by each build that finds the entry, and is lost if the model is compiled again. */
function markEntries(cache) {
  for (const name of readdirSync(cache)) {
    const record = JSON.parse(readFileSync(join(cache, name, "entry.json"), "utf8"));
    writeFiles(cache, { [`${name}/entry.json`]: JSON.stringify({ ...record, warnings: ["from the cache"] }) });
  }
}

const { stderr } = await execute(commandIn(project), ["compile", join(project, "bad.onnx"), "-o", newFolder()]);
const REFUSAL = stderr.replace("error: ", "").trim();

for (const bundler of Object.keys(BUILDERS)) {
  test(`${bundler} fails with the command's message, and for an unknown key`, async () => {
    assert.match(REFUSAL, /Frobnicate/);
    await assert.rejects(build(bundler, importing("./bad.onnx")), ({ message }) => message.includes(REFUSAL));
    await assert.rejects(build(bundler, importing("./good.onnx?wieghts=f16")), /unknown option "wieghts".*weights/);
    await assert.rejects(build(bundler, "", { wieghts: "f16" }), /unknown option "wieghts"/);
    await assert.rejects(build(bundler, importing("./absent.onnx")), /absent\.onnx/);
  });

  test(`${bundler} finds what another build has cached, and passes on its warnings`, async () => {
    await build("esbuild", importing("./good.onnx"), { cacheDir: "marked" });
    markEntries(join(project, "marked"));
    const warnings = await build(bundler, importing("./good.onnx"), { cacheDir: "marked" });
    assert.match(warnings.join(), /from the cache/);
    assert.deepEqual(weightsIn(join(project, "out")), [floats(2, 3)]);
  });
}

test("a refusal names the files that could mend it", async () => {
  writeFiles(project, { "lacking.onnx": scaleWithExternalData("absent.data") });
  const { compile } = createRequire(join(project, "package.json"))("webkiln");
  const { sources } = await compile(join(project, "lacking.onnx")).catch((error) => error);
  assert.deepEqual(sources.sort(), [join(project, "absent.data"), join(project, "lacking.onnx")]);
});

test("an import of the file itself is left to the bundler", async () => {
  await build("vite", 'import text from "./bad.onnx?raw"; import url from "./bad.onnx?url"; console.log(text, url);');
  assert.match(read("out/main.js"), /Frobnicate/);
  await build("webpack", 'console.log(new URL("./bad.onnx", import.meta.url));');
  const copy = readdirSync(join(project, "out")).find((name) => name.endsWith(".onnx"));
  assert.equal(read("out", copy), UNSUPPORTED);
});

test("?service-worker gives the entry that holds every piece", async () => {
  const holdsImagePiece = () => /"runtime-image\.\w+\.js"\(\)/.test(read("out/main.js"));
  await build("rollup", importing("./good.onnx"));
  assert.equal(holdsImagePiece(), false);
  await build("rollup", importing("./good.onnx?service-worker"));
  assert.equal(holdsImagePiece(), true);
});

test("the cache goes by the contents of every source, the options and the compiler", async () => {
  writeFiles(project, { "model.onnx": scaleWithExternalData("w.data"), "w.data": floats(1, 2) });
  let folder = project;
  const cache = () => join(folder, "node_modules/.cache/webkiln");
  const isFound = async (options) => {
    const warnings = await build("esbuild", importing("./model.onnx"), options, folder);
    markEntries(cache());
    return warnings.includes("from the cache");
  };
  assert.deepEqual([await isFound(), await isFound()], [false, true]);
  assert.equal(await isFound({ skipPass: "all" }), false);

  writeFiles(project, { "w.data": floats(3, 4) });
  assert.deepEqual([await isFound(), weightsIn(join(project, "out"))], [false, [floats(3, 4)]]);
  writeFiles(project, { "w.data": floats(1, 2) });
  assert.deepEqual([await isFound(), weightsIn(join(project, "out"))], [true, [floats(1, 2)]]);

  for (const name of readdirSync(cache(), { recursive: true })) {
    if (name.endsWith(".bin")) truncateSync(join(cache(), name));
  }
  assert.deepEqual([await isFound(), weightsIn(join(project, "out"))], [false, [floats(1, 2)]]);

  folder = join(newFolder(), "moved");
  cpSync(project, folder, { recursive: true });
  assert.equal(await isFound(), true);
  // An empty custom section, which makes another build of the same program.
  appendFileSync(join(folder, "node_modules/webkiln/dist/webkiln.wasm"), Uint8Array.of(0, 1, 0));
  assert.equal(await isFound(), false);
});

test("TypeScript has loose types before the first build, and then each model's own", async () => {
  const use = (specifier, input) => `import { load } from "${specifier}";
    const { y } = await (await load()).run({ ${input}: { data: new Float32Array(2), shape: [1, 2] } });
    export const first: number = Number(y.data[0]);\n`;
  const compilerOptions = {
    strict: true,
    noEmit: true,
    target: "es2022",
    module: "preserve",
    skipDefaultLibCheck: true,
    types: ["webkiln/client"],
  };
  const sources = {
    "typed/right.ts": use("./a.onnx", "pixels"),
    "typed/wrong.ts": use("./a.onnx", "pixles"),
    "typed/query/right.ts": use("../b.onnxtxt?shape=sound:1x2&webkiln", "sound"),
    "typed/query/wrong.ts": use("../b.onnxtxt?shape=sound:1x2&webkiln", "pixels"),
    "typed/one/twin.ts": use("./twin.onnx?webkiln", "pixels"),
    "typed/two/twin.ts": use("./twin.onnx?webkiln", "sound"),
  };
  const own = "export function load(): Promise<unknown>;\n";
  writeFiles(project, {
    ...sources,
    "typed/tsconfig.json": JSON.stringify({ compilerOptions }),
    "typed/a.onnx": scaleAsText([1, 2], "pixels"),
    "typed/b.onnxtxt": scaleAsText([1, 2], "sound"),
    "typed/one/twin.onnx": scaleAsText([1, 2], "pixels"),
    "typed/two/twin.onnx": scaleAsText([1, 2], "sound"),
    "good.onnx.d.ts": own,
  });
  const complaints = async () => {
    const { stdout } = await execute(join(ROOT, "node_modules/.bin/tsc"), ["-p", "typed"], { cwd: project });
    return [...stdout.matchAll(/^(\S+?)(?:\(.*?)? error .*?('pix\w+'|$)/gm)].map(([, ...parts]) => parts.join(" "));
  };
  assert.deepEqual(await complaints(), []);

  const entry = [...Object.keys(sources), "good.onnx"].map((path) => `import "./${path}";`).join("");
  await build("vite", entry);
  assert.deepEqual(await complaints(), ["typed/query/wrong.ts 'pixels'", "typed/wrong.ts 'pixles'"]);
  assert.equal(read("good.onnx.d.ts"), own);
});

test("every bundler declares an import with a query, unless `types` is false", async () => {
  for (const bundler of Object.keys(BUILDERS)) {
    writeFiles(project, { [`${bundler}/good.onnx`]: read("good.onnx") });
    const specifier = `./${bundler}/good.onnx?webkiln`;
    await build(bundler, importing(specifier), { types: false });
    assert.deepEqual(readdirSync(join(project, bundler)), ["good.onnx"]);
    await build(bundler, importing(specifier));
    assert.ok(read(bundler, "good.onnx.queries.d.ts").includes(`declare module "${specifier}*"`));
  }
});
