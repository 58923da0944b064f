import type { Shader, ShaderSource } from "./shaders.ts";
import { TEXEL_WORDS, type Texture } from "./texture.ts";

/** Its parameters are the word of the output at which the input starts, and the first texel to write. */
export const COPY_KERNEL: ShaderSource = {
  name: "copy",
  source: `#version 300 es
precision highp int;
precision highp float;
uniform highp usampler2D input0;
uniform ivec4 meta[2];
out uvec4 result;
void main() {
  int texel = (int(gl_FragCoord.y) << meta[0].y) + int(gl_FragCoord.x);
  if (texel < meta[1].x || texel >= meta[0].x) discard;
  uvec4 words;
  for (int lane = 0; lane < 4; lane++) {
    int word = max(texel * 4 + lane - meta[0].w, 0), from = word >> 2;
    words[lane] = texelFetch(input0, ivec2(from & ((1 << meta[0].z) - 1), from >> meta[0].z), 0)[word & 3];
  }
  result = words;
}`,
};

/** Copies the first `count` words of `from` to word `at` of `to`, and keeps the words before that. */
export function copyWords(
  gl: WebGL2RenderingContext,
  shader: Shader,
  [from, to]: [Texture, Texture],
  at: number,
  count: number,
): void {
  const first = Math.floor(at / TEXEL_WORDS);
  const end = Math.ceil((at + count) / TEXEL_WORDS);
  const kept = at % TEXEL_WORDS;
  if (kept) {
    // The first texel is shared with what is there already, so its leading channels are masked.
    shader.use([from, to], end, [at, first]);
    gl.colorMask(false, kept < 2, kept < 3, true);
    shader.drawTexel(to, first);
    gl.colorMask(true, true, true, true);
  }
  const firstWhole = Math.ceil(at / TEXEL_WORDS);
  shader.use([from, to], end, [at, firstWhole]);
  shader.drawRows(to, firstWhole, end);
}
