/** Overlapping calls take turns, since the model has one cache. */

/** A caller that takes longer to ask for the next token lets other calls go first, since it may never ask. */
const PATIENCE_MS = 250;

interface Turn {
  /** Resolves when all earlier turns have ended. */
  begun: Promise<void>;
  /** It may also be called before the turn has begun. */
  end(): void;
}

export class Turns {
  #allEnded: Promise<unknown> = Promise.resolve();

  /** Does all of `work` in one turn. */
  async alone<Result>(work: () => Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
    signal?.throwIfAborted();
    const turn = this.#take(signal);
    try {
      await turn.begun;
      return await work();
    } finally {
      turn.end();
    }
  }

  /** Gives the items of `source`, which works only while this call has the turn. */
  async *inTurn<Item>(source: AsyncIterator<Item>, signal: AbortSignal | undefined): AsyncGenerator<Item, void> {
    let turn: Turn | undefined;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const endTurn = () => {
      clearTimeout(timer);
      turn?.end();
      turn = undefined;
    };
    try {
      for (;;) {
        clearTimeout(timer);
        signal?.throwIfAborted();
        turn ??= this.#take(signal);
        await turn.begun;
        const next = await source.next();
        signal?.throwIfAborted();
        if (next.done) return;
        timer = setTimeout(endTurn, PATIENCE_MS);
        yield next.value;
      }
    } finally {
      endTurn();
    }
  }

  #take(signal: AbortSignal | undefined): Turn {
    const earlier = this.#allEnded;
    let end = () => {};
    const ended = new Promise<void>((resolve) => {
      end = resolve;
    });
    this.#allEnded = earlier.then(() => ended);
    const begun = new Promise<void>((resolve, reject) => {
      const abort = () => reject(signal?.reason);
      signal?.addEventListener("abort", abort);
      earlier.then(() => {
        signal?.removeEventListener("abort", abort);
        resolve();
      });
    });
    return { begun, end };
  }
}
