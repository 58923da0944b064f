import { roundUp } from "../dtypes.ts";

export const TEXEL_BYTES = 16;
export const TEXEL_WORDS = 4;
/** The largest texture that every device allows. Shaders read a larger weight as a stack of layers. */
export const MOST_FLAT_WEIGHT_BYTES = 64 << 20;
/** Every device allows this many. */
const MOST_LAYERS = 256;

const sides = new WeakMap<WebGL2RenderingContext, number>();

/** The most texels along either axis. Asking the context may wait for the GPU, so that is done once. */
export function longestSide(gl: WebGL2RenderingContext): number {
  const side =
    sides.get(gl) ?? Math.min(gl.getParameter(gl.MAX_TEXTURE_SIZE), ...gl.getParameter(gl.MAX_VIEWPORT_DIMS));
  sides.set(gl, side);
  return side;
}

const widestShift = (side: number) => Math.floor(Math.log2(side));
export const mostTextureBytes = (side: number): number => 2 ** widestShift(side) * side * TEXEL_BYTES;

/**
 * Untyped memory: four consecutive 32-bit words to a texel, and texels in row-major order. An integer format keeps
 * every bit, and WebGL2 can render to it with no extension.
 */
export class Texture {
  /** The width is 2 to this power, so that a shader finds a texel without dividing. */
  readonly shift: number;
  readonly width: number;
  /** The rows of all layers together. */
  readonly height: number;
  readonly #isLayered: boolean;
  readonly #handle: WebGLTexture;
  readonly #gl: WebGL2RenderingContext;
  #framebuffer: WebGLFramebuffer | null = null;

  /** `side` is the most texels that the device allows along either axis. No draw can write a layered texture. */
  constructor(gl: WebGL2RenderingContext, side: number, bytes: number, isLayered = false) {
    const texels = Math.max(1, Math.ceil(bytes / TEXEL_BYTES));
    // A square wastes little in its last row, and fits whenever any shape does.
    this.shift = Math.min(Math.ceil(Math.log2(isLayered ? texels / MOST_LAYERS : texels) / 2), widestShift(side));
    const width = 1 << this.shift;
    this.width = width;
    this.height = roundUp(this.rowsFor(texels), isLayered ? width : 1);
    if (!isLayered && this.height > side) {
      const most = mostTextureBytes(side);
      throw new RangeError(`a tensor of ${bytes} bytes is past this device's texture limit of ${most} bytes`);
    }
    this.#gl = gl;
    this.#isLayered = isLayered;
    this.#handle = gl.createTexture();
    const target = this.bind();
    gl.texParameteri(target, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.texParameteri(target, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
    if (isLayered) gl.texStorage3D(target, 1, gl.RGBA32UI, width, width, this.height / width);
    else gl.texStorage2D(target, 1, gl.RGBA32UI, width, this.height);
  }

  get bytes(): number {
    return this.width * this.height * TEXEL_BYTES;
  }

  rowsFor(texels: number): number {
    return Math.ceil(texels / this.width);
  }

  /** Puts this on the active texture unit, and gives its target. */
  bind(): GLenum {
    const target = this.#isLayered ? this.#gl.TEXTURE_2D_ARRAY : this.#gl.TEXTURE_2D;
    this.#gl.bindTexture(target, this.#handle);
    return target;
  }

  /** Makes this the texture that draws write and that `readPixels` reads. */
  attach(): void {
    const gl = this.#gl;
    const isNew = !this.#framebuffer;
    this.#framebuffer ??= gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.#framebuffer);
    if (isNew) gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, this.#handle, 0);
  }

  /** Writes `data`, which must be aligned to a word, from the texel `first` on. Zeros complete its last texel. */
  upload(first: number, { buffer, byteOffset, byteLength }: ArrayBufferView): void {
    const whole = Math.floor(byteLength / TEXEL_BYTES);
    this.#uploadTexels(first, new Uint32Array(buffer, byteOffset, whole * TEXEL_WORDS));
    if (byteLength % TEXEL_BYTES === 0) return;
    const last = new Uint8Array(TEXEL_BYTES);
    last.set(new Uint8Array(buffer, byteOffset + whole * TEXEL_BYTES, byteLength % TEXEL_BYTES));
    this.#uploadTexels(first + whole, new Uint32Array(last.buffer));
  }

  dispose(): void {
    this.#gl.deleteFramebuffer(this.#framebuffer);
    this.#gl.deleteTexture(this.#handle);
  }

  /** A run of texels is the end of a row, whole rows in each layer that it crosses, and the start of a row. */
  #uploadTexels(first: number, words: Uint32Array): void {
    const gl = this.#gl;
    const target = this.bind();
    const layerHeight = this.#isLayered ? this.width : this.height;
    const count = words.length / TEXEL_WORDS;
    for (let done = 0; done < count; ) {
      const x = (first + done) % this.width;
      const row = (first + done) >> this.shift;
      const y = row % layerHeight;
      const columns = Math.min(count - done, this.width - x);
      const rows = columns === this.width ? Math.min((count - done) >> this.shift, layerHeight - y) : 1;
      const part = words.subarray(done * TEXEL_WORDS, (done + columns * rows) * TEXEL_WORDS);
      const pixels = [gl.RGBA_INTEGER, gl.UNSIGNED_INT, part] as const;
      if (this.#isLayered) gl.texSubImage3D(target, 0, x, y, row >> this.shift, columns, rows, 1, ...pixels);
      else gl.texSubImage2D(target, 0, x, y, columns, rows, ...pixels);
      done += columns * rows;
    }
  }
}
