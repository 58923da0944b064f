import { type Frame, isVideo, toBitmap } from "./frame.ts";
import { bytesOf, checked, createBuffer, uploadPicture } from "./gpu.ts";
import type { Layout } from "./layout.ts";
import { formOf } from "./sample-form.ts";

const shaderFor = (kind: string) => `@group(0) @binding(0) var picture: ${kind};
@group(0) @binding(1) var bilinear: sampler;
@group(0) @binding(2) var<storage> form: array<vec4f, 8>;
@group(0) @binding(3) var<storage, read_write> elements: array<i32>;
@compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
let size = vec4u(form[7]);
if (any(id.xy >= size.xy)) { return; }
let at = vec3(vec2f(id.xy) + 0.5, 1);
let spot = vec2(dot(form[5].xyz, at), dot(form[6].xyz, at));
var texel = vec4f();
if (all(vec4(spot, at.xy) >= vec4(0, 0, form[4].xy)) && all(vec4(spot, at.xy) <= vec4(1, 1, form[4].zw))) {
texel = textureSampleBaseClampToEdge(picture, bilinear, spot);
}
let colour = vec4(round(texel.rgb * 255 + form[3].rgb * (1 - texel.a)), 1);
let pixel = id.y * size.x + id.x;
for (var channel = 0u; channel < size.z; channel++) {
let value = dot(form[channel], colour);
let place = select(pixel * size.z + channel, channel * size.x * size.y + pixel, size.w > 0);
elements[place] = select(bitcast<i32>(value), i32(floor(value + 0.5)), form[3].w > 0);
}
}`;

interface Sampling {
  pipeline: GPUComputePipeline;
  sampler: GPUSampler;
  form: GPUBuffer;
  hasWorked: boolean;
}

/** For each kind of texture. */
const samplings = new WeakMap<GPUDevice, Record<string, Sampling>>();

function samplingFor(device: GPUDevice, kind: string): Sampling {
  const known = samplings.get(device) ?? {};
  samplings.set(device, known);
  known[kind] ??= {
    pipeline: device.createComputePipeline({
      layout: "auto",
      compute: { module: device.createShaderModule({ code: shaderFor(kind) }) },
    }),
    sampler: device.createSampler({ magFilter: "linear", minFilter: "linear" }),
    form: createBuffer(device, 128),
    hasWorked: false,
  };
  return known[kind];
}

/** Nothing where the browser cannot do it. If the video is at fault, making a bitmap of it says so. */
function imported(device: GPUDevice, source: HTMLVideoElement | VideoFrame): GPUExternalTexture | undefined {
  try {
    return device.importExternalTexture({ source });
  } catch {
    return undefined;
  }
}

export async function sampleOnWebGpu(
  device: GPUDevice,
  frame: Frame,
  layout: Layout,
  isWhole: boolean,
): Promise<GPUBuffer> {
  const { source } = frame;
  const sample = (sampling: Sampling, picture: GPUBindingResource) => {
    const { pipeline, sampler, form } = sampling;
    const elements = createBuffer(device, bytesOf(layout) * layout.mixes.length);
    device.queue.writeBuffer(form, 0, formOf(frame, layout, isWhole));
    const entries = [picture, sampler, { buffer: form }, { buffer: elements }].map((resource, binding) => ({
      binding,
      resource,
    }));
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    pass.dispatchWorkgroups(Math.ceil(layout.width / 8), Math.ceil(layout.height / 8));
    pass.end();
    device.queue.submit([encoder.finish()]);
    return elements;
  };

  const video = isVideo(source) && imported(device, source);
  if (video) {
    const work = () => sample(samplingFor(device, "texture_external"), video);
    // Asking for errors is a round trip to the GPU's process. A buffer that could not be made still fails its run.
    if (samplings.get(device)?.texture_external?.hasWorked) return work();
    const elements = await checked(device, work);
    samplingFor(device, "texture_external").hasWorked = true;
    return elements;
  }
  const bitmap = isVideo(source) ? await toBitmap(source) : source;
  try {
    return await checked(device, (temporaries) =>
      sample(samplingFor(device, "texture_2d<f32>"), uploadPicture(device, bitmap, temporaries).createView()),
    );
  } finally {
    bitmap.close();
  }
}
