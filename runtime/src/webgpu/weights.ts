/** Weights share a few large buffers, because each buffer that a submit touches adds to its cost. */

import type { Descriptor } from "../descriptor.ts";
import { forEachWeightPart } from "../device.ts";
import { roundUp } from "../dtypes.ts";
import { WORD_BYTES } from "../words.ts";
import type { Gpu } from "./gpu.ts";
import { BINDING_ALIGNMENT, PIECE_BYTES, QUAD_BYTES } from "./layout.ts";

const SHARED_BYTES = 64 << 20;
/** Small writes with frequent submits let Dawn reuse its staging memory, which is five times as fast as getting more. */
const WRITE_BYTES = 256 << 10;
const SUBMIT_BYTES = 1 << 20;

function inWholeWords(bytes: Uint8Array): Uint8Array<ArrayBuffer> {
  if (bytes.length % WORD_BYTES === 0) return bytes as Uint8Array<ArrayBuffer>;
  const padded = new Uint8Array(roundUp(bytes.length, WORD_BYTES));
  padded.set(bytes);
  return padded;
}

export class Weights {
  /** The pieces of each weight. Those that only the CPU reads have none. */
  readonly bindings: Required<GPUBufferBinding>[][] = [];
  #unsubmittedBytes = 0;
  readonly #gpu: Gpu;
  readonly #descriptor: Descriptor;

  constructor(gpu: Gpu, descriptor: Descriptor) {
    this.#gpu = gpu;
    this.#descriptor = descriptor;
    let gathered: [weight: number, offset: number, size: number][] = [];
    let end = 0;
    const place = () => {
      const buffer = gpu.createTensor(end, "a weight");
      for (const [weight, offset, size] of gathered) this.bindings[weight].push({ buffer, offset, size });
      gathered = [];
      end = 0;
    };
    for (const tensor of descriptor.tensors) {
      if (!("weight" in tensor) || tensor.host) continue;
      const bytes = roundUp(descriptor.weights[tensor.weight][1] || 1, QUAD_BYTES);
      this.bindings[tensor.weight] = [];
      for (let done = 0; done < bytes; done += PIECE_BYTES) {
        const size = Math.min(bytes - done, PIECE_BYTES);
        if (end && end + size > SHARED_BYTES) place();
        const offset = roundUp(end, BINDING_ALIGNMENT);
        gathered.push([tensor.weight, offset, size]);
        end = offset + size;
      }
    }
    if (end) place();
  }

  receive(fileOffset: number, file: Uint8Array): void {
    const { queue } = this.#gpu.device;
    forEachWeightPart(this.#descriptor, fileOffset, file, (weight, start, part) => {
      const pieces = this.bindings[weight];
      for (let done = 0; pieces && done < part.length; ) {
        const at = start + done;
        const { buffer, offset } = pieces[Math.floor(at / PIECE_BYTES)];
        // No write crosses a multiple of its size, and so none crosses into the next piece.
        const bytes = part.subarray(done, done + WRITE_BYTES - (at % WRITE_BYTES));
        queue.writeBuffer(buffer, offset + (at % PIECE_BYTES), inWholeWords(bytes));
        done += bytes.length;
        this.#unsubmittedBytes += bytes.length;
        if (this.#unsubmittedBytes < SUBMIT_BYTES) continue;
        queue.submit([]);
        this.#unsubmittedBytes = 0;
      }
    });
  }
}
