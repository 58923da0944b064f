/** Reads a command's words, and writes its help in the layout of the commands in cli/. */

import { parseArgs } from "node:util";
import { flag, type Options, SyntaxMistake, type ValuesOf } from "./options.ts";

export interface Syntax<Table extends Options = Options> {
  purpose: string;
  /** The help for each operand, by name. All are required, and a last one that ends in "..." may be repeated. */
  operands: Record<string, string>;
  options: Table;
  examples: string[];
}

const COMMON = {
  help: flag("Print this help message and exit"),
  json: flag("Print one JSON value, and nothing else, on stdout"),
};

export type Arguments<Table extends Options> = ValuesOf<Table> & { json: boolean; operands: string[] };

const asTyped = (name: string) => (name.length === 1 ? `-${name}` : `--${name}`);

function tokensOf(table: Options, words: string[]) {
  const kinds = Object.entries(table).map(([name, { placeholder }]) => [
    name,
    { type: placeholder ? "string" : "boolean" },
  ]);
  const options = { ...Object.fromEntries(kinds), help: { type: "boolean", short: "h" } };
  // Strict parsing would refuse a value that starts with a dash, and has messages of its own.
  return parseArgs({ args: words, options, strict: false, tokens: true }).tokens;
}

export const asksForHelp = ({ options }: Syntax, words: string[]): boolean =>
  tokensOf(options, words).some((token) => token.kind === "option" && token.name === "help");

export function parse<Table extends Options>(
  command: string,
  syntax: Syntax<Table>,
  words: string[],
): Arguments<Table> {
  const table: Options = { ...COMMON, ...syntax.options };
  const required = Object.keys(syntax.operands);
  const mostOperands = required.at(-1)?.endsWith("...") ? Number.POSITIVE_INFINITY : required.length;
  const given = new Map(Object.keys(table).map((name) => [name, [] as string[]]));
  const [operands, unexpected]: string[][] = [[], []];
  const tokens = tokensOf(table, words);
  /** The values of the option before, if it takes several. */
  let open: string[] | undefined;
  for (const [at, token] of tokens.entries()) {
    if (token.kind === "positional") {
      const isNeeded = tokens.length - at <= required.length - operands.length;
      (open && !isNeeded ? open : operands.length < mostOperands ? operands : unexpected).push(token.value);
      continue;
    }
    open = undefined;
    if (token.kind !== "option") continue;
    const values = given.get(token.name);
    if (!values) {
      unexpected.push(token.rawName);
      continue;
    }
    const { placeholder, takesSeveral } = table[token.name];
    if (placeholder && token.value === undefined)
      throw new SyntaxMistake(`${token.rawName}: 1 required ${placeholder} missing`);
    values.push(token.value ?? "");
    if (takesSeveral) open = values;
  }

  const values = [...given].map(([name, all]) => [name, table[name].read(all, asTyped(name))]);
  if (operands.length < required.length) throw new SyntaxMistake(`${required[operands.length]} is required`);
  for (const [name, { needs }] of Object.entries(table)) {
    if (needs && given.get(name)?.length && !given.get(needs)?.length)
      throw new SyntaxMistake(`--${name} requires --${needs}`);
  }
  if (unexpected.length > 0) {
    const what = unexpected.length === 1 ? "argument was" : "arguments were";
    throw new SyntaxMistake(`${command}: The following ${what} not expected: ${unexpected.join(" ")}`);
  }
  return { ...Object.fromEntries(values), operands };
}

export function helpFor(command: string, { purpose, operands, options, examples }: Syntax): string {
  const COLUMN = 34;
  const row = (term: string, help: string) =>
    (term.length < COLUMN ? term.padEnd(COLUMN) : `${term}\n${" ".repeat(COLUMN)}`) + help;
  const optionRows = Object.entries<Options[string]>({ ...COMMON, ...options }).map(([name, { placeholder, help }]) => {
    const lead = name.length === 1 ? "" : (name === "help" ? "-h," : "").padEnd(9);
    return row(`  ${lead}${asTyped(name)} ${placeholder ?? ""}`, help);
  });
  return [
    `${purpose}\n\n`,
    `webkiln ${command} [OPTIONS] ${Object.keys(operands).join(" ")}\n\n`,
    "POSITIONALS:",
    ...Object.entries(operands).map(([name, help]) => row(`  ${name} REQUIRED`, help)),
    "\nOPTIONS:",
    ...optionRows,
    "\nExample:",
    ...examples.map((example) => `  webkiln ${command} ${example}`),
  ].join("\n");
}
