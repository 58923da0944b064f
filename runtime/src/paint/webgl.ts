import type { GlResident } from "../resident.ts";
import { useProgram } from "../webgl/programs.ts";
import { textureIn } from "../webgl/resident.ts";
import { COVER } from "../webgl/shaders.ts";
import { formOf, MOST_COLORS, Mode, type Plan, RANGE_SAMPLES } from "./plan.ts";

const COMMON = `uniform highp usampler2D elements;
uniform vec4 form[${3 + MOST_COLORS}];
uniform int shift;
float element(ivec2 at, int channel) {
  int place = (at.y * int(form[0].x) + at.x) * int(form[1].x) + channel * int(form[1].y), texel = place >> 2;
  uint word = texelFetch(elements, ivec2(texel & ((1 << shift) - 1), texel >> shift), 0)[place & 3];
  return form[2].w > 0. ? uintBitsToFloat(word) : float(int(word));
}
`;

// The three vertices find the range, which spares a pass.
const VERTEX = `${COMMON}flat out vec2 range;
void main() {
  range = form[2].z > 0. ? vec2(3e38, -3e38) : form[2].xy;
  for (int k = 0; k < ${RANGE_SAMPLES ** 2} && form[2].z > 0.; k++) {
    ivec2 at = ivec2(k % ${RANGE_SAMPLES}, k / ${RANGE_SAMPLES}) * (ivec2(form[0].xy) - 1) / ${RANGE_SAMPLES - 1};
    float value = element(at, int(form[0].w) == ${Mode.Picture} ? k % 3 : int(form[1].z));
    range = vec2(min(range.x, value), max(range.y, value));
  }
  range.y = range.x == range.y ? 0. : 1. / (range.y - range.x);
  ${COVER}
}`;

const FRAGMENT = `${COMMON}flat in vec2 range;
out vec4 result;
void main() {
  ivec2 at = ivec2(gl_FragCoord.x, form[0].y - gl_FragCoord.y);
  int mode = int(form[0].w), best = 0;
  for (int channel = 1; mode == ${Mode.Largest} && channel < int(form[0].z); channel++) {
    if (element(at, channel) > element(at, best)) best = channel;
  }
  float share = clamp((element(at, int(form[1].z)) - range.x) * range.y, 0., 1.);
  float position = mode == ${Mode.Largest} ? min(float(best), form[1].w) : share * form[1].w;
  float below = min(floor(position), form[1].w - 1.);
  result = mix(form[3 + int(below)], form[4 + int(below)], position - below);
  if (mode == ${Mode.Picture}) result = vec4((vec3(element(at, 0), element(at, 1), element(at, 2)) - range.x) * range.y, 1);
}`;

/** Gives the context's own canvas, which must be used at once. */
export function paintOnWebGl(elements: GlResident, plan: Plan): HTMLCanvasElement | OffscreenCanvas {
  const { gl } = elements;
  const { width, height } = plan;
  const texture = textureIn(gl, elements);
  if (gl.isContextLost()) throw new Error("cannot paint the tensor: the WebGL context is gone");
  if (gl.canvas.width !== width || gl.canvas.height !== height) Object.assign(gl.canvas, { width, height });
  if (gl.drawingBufferWidth < width || gl.drawingBufferHeight < height) {
    throw new RangeError(`a picture of ${width} x ${height} pixels is past this device's limit for a canvas`);
  }
  const uniform = useProgram(gl, VERTEX, FRAGMENT);
  texture.bind();
  gl.uniform4fv(uniform("form"), formOf(plan));
  gl.uniform1i(uniform("shift"), texture.shift);
  gl.bindFramebuffer(gl.FRAMEBUFFER, null);
  gl.viewport(0, 0, width, height);
  gl.drawArrays(gl.TRIANGLES, 0, 3);
  return gl.canvas;
}
