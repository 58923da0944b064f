/** The speed of a loop of nothing but independent multiply-adds: what no kernel on that backend can pass. */

import type { BackendName } from "../../src/api.ts";
import { requestAdapter } from "../../src/platform.ts";

/** Enough sums to hide a multiply-add's latency, and few enough to stay in x86's 16 vector registers. */
const SUMS = 12;

/** The best rate of several tries, in GFLOP/s. The first ones let the engine optimise the loop. */
async function bestRate(operations: number, work: () => unknown): Promise<number> {
  let best = Number.POSITIVE_INFINITY;
  const deadline = performance.now() + 400;
  for (let tries = 0; tries < 3 || performance.now() < deadline; tries++) {
    const start = performance.now();
    await work();
    best = Math.min(best, performance.now() - start);
  }
  return operations / best / 1e6;
}

/** Assembles `spin(rounds, factor)`, which does `sum = sum * factor + factor` on each of SUMS vectors a round. */
function spinModule(fused: boolean): Uint8Array<ArrayBuffer> {
  const [get, set, tee, simd, end] = [0x20, 0x21, 0x22, 0xfd, 0x0b];
  const [i32, f32, v128] = [0x7f, 0x7d, 0x7b];
  const [splat, add, multiply] = [
    [simd, 0x13],
    [simd, 0xe4, 0x01],
    [simd, 0xe6, 0x01],
  ] as const;
  const [relaxedMadd, firstLane] = [
    [simd, 0x85, 0x02],
    [simd, 0x1f, 0],
  ] as const;
  const [rounds, scalar, factor] = [0, 1, 2];
  const sums = Array.from({ length: SUMS }, (_, i) => factor + 1 + i);
  const sized = (bytes: number[]) => [(bytes.length & 0x7f) | 0x80, bytes.length >> 7, ...bytes];
  const step = fused ? [get, factor, get, factor, ...relaxedMadd] : [get, factor, ...multiply, get, factor, ...add];
  const body = [
    [1, SUMS + 1, v128],
    [get, scalar, ...splat, set, factor],
    // Each sum starts from a value of its own, or the engine would compute them as one.
    sums.flatMap((sum) => [get, sum - 1, get, factor, ...add, set, sum]),
    [0x03, 0x40], // loop
    sums.flatMap((sum) => [get, sum, ...step, set, sum]),
    [get, rounds, 0x41, 1, 0x6b, tee, rounds, 0x0d, 0, end], // while (--rounds)
    [get, factor, ...sums.flatMap((sum) => [get, sum, ...add]), ...firstLane, end],
  ].flat();
  const header = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
  const types = [1, ...sized([1, 0x60, 2, i32, f32, 1, f32])];
  const functions = [3, ...sized([1, 0])];
  const exported = [7, ...sized([1, 4, ...new TextEncoder().encode("spin"), 0, 0])];
  const code = [10, ...sized([1, ...sized(body)])];
  return new Uint8Array([header, types, functions, exported, code].flat());
}

async function wasmPeak(): Promise<number> {
  const rounds = 1_000_000;
  const { instance } = await WebAssembly.instantiate(spinModule(WebAssembly.validate(spinModule(true))));
  const { spin } = instance.exports as { spin(rounds: number, factor: number): number };
  return bestRate(rounds * SUMS * 4 * 2, () => spin(rounds, 0.5));
}

function spinScalars(rounds: number, x: number): number {
  let [a, b, c, d, e, f, g, h] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8];
  for (let round = 0; round < rounds; round++) {
    a = a * x + x;
    b = b * x + x;
    c = c * x + x;
    d = d * x + x;
    e = e * x + x;
    f = f * x + x;
    g = g * x + x;
    h = h * x + x;
  }
  return a + b + c + d + e + f + g + h;
}

function scalarPeak(): Promise<number> {
  const rounds = 1_000_000;
  return bestRate(rounds * 8 * 2, () => spinScalars(rounds, 0.5));
}

async function webGpuPeak(): Promise<number | undefined> {
  const adapter = await requestAdapter(navigator.gpu);
  if (!adapter) return undefined;
  const device = await adapter.requestDevice();
  const [rounds, groupSize] = [1024, 256];
  const sums = Array.from({ length: SUMS }, (_, i) => `sum${i}`);
  const code = `
    @group(0) @binding(0) var<storage, read_write> cell: vec4f;
    @compute @workgroup_size(${groupSize}) fn main(@builtin(global_invocation_id) id: vec3u) {
      let factor = cell + 0.5;
      ${sums.map((sum, i) => `var ${sum} = vec4f(0, 1, 2, 3) + f32(id.x + ${i * 4});`).join("\n")}
      for (var i = 0; i < ${rounds}; i++) { ${sums.map((sum) => `${sum} = fma(${sum}, factor, factor);`).join("\n")} }
      let total = ${sums.join(" + ")};
      if (total.x < 0) { cell = total; }
    }`;
  const compute = { module: device.createShaderModule({ code }) };
  const pipeline = await device.createComputePipelineAsync({ layout: "auto", compute });
  const buffer = device.createBuffer({ size: 16, usage: GPUBufferUsage.STORAGE });
  const entries = [{ binding: 0, resource: { buffer } }];
  const bindings = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  const spin = async (groups: number) => {
    const start = performance.now();
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, bindings);
    pass.dispatchWorkgroups(groups);
    pass.end();
    device.queue.submit([encoder.finish()]);
    await device.queue.onSubmittedWorkDone();
    return performance.now() - start;
  };
  // Grow the work until it dwarfs a round trip, on a phone or a data-centre card.
  let groups = 4;
  await spin(groups);
  while (groups < 32768 && (await spin(groups)) < 40) groups *= 2;
  const rate = await bestRate(groups * groupSize * rounds * SUMS * 4 * 2, () => spin(groups));
  device.destroy();
  return rate;
}

/** In GFLOP/s, for the threads given; undefined where there is no such loop. */
export async function measurePeak(backend: BackendName, threads: number): Promise<number | undefined> {
  if (backend === "wasm") return (await wasmPeak()) * threads;
  if (backend === "js") return scalarPeak();
  return backend === "webgpu" ? webGpuPeak() : undefined;
}
