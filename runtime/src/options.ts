/** Checks the options of a task's method. */

import { classOf } from "./platform.ts";

/** Throws unless the option `name` may have this value. */
export type Check = (name: string, value: unknown) => void;

export const isCount = (value: number): boolean => value >= 0 && Math.floor(value) === value;

export function ofType(type: "string" | "boolean" | "number", expected = `a ${type}`): Check {
  return (name, value) => {
    if (typeof value !== type) throw new TypeError(`${name}: expected ${expected}, got ${classOf(value)}`);
  };
}

export function numberThat(expected: string, fits: (value: number) => boolean): Check {
  return (name, value) => {
    ofType("number", expected)(name, value);
    if (!fits(value as number)) throw new RangeError(`${name}: expected ${expected}, got ${value}`);
  };
}

const signal: Check = (name, value) => {
  if (typeof (value as AbortSignal).throwIfAborted === "function") return;
  throw new TypeError(`${name}: expected an AbortSignal, got ${classOf(value)}`);
};

/** The options that are neither null nor undefined. Every method has `signal`. */
export function givenOptions<Options extends object>(
  method: string,
  options: Options | null | undefined,
  own: Record<Exclude<keyof Options, "signal">, Check>,
): Partial<Options> {
  if (classOf(options ?? {}) !== "Object")
    throw new TypeError(`expected an object of options, got ${classOf(options)}`);
  const checks: Record<string, Check> = { ...own, signal };
  const given = Object.entries(options ?? {}).filter(([, value]) => value != null);
  for (const [name, value] of given) {
    if (!Object.hasOwn(checks, name)) {
      throw new TypeError(`${method} has no option ${name}; it has ${Object.keys(checks).join(", ")}`);
    }
    checks[name](name, value);
  }
  return Object.fromEntries(given) as Partial<Options>;
}
