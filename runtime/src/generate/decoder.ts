/** Gives the token that follows a sequence of tokens, and runs the model only on what its cache does not hold. */

import type { BackendName, Model, ScalarInput, Tensor } from "../api.ts";
import { CHOSEN, type Choice, type RunSettings } from "../choice.ts";
import { Pacer } from "../pacing.ts";
import { wholeNumbers } from "../whole-numbers.ts";
import { requireFinite, sample } from "./sampler.ts";
import type { Settings } from "./settings.ts";

/** The most tokens in one run. It bounds the activations, and the time for which a CPU holds up its thread. */
const PIECE: Record<BackendName, number> = { webgpu: 512, native: 128, webgl: 64, wasm: 64, js: 16 };

export interface Sequence {
  tokens: number[];
  /** What the encoder takes, if there is one. */
  source?: readonly number[] | undefined;
}

/** What one call of `generate` wants, for all of its tokens. */
export interface Wanted {
  /** The caller adds each token that it is given. */
  sequence: Sequence;
  /** No token is wanted after a longer sequence. */
  longest: number;
  choiceAfter(length: number): Choice;
  signal: AbortSignal | undefined;
}

type Outputs = Record<string, Tensor>;

/** A run that was asked for before its token was known. It counts for as long as the cache is what it left. */
interface RunAhead {
  wanted: Wanted;
  cached: Sequence;
  outputs: Promise<Outputs>;
}

const NOTHING: Sequence = { tokens: [] };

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
  readonly #pacer = new Pacer();
  /** What the cache holds once the runs that were asked for have ended. */
  #cached = NOTHING;
  #ahead: RunAhead | undefined;
  #choosesOnGpu = false;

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

  async nextToken(wanted: Wanted): Promise<number> {
    const { tokens } = wanted.sequence;
    const choice = wanted.choiceAfter(tokens.length);
    choice.history = choice.repetitionPenalty === 1 ? [] : tokens;
    const { logits, [CHOSEN]: chosen } = await this.#runToEnd(wanted, choice);
    if (!chosen) {
      // After a lost device, the run ahead may have come to a backend that took its placeholder for the token.
      this.#ahead = undefined;
      return sample(logits.data as Float32Array, choice);
    }
    const { buffer, 0: token } = chosen.data as Int32Array;
    if (this.#ahead) this.#ahead.cached.tokens[tokens.length] = token;
    requireFinite(new Float32Array(buffer)[1]);
    return token;
  }

  async #runToEnd(wanted: Wanted, choice: Choice): Promise<Outputs> {
    const { sequence, signal } = wanted;
    const { tokens, source } = sequence;
    for (let hasFailed = false; ; ) {
      await this.#pacer.pause(signal);
      const ahead = this.#ahead?.wanted === wanted && this.#ahead.cached === this.#cached ? this.#ahead : undefined;
      const start = ahead ? tokens.length - 1 : this.#reusableLength(sequence);
      const end = Math.min(tokens.length, start + this.#pieceAfter(start));
      try {
        const running = ahead?.outputs ?? this.#run({ tokens: tokens.slice(0, end), source }, start, choice);
        this.#ahead = end === tokens.length ? this.#runAhead(wanted) : undefined;
        const outputs = await running;
        this.#choosesOnGpu = CHOSEN in outputs;
        if (end === tokens.length) return outputs;
      } catch (error) {
        this.#cached = NOTHING;
        // The cache goes with a lost device, and the tokens are enough to fill it again.
        if (hasFailed || !start) throw error;
        hasFailed = true;
      }
    }
  }

  /** Queues the run of the token that the GPU is about to choose. If the answer ends there, the cache is cut later. */
  #runAhead(wanted: Wanted): RunAhead | undefined {
    const { tokens, source } = wanted.sequence;
    if (!this.#choosesOnGpu || !this.#canTruncate || tokens.length >= wanted.longest) return undefined;
    const cached = { tokens: [...tokens, 0], source };
    const outputs = this.#run(cached, tokens.length, wanted.choiceAfter(tokens.length + 1));
    outputs.catch(() => {
      if (this.#cached === cached) this.#cached = NOTHING;
    });
    return { wanted, cached, outputs };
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
  async #run(sequence: Sequence, start: number, choice: Choice): Promise<Outputs> {
    const { reset, truncate } = this.#own;
    const run = this.#own.run as (inputs: unknown, settings: RunSettings) => Promise<Outputs>;
    const cut = start ? start < this.#cached.tokens.length && truncate(start) : reset();
    this.#cached = sequence;
    const [, outputs] = await Promise.all([cut, run(this.#inputs(sequence, start), { choice })]);
    return outputs;
  }

  #inputs({ tokens, source = [] }: Sequence, start: number): Record<string, ScalarInput> {
    const entries = this.#model.inputs.map(({ name, dtype, shape }) => {
      if (name === "use_cache_branch") return [name, start > 0];
      const [ids, from] = name.startsWith("encoder") ? [source, 0] : [tokens, start];
      const isMask = name.endsWith("attention_mask");
      const values = isMask ? ids.map(() => 1) : ids.slice(from);
      const data = wholeNumbers(dtype, name.includes("position") ? values.map((_, at) => from + at) : values);
      return [name, { data, shape: shape.length === 1 ? [data.length] : [1, data.length] }];
    });
    return Object.fromEntries(entries);
  }
}
