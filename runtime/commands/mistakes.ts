/** Finds the mistakes in users' kernels, without running them. */

import { spawnSync } from "node:child_process";
import type { Host } from "./host/host.ts";
import type { Mistake, ShaderCheck } from "./pages/shaders.ts";

export type CodeCheck = ShaderCheck | { language: "js"; source: string };

/** Prints the first thing that a module imports, if it does. Creating a module parses it and no more. */
const FIRST_IMPORT = `process.stdout.write(
  new (require("vm").SourceTextModule)(require("fs").readFileSync(0, "utf8")).dependencySpecifiers[0] ?? "")`;

function checkModule(source: string): Mistake | null {
  const node = (words: string[], input: string) => spawnSync(process.execPath, words, { input, encoding: "utf8" });
  const parse = (input: string) => node(["--input-type=module", "--check"], input);
  const { status, stderr } = parse(source);
  if (status)
    return { line: Number(/:(\d+)\n/.exec(stderr)?.[1] ?? 0), message: /^\w*Error: .*/m.exec(stderr)?.[0] ?? stderr };

  // A second default export is a syntax error only if there is a first.
  if (!parse(`${source}\nexport default 0;`).status) {
    return { line: 1, message: "the kernel must `export default function ({ inputs, outputs, attributes })`" };
  }
  const imported = node(["--experimental-vm-modules", "--eval", FIRST_IMPORT], source).stdout;
  if (!imported) return null;
  const line =
    1 + source.split("\n").findIndex((text) => [`"${imported}"`, `'${imported}'`].some((name) => text.includes(name)));
  return {
    line,
    message: `the kernel imports ${imported}, which will not be in the bundle; bundle it into one file first`,
  };
}

/** One answer for each check. Chromium is spared if a module has a mistake. */
export async function findMistakes(host: Host, checks: CodeCheck[]): Promise<(Mistake | null)[]> {
  const mistakes = checks.map(({ language, source }) => (language === "js" ? checkModule(source) : null));
  if (mistakes.some(Boolean)) return mistakes;
  for (const [at, check] of checks.entries()) if (check.language !== "js") mistakes[at] = await host.checkShader(check);
  return mistakes;
}
