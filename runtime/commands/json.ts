/** Writes JSON as `JSON.stringify` lays it out, but with numbers that it cannot spell. */

class Digits {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** A whole float is written as `11.0`, for the languages that would otherwise read an integer. */
export function floatJson(value: number): number | Digits {
  if (!Number.isInteger(value) || Math.abs(value) >= 1e21) return value;
  return new Digits(Object.is(value, -0) ? "-0.0" : `${value}.0`);
}

/** For plain data. A BigInt keeps every digit. With an `indent` of 0 it is all one line. */
export function toJson(value: unknown, indent: number, margin = indent ? "\n" : ""): string {
  if (typeof value === "bigint") return String(value);
  if (value instanceof Digits) return value.text;
  if (typeof value !== "object" || value === null) return JSON.stringify(value ?? null);
  const inner = margin + " ".repeat(indent);
  const enclose = (open: string, items: string[], close: string) =>
    items.length === 0 ? open + close : open + inner + items.join(`,${inner}`) + margin + close;
  const write = (item: unknown) => toJson(item, indent, inner);
  if (Array.isArray(value)) return enclose("[", value.map(write), "]");
  const members = Object.entries(value)
    .filter(([, item]) => item !== undefined)
    .map(([key, item]) => `${JSON.stringify(key)}:${indent ? " " : ""}${write(item)}`);
  return enclose("{", members, "}");
}
