const PRIME_1 = 0x9e3779b1 | 0;
const PRIME_2 = 0x85ebca77 | 0;
const STRIPE_BYTES = 16;
/** Short calls let the engine switch to optimised code early. */
const BLOCK_BYTES = 1 << 16;

function mix(lanes: Int32Array, words: Int32Array): void {
  let a = lanes[0];
  let b = lanes[1];
  let c = lanes[2];
  let d = lanes[3];
  for (let at = 0; at < words.length; at += 4) {
    a = (a + Math.imul(words[at], PRIME_2)) | 0;
    b = (b + Math.imul(words[at + 1], PRIME_2)) | 0;
    c = (c + Math.imul(words[at + 2], PRIME_2)) | 0;
    d = (d + Math.imul(words[at + 3], PRIME_2)) | 0;
    a = Math.imul((a << 13) | (a >>> 19), PRIME_1);
    b = Math.imul((b << 13) | (b >>> 19), PRIME_1);
    c = Math.imul((c << 13) | (c >>> 19), PRIME_1);
    d = Math.imul((d << 13) | (d >>> 19), PRIME_1);
  }
  lanes[0] = a;
  lanes[1] = b;
  lanes[2] = c;
  lanes[3] = d;
}

/**
 * Detects damaged and stale files at several gigabytes a second; it is no defence against forgery. The data, padded
 * with zeros to 16 bytes, is dealt out as little-endian words to four lanes that start at 1, 2, 3 and 4 and apply
 * xxHash32's round. The result is the lanes in hexadecimal. `data` must start on a multiple of four bytes.
 *
 * Visitors' browsers keep weights under this hash, so it must never change. docs/performance.md compares it with the
 * libraries and the platform call that could have taken its place.
 */
export class ContentHash {
  readonly #lanes = Int32Array.of(1, 2, 3, 4);
  #done = 0;

  /** Takes in what is new of the first `length` bytes. That is quickest just after they have been written. */
  advance(data: Uint8Array, length: number): void {
    const whole = length - (length % STRIPE_BYTES);
    while (this.#done < whole) {
      const bytes = Math.min(BLOCK_BYTES, whole - this.#done);
      mix(this.#lanes, new Int32Array(data.buffer, data.byteOffset + this.#done, bytes / 4));
      this.#done += bytes;
    }
  }

  finish(data: Uint8Array): string {
    this.advance(data, data.length);
    if (this.#done < data.length) {
      const tail = new Uint8Array(STRIPE_BYTES);
      tail.set(data.subarray(this.#done));
      mix(this.#lanes, new Int32Array(tail.buffer));
    }
    return Array.from(this.#lanes, (lane) => (lane >>> 0).toString(16).padStart(8, "0")).join("");
  }
}
