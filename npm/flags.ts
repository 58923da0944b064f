/** From `compile`'s options to the command's words. The compiler itself checks their values. */

import { usageError } from "../runtime/commands/errors.ts";
import type { CompileOptions, CompilerFlags } from "./api.ts";

/** "named" is an object, whose entries become NAME=VALUE. */
const FORMS = {
  backend: "list",
  task: "one",
  variant: "one",
  member: "one",
  signature: "one",
  shape: "named",
  dim: "named",
  typical: "named",
  const: "named",
  output: "list",
  firstNodes: "one",
  weights: "one",
  precision: "one",
  state: "list or named",
  ops: "one",
  name: "one",
  skipPass: "list",
  noMeasure: "switch",
  data: "one",
  emitSource: "one",
  dumpIr: "one",
  nativeArch: "one",
} as const satisfies Record<keyof CompilerFlags, string>;

export const FLAG_NAMES = Object.keys(FORMS) as (keyof CompilerFlags)[];
const OTHER_NAMES: (keyof CompileOptions)[] = ["files", "onProgress", "signal"];

const isPlain = (value: unknown) => ["string", "number", "bigint", "boolean"].includes(typeof value);

function valuesOf(name: keyof CompilerFlags, value: unknown): string[] {
  const form: string = FORMS[name];
  const isObject = Object.prototype.toString.call(value) === "[object Object]";
  if (form.includes("named") && isObject) {
    return Object.entries(value as object).map(([key, item]) => `${key}=${Array.isArray(item) ? `[${item}]` : item}`);
  }
  if (form.includes("list") && Array.isArray(value) && value.every(isPlain)) {
    if (name === "backend" && !value.length) throw usageError("the option backend lists none");
    return value.map(String);
  }
  if (form !== "named" && isPlain(value)) return [String(value)];
  const wanted = { named: "an object, by name", one: "one value" }[form] ?? "a string, or an array of them";
  throw usageError(`the option ${name} takes ${wanted}`);
}

export function wordsFor(options: CompileOptions): string[] {
  const known: string[] = [...FLAG_NAMES, ...OTHER_NAMES];
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown) throw usageError(`there is no option ${unknown}\n  choose from ${known.join(", ")}`);
  return FLAG_NAMES.flatMap((name) => {
    const flag = `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
    const value = options[name];
    if (value === undefined) return [];
    if (FORMS[name] === "switch") return value ? [flag] : [];
    return valuesOf(name, value).flatMap((word) => [flag, word]);
  });
}

/** Passes each name of a file that the compiler reads through `locate`. */
export function withFilesLocated(options: CompileOptions, locate: (name: string) => string): CompileOptions {
  const located = { ...options };
  if (typeof options.ops === "string") located.ops = locate(options.ops);
  if (typeof options.const === "object" && options.const) {
    const isName = (value: unknown): value is string =>
      typeof value === "string" && !/^(true|false|[-\d.e+]+)$/.test(value);
    const entries = Object.entries(options.const).map(([key, value]) => [key, isName(value) ? locate(value) : value]);
    located.const = Object.fromEntries(entries);
  }
  return located;
}
