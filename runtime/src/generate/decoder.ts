/** Gives the logits that follow a sequence of tokens, and runs the model only on what its cache does not hold. */

import type { BackendName, Model, ScalarInput } from "../api.ts";
import { ARRAY_TYPES } from "../dtypes.ts";
import type { Settings } from "./settings.ts";

/** The most tokens in one run. It bounds the activations, and the time for which a CPU holds up its thread. */
const PIECE: Record<BackendName, number> = { webgpu: 512, native: 128, webgl: 64, wasm: 64, js: 16 };
const BUSY_MS = 4;

export interface Sequence {
  tokens: number[];
  /** What the encoder takes, if there is one. */
  source?: readonly number[] | undefined;
}

const NOTHING: Sequence = { tokens: [] };

/** Lets the event loop turn. A timer would be slowed to 4 ms, and to a second in a hidden tab. */
function breathe(): Promise<void> {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(undefined);
  });
}

function sharedLength(first: readonly number[], second: readonly number[]): number {
  let length = 0;
  while (length < first.length && first[length] === second[length]) length++;
  return length;
}

export class Decoder {
  readonly #model: Model;
  /** The model's methods as they were, before they were made to tell this object of their use. */
  readonly #own: Pick<Model, "run" | "reset" | "truncate">;
  readonly #feeding: Settings["feeding"];
  readonly #canTruncate: boolean;
  /** What the cache holds once the runs that were asked for have ended. */
  #cached = NOTHING;
  #breathedAt = -Infinity;

  constructor(model: Model, feeding: Settings["feeding"], canTruncate: boolean) {
    this.#model = model;
    this.#own = { ...model };
    this.#feeding = feeding;
    this.#canTruncate = canTruncate;
    for (const name of ["run", "warmup", "profile", "reset", "truncate"] as const) {
      const method = model[name] as (...given: unknown[]) => never;
      model[name] = (...given: unknown[]) => {
        this.#cached = NOTHING;
        return method(...given);
      };
    }
  }

  async logitsAfter(sequence: Sequence, signal: AbortSignal | undefined): Promise<Float32Array> {
    const { tokens, source } = sequence;
    for (let hasFailed = false; ; ) {
      if (performance.now() - this.#breathedAt > BUSY_MS) {
        await breathe();
        this.#breathedAt = performance.now();
      }
      signal?.throwIfAborted();
      const start = this.#reusableLength(sequence);
      const end = Math.min(tokens.length, start + this.#pieceAfter(start));
      try {
        const logits = await this.#run({ tokens: tokens.slice(0, end), source }, start);
        if (end === tokens.length) return logits;
      } catch (error) {
        this.#cached = NOTHING;
        // The cache goes with a lost device, and the tokens are enough to fill it again.
        if (hasFailed || !start) throw error;
        hasFailed = true;
      }
    }
  }

  #reusableLength({ tokens, source }: Sequence): number {
    if (source !== this.#cached.source) return 0;
    // The last token must run, for its logits.
    const shared = Math.min(sharedLength(this.#cached.tokens, tokens), tokens.length - 1);
    if (shared < this.#cached.tokens.length && !this.#canTruncate) return 0;
    // One run of all is faster than single runs of most.
    return this.#feeding === "singlyAfterFirst" && tokens.length > 2 * shared ? 0 : shared;
  }

  #pieceAfter(start: number): number {
    if (this.#feeding === "inPieces") return PIECE[this.#model.backend];
    return this.#feeding === "singlyAfterFirst" && !start ? Infinity : 1;
  }

  /** Asks for the cut and the run at once, so that no other call comes between them. */
  async #run(sequence: Sequence, start: number): Promise<Float32Array> {
    const { run, reset, truncate } = this.#own;
    const cut = start ? start < this.#cached.tokens.length && truncate(start) : reset();
    this.#cached = sequence;
    const [, { logits }] = await Promise.all([cut, run(this.#inputs(sequence, start))]);
    return logits.data as Float32Array;
  }

  #inputs({ tokens, source = [] }: Sequence, start: number): Record<string, ScalarInput> {
    const entries = this.#model.inputs.map(({ name, dtype, shape }) => {
      if (name === "use_cache_branch") return [name, start > 0];
      const [ids, from] = name.startsWith("encoder") ? [source, 0] : [tokens, start];
      const convert = (value: number) => (dtype === "int64" ? BigInt(value) : value) as never;
      const isMask = name.endsWith("attention_mask");
      const data = new ARRAY_TYPES[dtype === "float16" ? "float32" : dtype](ids.length - (isMask ? 0 : from));
      if (isMask) data.fill(convert(1));
      else
        for (let at = from; at < ids.length; at++) data[at - from] = convert(name.endsWith("input_ids") ? ids[at] : at);
      return [name, { data, shape: shape.length === 1 ? [data.length] : [1, data.length] }];
    });
    return Object.fromEntries(entries);
  }
}
