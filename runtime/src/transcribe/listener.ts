/** Runs the model over one recording. */

import type { Model, Tensor } from "../api.ts";
import { Pacer } from "../pacing.ts";
import { wholeNumbers } from "../whole-numbers.ts";
import { FRAME_SAMPLES, HOP_SAMPLES } from "./settings.ts";

/** Below the level of silence. */
const QUIETEST = -20;
/** Every run takes samples, and one that only decodes gets the fewest. */
const ONE_FRAME = new Float32Array(FRAME_SAMPLES);

export class Listener {
  /** A short recording is padded with silence to a whole window. */
  readonly frames: number;
  readonly #model: Model;
  readonly #samples: Float32Array;
  readonly #windowFrames: number;
  readonly #signal: AbortSignal | undefined;
  readonly #pacer = new Pacer();
  #loudest = new Float32Array([QUIETEST]);
  #position = 0;

  constructor(model: Model, samples: Float32Array, windowFrames: number, signal: AbortSignal | undefined) {
    this.#model = model;
    this.#samples = samples;
    this.#windowFrames = windowFrames;
    this.#signal = signal;
    this.frames = Math.max(Math.floor(samples.length / HOP_SAMPLES), windowFrames);
  }

  /** The loudest moment of the whole recording sets the floor of every window's spectrogram. */
  async measure(token: number): Promise<void> {
    if (this.frames === this.#windowFrames) return;
    for (let frame = 0; frame < this.frames; frame += this.#windowFrames) {
      this.#restart();
      await this.#run([token], this.#window(frame), false);
    }
  }

  /** Encodes the window that starts at `frame`, and gives the logits that follow `tokens`. */
  hear(frame: number, tokens: number[]): Promise<Float32Array> {
    this.#restart();
    return this.#run(tokens, this.#window(frame), true);
  }

  /** The logits after one more token. */
  follow(token: number): Promise<Float32Array> {
    return this.#run([token], ONE_FRAME, false);
  }

  #restart(): void {
    this.#model.reset();
    this.#position = 0;
  }

  /** Frames are centred on their times, and the recording is mirrored at both ends. */
  #window(frame: number): Float32Array {
    const last = Math.max(this.#samples.length, this.#windowFrames * HOP_SAMPLES) - 1;
    const count = Math.min(this.#windowFrames, this.frames - frame);
    const window = new Float32Array((count - 1) * HOP_SAMPLES + FRAME_SAMPLES);
    const samples = this.#samples;
    const start = frame * HOP_SAMPLES - FRAME_SAMPLES / 2;
    for (let at = 0; at < window.length; at++) {
      const source = last - Math.abs(last - Math.abs(start + at));
      if (source < samples.length) window[at] = samples[source];
    }
    return window;
  }

  async #run(tokens: number[], samples: Float32Array, encodes: boolean): Promise<Float32Array> {
    const start = this.#position;
    this.#position += tokens.length;
    await this.#pacer.pause(this.#signal);
    const entries = this.#model.inputs.map(({ name, dtype, shape }) => {
      if (name === "use_cache_branch") return [name, !encodes];
      if (name === "loudest") return [name, this.#loudest];
      if (name === "samples") return [name, { data: samples, shape: [samples.length] }];
      const values = name.endsWith("mask")
        ? Array(this.#position).fill(1)
        : tokens.map((token, at) => (name === "input_ids" ? token : start + at));
      return [
        name,
        { data: wholeNumbers(dtype, values), shape: shape.length === 1 ? [values.length] : [1, values.length] },
      ];
    });
    const { logits, louder } = (await this.#model.run(Object.fromEntries(entries))) as Record<
      string,
      Tensor<"float32">
    >;
    this.#loudest = Float32Array.from(louder.data);
    return logits.data;
  }
}
