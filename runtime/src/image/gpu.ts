/** Does what `cpu.ts` does, with the same whole numbers, in two dispatches and without reading the picture back. */

import { convertOnCpu } from "./cpu.ts";
import type { Layout } from "./layout.ts";
import { type Passes, WEIGHT_BITS } from "./taps.ts";

// The first dispatch resizes one axis of the picture into `between`, and the second the other axis into `elements`.
// `pitch` is the width of `between` where that is read, and otherwise zero.
const SHADER = `struct Form { mixes: array<vec4f, 3>, blank: vec4f, size: vec2i, stride: i32, axis: i32, pitch: i32, channels: i32, pixel_stride: i32, channel_stride: i32 }
@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var<storage, read_write> between: array<u32>;
@group(0) @binding(2) var<storage, read_write> elements: array<f32>;
@group(0) @binding(3) var<storage> form: Form;
@group(0) @binding(4) var<storage> taps: array<i32>;
@compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
let at = vec2i(id.xy);
if (any(at >= form.size)) { return; }
let row = at[form.axis] * form.stride;
var sum = vec4i(${1 << (WEIGHT_BITS - 1)});
for (var tap = 0; tap < taps[row + 1]; tap++) {
var source = at;
source[form.axis] = taps[row] + tap;
var pixel: vec4f;
if (form.pitch > 0) { pixel = unpack4x8unorm(between[source.y * form.pitch + source.x]) * 255; }
else { let texel = textureLoad(picture, source, 0); pixel = texel * 255 + form.blank * (1 - texel.a); }
sum += vec4i(round(pixel)) * taps[row + 2 + tap];
}
let colour = vec4(select(form.blank, clamp(vec4f(sum >> vec4(${WEIGHT_BITS})), vec4(0), vec4(255)), taps[row + 1] > 0).rgb, 1);
let place = at.y * form.size.x + at.x;
if (form.pitch == 0) { between[place] = pack4x8unorm(colour / 255); return; }
for (var channel = 0; channel < form.channels; channel++) {
elements[place * form.pixel_stride + channel * form.channel_stride] = dot(form.mixes[channel], colour);
}
}`;

const pipelines = new WeakMap<GPUDevice, GPUComputePipeline>();

export const bytesOf = ({ width, height }: { width: number; height: number }) => 4 * width * height;

export function createBuffer(device: GPUDevice, size: number): GPUBuffer {
  const { STORAGE, COPY_SRC, COPY_DST } = GPUBufferUsage;
  return device.createBuffer({ size, usage: STORAGE | COPY_SRC | COPY_DST });
}

type Temporaries = (GPUBuffer | GPUTexture)[];

/** Rejects if the GPU refuses any of `work`. What that adds to its list is destroyed after it. */
export async function checked<Result>(device: GPUDevice, work: (temporaries: Temporaries) => Result): Promise<Result> {
  const temporaries: Temporaries = [];
  device.pushErrorScope("out-of-memory");
  device.pushErrorScope("validation");
  let result: Result;
  let errors: Promise<(GPUError | null)[]>;
  try {
    result = work(temporaries);
  } finally {
    for (const temporary of temporaries) temporary.destroy();
    errors = Promise.all([device.popErrorScope(), device.popErrorScope()]);
  }
  const error = (await errors).find(Boolean);
  if (error) throw new Error(`the GPU could not convert the picture: ${error.message}`);
  return result;
}

export function uploadPicture(device: GPUDevice, bitmap: ImageBitmap, temporaries: Temporaries): GPUTexture {
  const size = [bitmap.width, bitmap.height];
  const texture = device.createTexture({
    size,
    format: "rgba8unorm",
    usage: GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.COPY_DST | GPUTextureUsage.RENDER_ATTACHMENT,
  });
  temporaries.push(texture);
  device.queue.copyExternalImageToTexture({ source: bitmap }, { texture, premultipliedAlpha: true }, size);
  return texture;
}

function submit(
  device: GPUDevice,
  bitmap: ImageBitmap,
  layout: Layout,
  passes: Passes,
  elements: GPUBuffer,
  temporaries: Temporaries,
): void {
  const { mixes } = layout;
  const pipeline =
    pipelines.get(device) ??
    device.createComputePipeline({ layout: "auto", compute: { module: device.createShaderModule({ code: SHADER }) } });
  pipelines.set(device, pipeline);
  const texture = uploadPicture(device, bitmap, temporaries);
  const between = createBuffer(device, bytesOf(passes[0]));
  temporaries.push(between);
  const upload = (words: Int32Array<ArrayBuffer>) => {
    const buffer = createBuffer(device, words.byteLength);
    temporaries.push(buffer);
    device.queue.writeBuffer(buffer, 0, words);
    return { buffer };
  };

  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  for (const [at, { table, stride, axis, width, height }] of passes.entries()) {
    const form = new Int32Array(24);
    const floats = new Float32Array(form.buffer);
    floats.set(mixes.flat());
    floats.set(layout.background, 12);
    form.set(
      [width, height, stride, axis, at && passes[0].width, mixes.length, layout.pixelStride, layout.channelStride],
      16,
    );
    const resources = [texture.createView(), { buffer: between }, { buffer: elements }, upload(form), upload(table)];
    const entries = resources.map((resource, binding) => ({ binding, resource }));
    pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    pass.dispatchWorkgroups(Math.ceil(width / 8), Math.ceil(height / 8));
  }
  pass.end();
  device.queue.submit([encoder.finish()]);
}

/** Gives float32 elements. */
export function convertOnGpu(
  device: GPUDevice,
  bitmap: ImageBitmap,
  layout: Layout,
  passes: Passes,
): Promise<GPUBuffer> {
  const { maxTextureDimension2D, maxStorageBufferBindingSize } = device.limits;
  const fits =
    Math.max(bitmap.width, bitmap.height) <= maxTextureDimension2D && bytesOf(passes[0]) <= maxStorageBufferBindingSize;
  return checked(device, (temporaries) => {
    const elements = createBuffer(device, bytesOf(layout) * layout.mixes.length);
    if (fits) submit(device, bitmap, layout, passes, elements, temporaries);
    else device.queue.writeBuffer(elements, 0, convertOnCpu(bitmap, layout, passes));
    return elements;
  });
}
