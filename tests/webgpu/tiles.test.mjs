// What a tiled product does besides its sums: the Map before it, and other tiles on a small GPU.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { mapped, product, shaped, sum } from "../kernels/reference.mjs";
import { launchesOf } from "../kernels/report.mjs";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { Site } from "../runtime/support/site.mjs";
import { compileGraph, testGraph } from "../support/graphs.mjs";
import { tensor } from "../support/tensors.mjs";

const stored = ({ shape, data }) => tensor("float32", shape, data);
const hasLaunches = (count) => (bundle) => assert.equal(launchesOf(bundle)[0].steps.length, count);

function normed(x, gains) {
  const [, width] = x.shape;
  const rowOf = (at) => Array.from(x.data.slice(at - (at % width), at - (at % width) + width));
  return mapped(x, (value, at) => {
    const mean = sum(rowOf(at)) / width;
    const variance = sum(rowOf(at).map((other) => (other - mean) ** 2)) / width;
    return ((value - mean) / Math.sqrt(variance + 1e-5)) * gains.data[at % width];
  });
}

for (const [rows, depth, columns, options, atol] of [
  [37, 70, 45, [], 1e-4],
  [197, 96, 288, [], 1e-4],
  [197, 96, 288, ["--precision=f16"], 0.1],
]) {
  const [x, gains, w] = [
    mapped(shaped([rows, depth], 1), (value) => value + 3),
    shaped([depth], 2),
    shaped([depth, columns], 3),
  ];
  testGraph(
    `a norm of [${rows}, ${depth}] is computed by the product after it ${options}`,
    `g (float[${rows},${depth}] x, float[${depth}] gains, float[${depth},${columns}] w) => (float[${rows},${columns}] y) {
      even = LayerNormalization(x, gains)
      y = MatMul(even, w)
    }`,
    {
      backends: ["webgpu"],
      options,
      constants: { gains: stored(gains), w: stored(w) },
      inputs: { x },
      outputs: { y: product(normed(x, gains), w) },
      inspect: hasLaunches(1),
      atol,
    },
  );
}

{
  const [x, gates, w, skip] = [shaped([49, 72], 1), shaped([72], 2), shaped([72, 24], 3), shaped([49, 24], 4)];
  const sums = product(
    mapped(x, (value, at) => value * gates.data[at % 72]),
    w,
  );
  testGraph(
    "a gate is computed by both products that read it",
    `g (float[49,72] x, float[72] gates, float[72,24] w, float[49,24] skip) => (float[49,24] y, float[49,24] z) {
      gated = Mul(x, gates)
      sums = MatMul(gated, w)
      y = Add(sums, skip)
      opposite = Neg(w)
      z = MatMul(gated, opposite)
    }`,
    {
      backends: ["webgpu"],
      constants: { w: stored(w) },
      inputs: { x, gates, skip },
      outputs: { y: mapped(sums, (value, at) => value + skip.data[at]), z: mapped(sums, (value) => -value) },
      inspect: hasLaunches(2),
    },
  );
}

test("a phone's GPU runs fewer, larger workgroups than a card does, and gives the same sums", async (t) => {
  const [x, w] = [shaped([49, 2048], 1), shaped([2048, 256], 2)];
  const model = "g (float[49,2048] x, float[2048,256] w) => (float[49,256] y) { y = MatMul(x, w) }";
  const { folder } = await compileGraph({ model, constants: { w: stored(w) } }, ["webgpu"]);
  const descriptor = readdirSync(folder).find((name) => /^webgpu\..*json$/.test(name));
  const { steps } = JSON.parse(readFileSync(join(folder, descriptor), "utf8"));
  const expected = product(x, w).data;
  const [site, newVisitor] = [await Site.start(t, folder), await launchChromium()];

  const groupsOn = async (vendor) => {
    const { value, error } = await site.run(
      await newVisitor(t),
      async ([vendor, x]) => {
        Object.defineProperty(GPUDevice.prototype, "adapterInfo", { value: { vendor } });
        const groups = [];
        const { dispatchWorkgroups } = GPUComputePassEncoder.prototype;
        GPUComputePassEncoder.prototype.dispatchWorkgroups = function (across, down) {
          groups.push(across * down);
          dispatchWorkgroups.call(this, across, down);
        };
        const loaded = await (await import("/index.js")).load({ backend: "webgpu" });
        return { y: [...(await loaded.run({ x: Float32Array.from(x) })).y.data], groups };
      },
      [vendor, [...x.data]],
    );
    assert.ifError(error);
    assert.ok(
      expected.every((y, at) => Math.abs(y - value.y[at]) < 1e-3),
      vendor,
    );
    return value.groups;
  };
  const planned = (small) => steps.filter((step) => step.small === small).map(({ work }) => work);
  const [onPhone, onCard] = [await groupsOn("qualcomm"), await groupsOn("nvidia")];
  assert.deepEqual([onPhone, onCard], [planned(true), planned(false)]);
  assert.ok(sum(onPhone) < sum(onCard) / 2, `${onPhone} and ${onCard}`);
});
