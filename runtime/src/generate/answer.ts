/** Gives each token its text, and holds tokens back while they may be part of a character or of a stop string. */

import type { Token } from "./api.ts";

export type Decode = (ids: number[]) => string;

/** What decoding makes of the first bytes of a character. */
const REPLACEMENT = "\ufffd";

/** Where the longest end of `text` begins that `stop` starts with. */
function possibleStart(text: string, stop: string): number {
  let at = Math.max(text.length - stop.length, 0);
  while (!stop.startsWith(text.slice(at))) at++;
  return at;
}

export class Answer {
  /** Whether a stop string has come. */
  isStopped = false;
  readonly #decode: Decode;
  readonly #stops: readonly string[];
  /** The last tokens that gave text. A token's own text depends on whether any came before: a first loses its space. */
  #before: number[];
  /** The tokens since, which have no text yet. */
  #open: number[] = [];
  readonly #held: Token[] = [];

  /** `before` is the end of the text that the answer continues. */
  constructor(decode: Decode, stops: readonly string[], before: number[]) {
    this.#decode = decode;
    this.#stops = stops;
    this.#before = decode(before).endsWith(REPLACEMENT) ? [] : before;
  }

  /** Takes the next token, and gives those that are now settled. */
  add(id: number): Token[] {
    this.#open.push(id);
    this.#held.push({ id, text: "" });
    const text = this.#openText();
    if (text.endsWith(REPLACEMENT)) return [];
    this.#close(text);
    return this.#release(false);
  }

  /** Gives the tokens that are still held, once no more will come. */
  end(): Token[] {
    if (this.#held.length) this.#close(this.#openText());
    return this.#release(true);
  }

  #openText(): string {
    return this.#decode([...this.#before, ...this.#open]).slice(this.#decode(this.#before).length);
  }

  #close(text: string): void {
    this.#held[this.#held.length - 1].text += text;
    const open = this.#open.splice(0);
    this.#before = text ? open : [...this.#before, ...open];
  }

  #release(isEnd: boolean): Token[] {
    const text = this.#held.map((token) => token.text).join("");
    const stopAt = Math.min(...this.#stops.map((stop) => text.indexOf(stop)).filter((at) => at >= 0));
    this.isStopped ||= stopAt < Infinity;
    if (this.isStopped) return this.#takeBefore(stopAt);
    const settled = Math.min(text.length, ...(isEnd ? [] : this.#stops.map((stop) => possibleStart(text, stop))));
    let count = 0;
    for (let length = 0; count < this.#held.length; count++) {
      length += this.#held[count].text.length;
      // A token without text goes with the character that it begins.
      if (settled < text.length && length + Number(!this.#held[count].text) > settled) break;
    }
    return this.#held.splice(0, count);
  }

  #takeBefore(end: number): Token[] {
    let left = end;
    return this.#held.splice(0).flatMap(({ id, text }) => {
      const token = left > 0 ? { id, text: text.slice(0, left) } : [];
      left -= text.length;
      return token;
    });
  }
}
