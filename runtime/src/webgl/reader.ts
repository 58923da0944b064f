import { TEXEL_BYTES, TEXEL_WORDS, type Texture } from "./texture.ts";

interface Staging {
  buffer: WebGLBuffer;
  bytes: number;
}

/** Reads textures back through pixel buffers, so that the page never blocks on the GPU. */
export class Reader {
  readonly #gl: WebGL2RenderingContext;
  readonly #all: Staging[] = [];
  readonly #busy = new Set<Staging>();

  constructor(gl: WebGL2RenderingContext) {
    this.#gl = gl;
  }

  get bytes(): number {
    return this.#all.reduce((sum, { bytes }) => sum + bytes, 0);
  }

  /** `settle` waits for the GPU, and rejects if its work cannot be trusted. */
  async read(texture: Texture, words: Uint32Array, settle: () => Promise<void>): Promise<void> {
    const gl = this.#gl;
    const rows = texture.rowsFor(Math.ceil(words.length / TEXEL_WORDS));
    const staging = this.#take(rows * texture.width * TEXEL_BYTES);
    try {
      texture.attach();
      gl.readPixels(0, 0, texture.width, rows, gl.RGBA_INTEGER, gl.UNSIGNED_INT, 0);
      await settle();
      gl.bindBuffer(gl.PIXEL_PACK_BUFFER, staging.buffer);
      gl.getBufferSubData(gl.PIXEL_PACK_BUFFER, 0, words);
      if (gl.isContextLost()) throw new Error("the WebGL context was lost while an output was being read");
    } catch (error) {
      // Its allocation may be what failed.
      staging.bytes = 0;
      throw error;
    } finally {
      this.#busy.delete(staging);
    }
  }

  dispose(): void {
    for (const { buffer } of this.#all.splice(0)) this.#gl.deleteBuffer(buffer);
  }

  /** Binds the first free buffer, so that a repeated run finds each at the size it needs. */
  #take(bytes: number): Staging {
    const gl = this.#gl;
    let staging = this.#all.find((each) => !this.#busy.has(each));
    if (!staging) {
      staging = { buffer: gl.createBuffer(), bytes: 0 };
      this.#all.push(staging);
    }
    this.#busy.add(staging);
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, staging.buffer);
    if (staging.bytes < bytes) gl.bufferData(gl.PIXEL_PACK_BUFFER, bytes, gl.STREAM_READ);
    staging.bytes = Math.max(staging.bytes, bytes);
    return staging;
  }
}
