// Products of a few rows: each way of storing weights, and the norms and gates that they take in.

import assert from "node:assert/strict";
import { testGraph } from "../support/graphs.mjs";
import { random, recordedRuns, weights } from "../support/onnx_runtime.mjs";
import { descriptorOf } from "./descriptor.mjs";

const backends = ["webgpu"];

const inBlocks = (bits, hasZeroPoints) => (name, depth, columns) => {
  const blocks = Math.ceil(depth / 32);
  const bytes = { [`${name}_codes`]: [columns, blocks, 4 * bits] };
  if (hasZeroPoints) bytes[`${name}_zeros`] = [columns, Math.ceil((blocks * bits) / 8)];
  const scales = weights({ [`${name}_scales`]: [columns, blocks] }, { size: 0.5 / 2 ** bits });
  const operands = `${name}_codes, ${name}_scales${hasZeroPoints ? `, ${name}_zeros` : ""}`;
  const type = `com.microsoft.MatMulNBits<K = ${depth}, N = ${columns}, bits = ${bits}, block_size = 32>`;
  return { constants: `${weights(bytes, { type: "uint8" })}, ${scales}`, of: (x) => `${type}(${x}, ${operands})` };
};

/** Each gives the constants of a product, and its node for an input. */
const STORAGES = {
  floats: (name, depth, columns) => ({
    constants: weights({ [name]: [depth, columns] }),
    of: (x) => `MatMul(${x}, ${name})`,
  }),
  "4-bit codes": inBlocks(4, false),
  "4-bit codes with zero points": inBlocks(4, true),
  "8-bit codes with zero points": inBlocks(8, true),
  "signed bytes": (name, depth, columns) => ({
    constants: `${weights({ [`${name}_codes`]: [depth, columns] }, { type: "uint8" })},
      ${weights({ [`${name}_scales`]: [columns] }, { size: 0.002 })}`,
    before: `${name}_signed = Cast<to = 3>(${name}_codes) ${name} = DequantizeLinear(${name}_signed, ${name}_scales)`,
    of: (x) => `MatMul(${x}, ${name})`,
  }),
};

function feedForward(store, rows, [width, hidden], norm) {
  const parts = [store("wg", width, hidden), store("wu", width, hidden), store("wd", hidden, width)];
  const [gate, up, down] = parts;
  return `<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
    g (float[${rows},${width}] x) => (float[${rows},${width}] y)
      <${parts.map(({ constants }) => constants)}, ${weights({ gain: [width], bias: [hidden] }, { size: 1 })}> {
    ${parts.map(({ before = "" }) => before).join(" ")}
    normed = ${norm}(x, gain)
    gate = ${gate.of("normed")} shifted = Add(gate, bias) opening = Sigmoid(shifted) opened = Mul(shifted, opening)
    up = ${up.of("normed")} gated = Mul(opened, up)
    down = ${down.of("gated")} y = Add(x, down)
  }`;
}

const kindsOf = (bundle) => {
  const { steps, kernels } = descriptorOf(bundle);
  return steps.filter(({ op }) => op === "dispatch").map(({ kernel }) => kernels[kernel].kind);
};

for (const [name, store] of Object.entries(STORAGES)) {
  // The second product is deep enough for a thread to take several turns, and neither fills its last step or panel.
  const sizes = [70, 2190];
  const model = feedForward(store, 3, sizes, "LayerNormalization");
  testGraph(`a gated layer of ${name} takes few rows in two dispatches, or three if bindings run out`, model, {
    backends,
    runs: recordedRuns(model, [{ x: random(3, sizes[0]) }]),
    inspect(bundle) {
      assert.deepEqual(kindsOf(bundle), [...(name.includes("zero points") ? ["vector"] : []), "vector", "vector"]);
    },
    atol: 1e-3,
  });
}

{
  const model = feedForward(STORAGES["4-bit codes"], "n", [64, 96], "SimplifiedLayerNormalization");
  const inputs = [1, 5, 4, 30].map((rows) => ({ x: random(rows, 64) }));
  testGraph("with more rows, the norm and the gate run by themselves", model, {
    backends,
    runs: recordedRuns(model, inputs),
  });
}
