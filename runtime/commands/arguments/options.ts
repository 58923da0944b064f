/** The kinds of option that a command can declare. Each gives its type to the arguments that the command gets. */

import { parseReal, parseSize } from "./values.ts";

/** A command line that its command's help would have prevented. */
export class SyntaxMistake extends Error {}

export interface Option<Value = unknown> {
  /** What stands for the value in the help. A flag has none. */
  placeholder?: string;
  help: string;
  /** Also takes the words that follow its value, as in `--input a=1 b=2`. */
  takesSeveral?: boolean;
  /** Another option, without which this one is refused. */
  needs?: string;
  /** Gets one word for each time that the option was given, and the option as it is typed. */
  read(words: string[], option: string): Value;
}

/** By name, without the dashes. */
export type Options = Record<string, Option>;

export type ValuesOf<Table extends Options> = { [Name in keyof Table]: ReturnType<Table[Name]["read"]> };

export function flag(help: string): Option<boolean> {
  return { help, read: (words) => words.length > 0 && !/^(false|no|off|0)$/i.test(words[words.length - 1]) };
}

/** An option that may be repeated. */
export const list = (placeholder: string, help: string): Option<string[]> => ({
  placeholder,
  help,
  read: (all) => all,
});

function single<Value>(placeholder: string, help: string, parse: (word: string, option: string) => Value) {
  const read = (words: string[], option: string): Value | undefined => {
    if (words.length > 1) throw new SyntaxMistake(`${option}: At most 1 required but received ${words.length}`);
    return words[0] ? parse(words[0], option) : undefined;
  };
  return { placeholder, help, read };
}

export const text = (placeholder: string, help: string) => single(placeholder, help, (word) => word);

export const size = (help: string) => single("SIZE", help, parseSize);

export const real = (placeholder: string, help: string) =>
  single(placeholder, help, (word, option) => {
    const value = parseReal(word.replace(/^\+/, ""));
    if (value === undefined) throw new SyntaxMistake(`Could not convert: ${option} = ${word}`);
    return value;
  });

function ranged(isOfKind: (value: number) => boolean) {
  return (placeholder: string, least: number, most: number, help: string) =>
    single(placeholder, help, (word, option) => {
      const value = Number(word);
      if (isOfKind(value) && value >= least && value <= most) return value;
      throw new SyntaxMistake(`${option}: Value ${word} not in range [${least} - ${most}]`);
    });
}

export const integerIn = ranged(Number.isInteger);
export const realIn = ranged(Number.isFinite);
