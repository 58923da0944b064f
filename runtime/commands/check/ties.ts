/** Where a forest's votes tie, ONNX Runtime's label follows its rounding, and webkiln's is scikit-learn's. */

import type { Report } from "../report.ts";
import { isFloat, sameShape, type Tensor } from "../tensors/tensor.ts";

const TIE = 1e-5;

function isTied({ data, shape: [, classes] }: Tensor, row: number): boolean {
  const [best, second] = (data as Float32Array)
    .slice(row * classes, (row + 1) * classes)
    .sort()
    .reverse();
  return best - second < TIE;
}

/** `actual`, with the expected label in each row whose best two scores among the reference's `outputs` are equal. */
export function withTiesSettled(actual: Tensor, expected: Tensor, outputs: Tensor[], report: Report): Tensor {
  const scores = outputs.find(
    ({ dtype, shape }) => isFloat(dtype) && shape.length === 2 && shape[0] === actual.data.length,
  );
  const areLabels = actual.dtype === "int64" && expected.dtype === "int64" && sameShape(actual, expected);
  const hasForest = () =>
    report.provenance.imported.some(({ origins }) => origins.some(({ op }) => op === "TreeEnsembleClassifier"));
  if (!scores || !areLabels || !hasForest()) return actual;
  const settle = (label: bigint, row: number) => (isTied(scores, row) ? (expected.data[row] as bigint) : label);
  return { ...actual, data: (actual.data as BigInt64Array).map(settle) };
}
