import { formOf, MOST_COLORS, Mode, type Plan, RANGE_SAMPLES } from "./plan.ts";

// The three vertices find the range, which spares a pass.
const SHADER = `@group(0) @binding(0) var<uniform> form: array<vec4f, ${3 + MOST_COLORS}>;
@group(0) @binding(1) var<storage> elements: array<i32>;
struct Corner { @builtin(position) at: vec4f, @location(0) @interpolate(flat) range: vec2f }
fn element(at: vec2i, channel: i32) -> f32 {
let word = elements[(at.y * i32(form[0].x) + at.x) * i32(form[1].x) + channel * i32(form[1].y)];
return select(f32(word), bitcast<f32>(word), form[2].w > 0);
}
@vertex fn corner(@builtin(vertex_index) n: u32) -> Corner {
var range = select(form[2].xy, vec2(3e38, -3e38), form[2].z > 0);
for (var k = 0; k < ${RANGE_SAMPLES ** 2} && form[2].z > 0; k++) {
let at = vec2(k % ${RANGE_SAMPLES}, k / ${RANGE_SAMPLES}) * (vec2i(form[0].xy) - 1) / ${RANGE_SAMPLES - 1};
let value = element(at, select(i32(form[1].z), k % 3, form[0].w == ${Mode.Picture}));
range = vec2(min(range.x, value), max(range.y, value));
}
let scale = select(1 / (range.y - range.x), 0, range.x == range.y);
return Corner(vec4(select(-1.0, 3, n == 1), select(-1.0, 3, n == 2), 0, 1), vec2(range.x, scale));
}
@fragment fn pixel(it: Corner) -> @location(0) vec4f {
let at = vec2i(it.at.xy);
if (form[0].w == ${Mode.Picture}) { return vec4((vec3(element(at, 0), element(at, 1), element(at, 2)) - it.range.x) * it.range.y, 1); }
var position = saturate((element(at, i32(form[1].z)) - it.range.x) * it.range.y) * form[1].w;
if (form[0].w == ${Mode.Largest}) {
var best = 0;
for (var channel = 1; channel < i32(form[0].z); channel++) { if (element(at, channel) > element(at, best)) { best = channel; } }
position = min(f32(best), form[1].w);
}
let below = min(floor(position), form[1].w - 1);
return mix(form[3 + i32(below)], form[4 + i32(below)], position - below);
}`;

interface Painter {
  canvas: OffscreenCanvas;
  context: GPUCanvasContext;
  pipeline: GPURenderPipeline;
  form: GPUBuffer;
}

const painters = new WeakMap<GPUDevice, Painter>();

function createPainter(device: GPUDevice, size: number): Painter {
  const canvas = new OffscreenCanvas(1, 1);
  const context = canvas.getContext("webgpu") as GPUCanvasContext;
  const format = navigator.gpu.getPreferredCanvasFormat();
  context.configure({ device, format, alphaMode: "premultiplied" });
  const module = device.createShaderModule({ code: SHADER });
  const pipeline = device.createRenderPipeline({
    layout: "auto",
    vertex: { module },
    fragment: { module, targets: [{ format }] },
  });
  const form = device.createBuffer({ size, usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST });
  return { canvas, context, pipeline, form };
}

/** `show` must use the canvas at once. The promise tells of an error afterwards. */
export async function paintOnWebGpu(
  device: GPUDevice,
  elements: GPUBuffer,
  plan: Plan,
  show: (canvas: OffscreenCanvas) => void,
): Promise<void> {
  let verdict: Promise<GPUError | null>;
  device.pushErrorScope("validation");
  try {
    const numbers = formOf(plan);
    const painter = painters.get(device) ?? createPainter(device, numbers.byteLength);
    painters.set(device, painter);
    const { canvas, context, pipeline, form } = painter;
    if (canvas.width !== plan.width || canvas.height !== plan.height)
      Object.assign(canvas, { width: plan.width, height: plan.height });
    device.queue.writeBuffer(form, 0, numbers);
    const encoder = device.createCommandEncoder();
    const view = context.getCurrentTexture().createView();
    const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }] });
    const entries = [form, elements].map((buffer, binding) => ({ binding, resource: { buffer } }));
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    pass.draw(3);
    pass.end();
    device.queue.submit([encoder.finish()]);
    show(canvas);
  } finally {
    verdict = device.popErrorScope();
  }
  const error = await verdict;
  if (error) throw new Error(`the GPU could not paint the tensor: ${error.message}`);
}
