/** How messages write names, shapes and numbers. cli/output.h does the same for the other commands. */

import type { Origin } from "./report.ts";

/** A name in double quotes, on one line. */
export const inQuotes = (name: string): string => JSON.stringify(name);

export const namesOf = (ports: readonly { name: string }[]): string =>
  ports.map(({ name }) => inQuotes(name)).join(", ") || "none";

/** As in "1 step" and "2 steps". */
export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const describeShape = (shape: readonly (number | string)[]): string => `[${shape.join(", ")}]`;

/** As in "float32 [batch, 1000]". */
export const describeType = ({ dtype, shape }: { dtype: string; shape: readonly (number | string)[] }): string =>
  `${dtype} ${describeShape(shape)}`;

/** As in `"/head/Gemm" (Gemm), "/head/Relu" (Relu) and 2 more`. */
export function describeOrigins(origins: Origin[], most = 2): string {
  if (origins.length === 0) return "no node of the model";
  const shown = origins.slice(0, most).map(({ name, op }) => `${inQuotes(name)} (${op})`);
  return shown.join(", ") + (origins.length > most ? ` and ${origins.length - most} more` : "");
}

/** JavaScript rounds a tie up, where C and Python take the even digit. `exact` is the value with all its digits. */
function towardsEven(value: number, exact: string, decimals: number): number {
  const rest = exact.replace(".", "").slice(exact.indexOf(".") + decimals - 1);
  return /^[02468]50*(e|$)/.test(rest) ? value * (1 - Number.EPSILON) : value;
}

/** As printf's `%.Nf`. */
export const fixed = (value: number, decimals: number): string =>
  towardsEven(value, value.toFixed(100), decimals).toFixed(decimals);

/** As printf's `%.Ng`. */
export function significant(value: number, digits: number): string {
  if (Number.isNaN(value)) return "nan";
  if (!Number.isFinite(value)) return value > 0 ? "inf" : "-inf";
  if (Object.is(value, -0)) return "-0";
  const rounded = towardsEven(value, value.toExponential(100), digits - 1).toExponential(digits - 1);
  const [mantissa, exponent] = rounded.split("e").map(Number);
  if (exponent >= -4 && exponent < digits) return String(Number(rounded));
  return `${mantissa}e${exponent < 0 ? "-" : "+"}${String(Math.abs(exponent)).padStart(2, "0")}`;
}

/** As in "46.8 MB". */
export function describeBytes(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  let [amount, prefix] = [bytes / 1000, 0];
  for (; amount >= 1000 && prefix < 3; prefix++) amount /= 1000;
  return `${fixed(amount, 1)} ${"KMGT"[prefix]}B`;
}
