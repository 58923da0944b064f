/** Keeps a task's runs, which may all be on this thread, from holding up the page. */

const BUSY_MS = 4;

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

export class Pacer {
  #breathedAt = -Infinity;

  /** To be awaited before each run. It throws once `signal` is aborted. */
  async pause(signal: AbortSignal | undefined): Promise<void> {
    if (performance.now() - this.#breathedAt > BUSY_MS) {
      await breathe();
      this.#breathedAt = performance.now();
    }
    signal?.throwIfAborted();
  }
}
