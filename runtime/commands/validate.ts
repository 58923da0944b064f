/** `webkiln validate`, by which `compile` also finds the mistakes in users' kernels. It runs none of them. */

import { extname } from "node:path";
import { type Program, parse } from "acorn";
import { messageOf } from "../src/platform.ts";
import { type Command, Verdict } from "./command.ts";
import { toolError, usageError } from "./errors.ts";
import { readFile } from "./files.ts";
import type { Host } from "./host/host.ts";
import { printJson, printLine } from "./output.ts";
import type { Mistake, ShaderCheck } from "./pages/shaders.ts";
import { counted } from "./wording.ts";

export type Kernel = ShaderCheck | { language: "js"; source: string };

const LANGUAGES = new Map<string, Kernel["language"]>([
  [".js", "js"],
  [".mjs", "js"],
  [".wgsl", "wgsl"],
  [".glsl", "glsl"],
]);

function exportsDefault(statement: Program["body"][number]): boolean {
  if (statement.type !== "ExportNamedDeclaration") return statement.type === "ExportDefaultDeclaration";
  return statement.specifiers.some(
    ({ exported }) => (exported.type === "Literal" ? exported.value : exported.name) === "default",
  );
}

function checkModule(source: string): Mistake | null {
  let program: Program;
  try {
    program = parse(source, { ecmaVersion: "latest", sourceType: "module", locations: true });
  } catch (error) {
    // Acorn ends its message with the line and the column.
    const { loc } = error as { loc?: { line: number } };
    return { line: loc?.line ?? 0, message: `SyntaxError: ${messageOf(error).replace(/ \(\d+:\d+\)$/, "")}` };
  }
  if (!program.body.some(exportsDefault)) {
    return { line: 1, message: "the kernel must `export default function ({ inputs, outputs, attributes })`" };
  }
  const [imported] = program.body.flatMap((statement) => ("source" in statement && statement.source) || []);
  if (!imported) return null;
  return {
    line: imported.loc?.start.line ?? 0,
    message: `the kernel imports ${imported.value}, which will not be in the bundle; bundle it into one file first`,
  };
}

/** The first mistake in each. Chromium starts only for a shader. */
export async function findMistakes(host: Host, kernels: Kernel[]): Promise<(Mistake | null)[]> {
  const mistakes: (Mistake | null)[] = [];
  for (const kernel of kernels) {
    try {
      mistakes.push(kernel.language === "js" ? checkModule(kernel.source) : await host.checkShader(kernel));
    } catch (error) {
      throw toolError(messageOf(error));
    }
  }
  return mistakes;
}

function readKernel(file: string): Kernel {
  const language = LANGUAGES.get(extname(file).toLowerCase());
  if (!language) throw usageError(`cannot tell the language of ${file}\n  name it .js, .wgsl or .glsl`);
  return { language, source: new TextDecoder().decode(readFile(file)) };
}

export const validate: Command<Record<never, never>> = {
  purpose: "Find the mistakes in JavaScript kernels and in shaders, without running them",
  operands: { "FILE...": "A kernel's .js module, or a whole .wgsl or .glsl shader" },
  options: {},
  examples: ["kernels/stretch.js"],

  async perform({ operands: files, json }, { host }) {
    const mistakes = await findMistakes(host, files.map(readKernel));
    const results = files.map((file, i) => ({ file, passed: !mistakes[i], ...mistakes[i] }));
    const failed = results.filter(({ passed }) => !passed);
    if (json) {
      printJson({ passed: failed.length === 0, results });
    } else {
      for (const { file, line, message } of failed) printLine(`${file}${line ? `:${line}` : ""}: ${message}`);
      const all = counted(files.length, "file");
      printLine(failed.length === 0 ? `${all} passed` : `${failed.length} of ${all} failed`);
    }
    return failed.length === 0 ? Verdict.done : Verdict.checkFailed;
  },
};
