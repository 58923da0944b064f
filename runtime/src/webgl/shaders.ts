/** Compiles and draws kernels. `templates/webgl/kernel.glsl` is the other half of their conventions. */

import type { Kernel } from "../descriptor.ts";
import { roundUp } from "../dtypes.ts";
import type { Texture } from "./texture.ts";
import { poll } from "./waiting.ts";

/** Makes one triangle that covers the viewport. */
export const COVER = "gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1);";
const VERTEX_SOURCE = `#version 300 es\nvoid main() { ${COVER} }`;

/** Systems reset a GPU that spends about two seconds on one draw, so more arithmetic than this is drawn in bands. */
const MOST_OPERATIONS_A_DRAW = 2e9;

export type ShaderSource = Pick<Kernel, "name" | "source">;

export class Shader {
  readonly program: WebGLProgram;
  readonly #gl: WebGL2RenderingContext;
  readonly #name: string;
  readonly #fragment: WebGLShader;
  #meta: WebGLUniformLocation | null = null;

  constructor(gl: WebGL2RenderingContext, vertex: WebGLShader, { name, source = "" }: ShaderSource) {
    this.#gl = gl;
    this.#name = name;
    this.#fragment = startCompiling(gl, gl.FRAGMENT_SHADER, source);
    this.program = gl.createProgram();
    gl.attachShader(this.program, vertex);
    gl.attachShader(this.program, this.#fragment);
    gl.linkProgram(this.program);
  }

  /** Blocks until the program is linked. */
  complete(): void {
    const gl = this.#gl;
    if (!gl.getProgramParameter(this.program, gl.LINK_STATUS)) {
      const log = gl.getShaderInfoLog(this.#fragment) || gl.getProgramInfoLog(this.program);
      throw new Error(`the shader ${this.#name} did not compile: ${log ?? "the context was lost"}`);
    }
    this.#meta = gl.getUniformLocation(this.program, "meta");
    gl.useProgram(this.program);
    for (let at = gl.getProgramParameter(this.program, gl.ACTIVE_UNIFORMS); at-- > 0; ) {
      const input = gl.getActiveUniform(this.program, at)?.name.match(/^input(\d+)$/);
      if (input) gl.uniform1i(gl.getUniformLocation(this.program, input[0]), Number(input[1]));
    }
  }

  /** Sets up a draw from the inputs to the last operand. The shader leaves alone the texels from `texels` on. */
  use(operands: Texture[], texels: number, parameters: ArrayLike<number>): void {
    const gl = this.#gl;
    const output = operands[operands.length - 1];
    const meta = new Int32Array(roundUp(1 + operands.length + parameters.length, 4));
    meta[0] = texels;
    meta[1] = output.shift;
    for (let at = 0; at < operands.length - 1; at++) {
      meta[2 + at] = operands[at].shift;
      gl.activeTexture(gl.TEXTURE0 + at);
      operands[at].bind();
    }
    meta.set(parameters, 1 + operands.length);
    output.attach();
    gl.useProgram(this.program);
    gl.uniform4iv(this.#meta, meta);
  }

  /** Draws the texels [begin, end), and the rest of the rows that they lie in. */
  drawRows(output: Texture, begin: number, end: number, operations = 0): void {
    const top = begin >> output.shift;
    const bottom = output.rowsFor(end);
    const band = Math.ceil((bottom - top) / Math.ceil((operations + 1) / MOST_OPERATIONS_A_DRAW));
    for (let y = top; y < bottom; y += band) {
      if (y > top) this.#gl.flush();
      this.#draw(0, y, output.width, Math.min(band, bottom - y));
    }
  }

  drawTexel(output: Texture, texel: number): void {
    this.#draw(texel % output.width, texel >> output.shift, 1, 1);
  }

  dispose(): void {
    this.#gl.deleteProgram(this.program);
    this.#gl.deleteShader(this.#fragment);
  }

  #draw(x: number, y: number, width: number, height: number): void {
    this.#gl.viewport(x, y, width, height);
    this.#gl.drawArrays(this.#gl.TRIANGLES, 0, 3);
  }
}

export function startCompiling(gl: WebGL2RenderingContext, stage: GLenum, source: string): WebGLShader {
  const shader = gl.createShader(stage);
  if (!shader) throw new Error("the context was lost");
  gl.shaderSource(shader, source);
  gl.compileShader(shader);
  return shader;
}

/** Starts every compilation at once. The shaders may be used when `ready` has resolved. */
export function compileShaders(gl: WebGL2RenderingContext, kernels: ShaderSource[]) {
  const parallel = gl.getExtension("KHR_parallel_shader_compile");
  const vertex = startCompiling(gl, gl.VERTEX_SHADER, VERTEX_SOURCE);
  const shaders = kernels.map((kernel) => new Shader(gl, vertex, kernel));
  // The programs keep it alive.
  gl.deleteShader(vertex);
  const completeAll = async () => {
    for (const shader of shaders) {
      // Without the extension each shader blocks, but the page gets a turn between them.
      await poll(() => !parallel || gl.getProgramParameter(shader.program, parallel.COMPLETION_STATUS_KHR) !== false);
      shader.complete();
    }
  };
  return { shaders, ready: completeAll() };
}
