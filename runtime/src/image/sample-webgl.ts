import type { GlResident } from "../resident.ts";
import { useProgram } from "../webgl/programs.ts";
import { createResident, textureIn } from "../webgl/resident.ts";
import { COVER } from "../webgl/shaders.ts";
import type { Frame } from "./frame.ts";
import type { Layout } from "./layout.ts";
import { formOf } from "./sample-form.ts";

const FRAGMENT = `uniform highp sampler2D picture;
uniform vec4 form[8];
uniform int shift;
out uvec4 result;
void main() {
  ivec4 size = ivec4(form[7]);
  int pixels = size.x * size.y, first = ((int(gl_FragCoord.y) << shift) + int(gl_FragCoord.x)) * 4;
  uvec4 words;
  for (int lane = 0; lane < 4; lane++) {
    int place = min(first + lane, pixels * size.z - 1);
    int pixel = size.w > 0 ? place % pixels : place / size.z, channel = size.w > 0 ? place / pixels : place % size.z;
    vec3 at = vec3(pixel % size.x, pixel / size.x, 1) + vec3(0.5, 0.5, 0);
    vec4 spot = vec4(dot(form[5].xyz, at), dot(form[6].xyz, at), at.xy);
    bool isInside = all(greaterThanEqual(spot, vec4(0, 0, form[4].xy))) && all(lessThanEqual(spot, vec4(1, 1, form[4].zw)));
    vec4 texel = isInside ? textureLod(picture, spot.xy, 0.) : vec4(0);
    float value = dot(form[channel], vec4(roundEven(texel.rgb * 255. + form[3].rgb * (1. - texel.a)), 1));
    words[lane] = form[3].w > 0. ? uint(int(floor(value + .5))) : floatBitsToUint(value);
  }
  result = words;
}`;

const pictures = new WeakMap<WebGL2RenderingContext, WebGLTexture>();

/** An error shows in the next run, which asks the context for them. */
export function sampleOnWebGl(gl: WebGL2RenderingContext, frame: Frame, layout: Layout, isWhole: boolean): GlResident {
  const uniform = useProgram(gl, `void main() { ${COVER} }`, FRAGMENT);
  const picture = pictures.get(gl) ?? gl.createTexture();
  pictures.set(gl, picture);
  gl.bindTexture(gl.TEXTURE_2D, picture);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
  for (const axis of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(gl.TEXTURE_2D, axis, gl.CLAMP_TO_EDGE);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, frame.source);

  const elements = createResident(gl, 4 * layout.width * layout.height * layout.mixes.length);
  const output = textureIn(gl, elements);
  output.attach();
  gl.bindTexture(gl.TEXTURE_2D, picture);
  gl.uniform4fv(uniform("form"), formOf(frame, layout, isWhole));
  gl.uniform1i(uniform("shift"), output.shift);
  gl.viewport(0, 0, output.width, output.height);
  gl.drawArrays(gl.TRIANGLES, 0, 3);
  return elements;
}
