// What --task embed adds. This file is copied into such a bundle's index.d.ts, so it imports nothing.

export interface EmbedOptions {
  signal?: AbortSignal | undefined;
}

export interface TaskMethods {
  /** A vector of unit length, so the dot product of two is their cosine. A text that is too long is cut. */
  embed(text: string, options?: EmbedOptions): Promise<Float32Array>;
  /** One for each text, in their order. This is faster than a call for each. */
  embed(texts: readonly string[], options?: EmbedOptions): Promise<Float32Array[]>;
}
