// Validates a bundle's shaders, as it ships them, with compilers other than Chromium's.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execute, newFolder } from "../support/program.mjs";

/** As runtime/src/webgpu/kernels.ts rewrites a shader for a device that has float16. */
const withHalves = (source) => source.replace("alias half = f32;", "enable f16; alias half = f16;");

export const VALIDATORS = {
  webgpu: {
    program: "naga",
    words: ["--bulk-validate", "--capabilities", "shader_float16,shader_float16_in_float32"],
    extension: "wgsl",
    forms: (source) => [source, withHalves(source)],
  },
  webgl: { program: "glslang", words: [], extension: "frag", forms: (source) => [source] },
};

export function shadersOf(folder, backend) {
  const read = (name) => JSON.parse(readFileSync(join(folder, name), "utf8"));
  const { files } = read("report.json").backends.find(({ artifacts }) => artifacts.backend === backend);
  const { kernels } = read(files.find(({ role }) => role === "descriptor").name);
  return kernels.filter(({ host }) => !host).map(({ source }) => source);
}

/** Gives how many texts it validated. */
export async function validate(backend, sources) {
  const { program, words, extension, forms } = VALIDATORS[backend];
  const cwd = newFolder();
  const names = [...new Set(sources.flatMap(forms))].map((source, i) => {
    writeFileSync(join(cwd, `${i}.${extension}`), source);
    return `${i}.${extension}`;
  });
  if (names.length === 0) return 0;
  const { status, stdout, stderr } = await execute(program, [...words, ...names], { cwd });
  assert.equal(status, 0, `${program} refuses a shader\n${stdout}${stderr}`);
  return names.length;
}
