// Validates a bundle's shaders, as it ships them, with compilers other than Chromium's.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { halfPrelude } from "../../runtime/src/webgpu/kernels.ts";
import { execute, newFolder } from "../support/program.mjs";

export const VALIDATORS = {
  webgpu: {
    program: "naga",
    words: ["--bulk-validate", "--capabilities", "shader_float16,shader_float16_in_float32"],
    extension: "wgsl",
  },
  webgl: { program: "glslang", words: [], extension: "frag" },
};

/** A shader that uses `half` comes twice: as on a device with float16, and as on one without. */
export function shadersOf(folder, backend) {
  const read = (name) => JSON.parse(readFileSync(join(folder, name), "utf8"));
  const { files } = read("report.json").backends.find(({ artifacts }) => artifacts.backend === backend);
  const { kernels } = read(files.find(({ role }) => role === "descriptor").name);
  return kernels
    .filter(({ host }) => !host)
    .flatMap(({ source, half }) => (half ? [false, true].map((hasF16) => halfPrelude(hasF16) + source) : source));
}

/** Gives how many texts it validated. */
export async function validate(backend, sources) {
  const { program, words, extension } = VALIDATORS[backend];
  const cwd = newFolder();
  const names = [...new Set(sources)].map((source, i) => {
    writeFileSync(join(cwd, `${i}.${extension}`), source);
    return `${i}.${extension}`;
  });
  if (names.length === 0) return 0;
  const { status, stdout, stderr } = await execute(program, [...words, ...names], { cwd });
  assert.equal(status, 0, `${program} refuses a shader\n${stdout}${stderr}`);
  return names.length;
}
