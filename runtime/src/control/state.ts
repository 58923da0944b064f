import type { Compute, Program, State } from "../core/program.ts";
import type { Outputs, RunRequest } from "../core/session.ts";
import type { Assign } from "../descriptor.ts";

/** The state's elements stay in their slots, so all that there is to keep here is the symbols of its shapes. */
export class RememberedState implements State {
  readonly #program: Program;
  readonly #remember: Assign;
  readonly #setRemembered: (values: number[]) => boolean;
  readonly #cacheLengths: readonly number[] | undefined;
  /** False if the device is new, or has failed while it may have been writing the state. */
  #isIntact = false;

  constructor(program: Program, remember: Assign, cacheLengths: readonly number[] | undefined) {
    this.#program = program;
    this.#remember = remember;
    this.#setRemembered = program.registers.setter(remember.symbols);
    this.#cacheLengths = cacheLengths;
  }

  async run(request: RunRequest, compute: Compute, isHarmless: (error: unknown) => boolean) {
    const { symbols, values } = this.#remember;
    if (request.reset) {
      const first = (request.seed ?? Math.random() * 2 ** 32) | 0;
      this.#setRemembered(symbols.map((symbol) => (symbol === this.#program.descriptor.seed ? first : 0)));
    } else if (!this.#isIntact) {
      throw new Error("the model lost its state when its device or a run failed; call reset()");
    }
    this.#isIntact = true;
    if (request.truncate) return this.#truncate(request.truncate.length);
    let hasAdvanced = false;
    const advance = () => {
      if (!hasAdvanced) this.#setRemembered(values.map(this.#program.registers.get));
      hasAdvanced = true;
      request.submitted?.();
    };
    try {
      const outputs = await compute(advance);
      advance();
      return outputs;
    } catch (error) {
      this.#isIntact &&= !hasAdvanced && isHarmless(error);
      throw error;
    }
  }

  /** A cache's growing axis is stored outermost, so the next run just appends at an earlier place. */
  #truncate(length: number): Outputs {
    const caches = this.#cacheLengths;
    if (!caches) throw new TypeError("truncate: this model's state is not a cache that runs only append to");
    const held = this.#remember.symbols.map((symbol) => this.#program.registers.get([symbol]));
    const most = Math.min(...caches.map((at) => held[at]));
    if (!(Number.isInteger(length) && length >= 0 && length <= most)) {
      throw new RangeError(`truncate: expected a whole number from 0 to the cache's length, ${most}, got ${length}`);
    }
    this.#setRemembered(held.map((value, at) => (caches.includes(at) ? length : value)));
    return {};
  }
}
