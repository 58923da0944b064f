import { roundUp } from "../dtypes.ts";

export const PAGE_BYTES = 1 << 16;
export const MOST_PAGES = 1 << 16;
export const ALIGNMENT = 64;
/** Kernels may read this far past the end of anything. */
const OVERREAD_BYTES = 64;

export interface Block {
  address: number;
  bytes: number;
}

type Growable = Pick<WebAssembly.Memory, "buffer"> & { grow(pages: number): void };

const mebibytes = (bytes: number) => Math.ceil(bytes / 2 ** 20);

/** A first-fit allocator over wasm memory, which it grows by no more than is needed: that memory never shrinks. */
export class Heap {
  readonly #memory: Growable;
  /** No block has ever reached past this address. */
  usedBytes: number;
  /** By rising address. No two touch, and none touches `#top`. */
  readonly #gaps: Block[] = [];
  #top: number;

  constructor(memory: Growable, base: number) {
    this.#memory = memory;
    this.#top = roundUp(base, ALIGNMENT);
    this.usedBytes = base;
  }

  allocate(wanted: number): Block {
    const bytes = roundUp(wanted || 1, ALIGNMENT);
    const at = this.#gaps.findIndex((gap) => gap.bytes >= bytes);
    if (at < 0) {
      this.#reach(this.#top + bytes + OVERREAD_BYTES);
      this.#top += bytes;
      this.usedBytes = Math.max(this.usedBytes, this.#top);
      return { address: this.#top - bytes, bytes };
    }
    const gap = this.#gaps[at];
    gap.address += bytes;
    gap.bytes -= bytes;
    if (!gap.bytes) this.#gaps.splice(at, 1);
    return { address: gap.address - bytes, bytes };
  }

  /** The block's contents stay as they are until something else is written there. */
  free(block: Block | undefined): void {
    if (!block) return;
    const gaps = this.#gaps;
    let { address } = block;
    let end = address + block.bytes;
    let at = gaps.findLastIndex((gap) => gap.address < address) + 1;
    if (gaps[at]?.address === end) end += gaps.splice(at, 1)[0].bytes;
    if (at && gaps[at - 1].address + gaps[at - 1].bytes === address) address = gaps.splice(--at, 1)[0].address;
    if (end === this.#top) this.#top = address;
    else gaps.splice(at, 0, { address, bytes: end - address });
  }

  #reach(end: number): void {
    const pages = Math.ceil(end / PAGE_BYTES);
    if (pages > MOST_PAGES) {
      throw new RangeError(`out of memory: this needs ${mebibytes(end)} MiB, and WebAssembly can address only 4 GiB`);
    }
    const missing = pages - this.#memory.buffer.byteLength / PAGE_BYTES;
    try {
      if (missing > 0) this.#memory.grow(missing);
    } catch {
      throw new RangeError(`out of memory: this device refused to give WebAssembly ${mebibytes(end)} MiB`);
    }
  }
}
