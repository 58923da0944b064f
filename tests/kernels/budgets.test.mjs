// What ResNet-18 may cost, in memory and code. Its weights are generated, since only their shapes matter.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { compile, ROOT } from "../support/program.mjs";

function resnet18() {
  const lines = [];
  const add = (operation) => `v${lines.push(`v${lines.length} = ${operation}`) - 1}`;
  const weights = (...shape) =>
    add(`ConstantOfShape<value = float[1] {0.01}>(${add(`Constant<value_ints = [${shape}]>()`)})`);
  const convolve = (x, from, to, side, stride) => {
    const window = `strides = [${stride}, ${stride}], pads = [${Array(4).fill(side >> 1)}]`;
    return add(`Conv<${window}>(${x}, ${weights(to, from, side, side)}, ${weights(to)})`);
  };
  let x = add(`Relu(${convolve("x", 3, 64, 7, 2)})`);
  x = add(`MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(${x})`);
  let from = 64;
  for (const to of [64, 64, 128, 128, 256, 256, 512, 512]) {
    const branch = convolve(add(`Relu(${convolve(x, from, to, 3, to / from)})`), to, to, 3, 1);
    x = add(`Relu(${add(`Add(${branch}, ${from === to ? x : convolve(x, from, to, 1, 2)})`)})`);
    from = to;
  }
  lines.push(`y = MatMul(${add(`Flatten(${add(`GlobalAveragePool(${x})`)})`)}, ${weights(512, 1000)})`);
  return `g (float[1,3,224,224] x) => (float[1,1000] y) {\n${lines.join("\n")}\n}`;
}

const { backends } = await compile(resnet18(), { backends: ["webgpu", "webgl", "wasm", "js"] });
const named = Object.fromEntries(backends.map((backend) => [backend.name, backend]));

test("activations take at most 1.5 times the largest set that is alive at once", () => {
  // That set is the first convolution's output and the pool's.
  const alive = (112 * 112 + 56 * 56) * 64 * 4;
  assert.equal(named.wasm.peakLiveBytes, alive);
  assert.ok(named.wasm.activationBytes <= 1.5 * alive, `${named.wasm.activationBytes} bytes`);
});

test("besides weights, each backend of the default bundle fetches less than the README says", () => {
  const [, kilobytes] = readFileSync(join(ROOT, "README.md"), "utf8").match(/ResNet-18 \| Under (\d+) KB/);
  assert.ok(kilobytes <= 35);
  for (const { name, codeGzipBytes } of backends)
    assert.ok(codeGzipBytes < kilobytes * 1000, `${name}: ${codeGzipBytes} bytes`);
});

test("the GPU backends leave nothing to the CPU", () => {
  assert.deepEqual([named.webgpu.cpuFallbacks, named.webgl.cpuFallbacks], [[], []]);
});
