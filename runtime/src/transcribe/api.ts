// What --task transcribe adds. This file is copied into such a bundle's index.d.ts, below what it imports.

import type { Platform } from "../api.ts";

/** Samples of one channel at 16 kHz, from -1 to 1; sound at any rate; or a sound file. */
export type Sound = Float32Array | Platform<"AudioBuffer"> | Platform<"Blob">;

export interface TranscribeOptions {
  /** A code such as "fr", or an English name. By default the model tells it from the first 30 seconds. */
  language?: string | undefined;
  /** Splits the text into timed phrases. A recording of over 30 seconds always is. */
  timestamps?: boolean | undefined;
  signal?: AbortSignal | undefined;
}

export interface Segment {
  /** In seconds. */
  start: number;
  end: number;
  text: string;
}

export interface Transcript {
  text: string;
  segments: Segment[];
}

export interface TaskMethods {
  /** The words in a recording of any length. Overlapping calls take turns. */
  transcribe(sound: Sound, options?: TranscribeOptions): Promise<Transcript>;
}
