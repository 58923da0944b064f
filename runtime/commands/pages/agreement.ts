/** Whether two backends gave the same outputs, in a few words. */

import type { BackendName, StringTensor, Tensor } from "../../src/api.ts";
import { compare, largestMagnitude } from "../tensors/comparison.ts";

export interface Results {
  backend: BackendName;
  outputs: Record<string, Tensor | StringTensor>;
}

/** As a share of an output's largest magnitude. */
const MOST_DIFFERENCE = 1e-3;

function difference(actual: Tensor | StringTensor, expected: Tensor | StringTensor): number {
  if (actual.dtype === "string" || expected.dtype === "string")
    return JSON.stringify(actual) === JSON.stringify(expected) ? 0 : Infinity;
  return compare(actual, expected).largestError / (largestMagnitude(expected) || 1);
}

export function agreement({ outputs }: Results, reference: Results): { agrees: boolean; text: string } {
  const differences = Object.entries(reference.outputs).map(([name, expected]) => ({
    name,
    share: difference(outputs[name], expected),
  }));
  const { name, share } = differences.reduce((worst, next) => (next.share > worst.share ? next : worst));
  if (share <= MOST_DIFFERENCE) return { agrees: true, text: `agrees with ${reference.backend}` };
  const amount = share === Infinity ? "" : `, by ${share.toExponential(1)} of its largest value`;
  return { agrees: false, text: `differs from ${reference.backend} in ${JSON.stringify(name)}${amount}` };
}
