/** The few shaders that belong to the runtime and not to a model. */

import { startCompiling } from "./shaders.ts";

const programs = new WeakMap<WebGL2RenderingContext, Map<string, WebGLProgram>>();

const PRELUDE = "#version 300 es\nprecision highp float;precision highp int;";

/** Makes the program current, and gives the way to find its uniforms. */
export function useProgram(
  gl: WebGL2RenderingContext,
  vertex: string,
  fragment: string,
): (name: string) => WebGLUniformLocation | null {
  const known = programs.get(gl) ?? new Map<string, WebGLProgram>();
  programs.set(gl, known);
  const program = known.get(fragment) ?? gl.createProgram();
  if (!known.has(fragment)) {
    const shaders = [
      startCompiling(gl, gl.VERTEX_SHADER, PRELUDE + vertex),
      startCompiling(gl, gl.FRAGMENT_SHADER, PRELUDE + fragment),
    ];
    for (const shader of shaders) gl.attachShader(program, shader);
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
      const log = shaders.map((shader) => gl.getShaderInfoLog(shader)).join("") || gl.getProgramInfoLog(program);
      throw new Error(`a shader did not compile: ${log ?? "the context was lost"}`);
    }
    known.set(fragment, program);
  }
  gl.useProgram(program);
  gl.activeTexture(gl.TEXTURE0);
  return (name) => gl.getUniformLocation(program, name);
}
