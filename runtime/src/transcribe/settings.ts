/** `compiler/tasks/transcribe` writes them. */
export interface Settings {
  startToken: number;
  endToken: number;
  /** Every later token is a time. */
  noTimestampsToken: number;
  /** A model of English alone has neither a task nor languages. */
  taskToken?: number;
  languages: Record<string, number>;
  suppressed: number[];
  suppressedFirst: number[];
  /** In ticks. */
  latestFirstTimestamp?: number;
  /** The most tokens that the decoder can attend to. */
  context: number;
  /** The frames that the encoder takes. */
  windowFrames: number;
}

export const SAMPLE_RATE = 16000;
/** As in compiler/tasks/transcribe/log_mel.h. */
export const FRAME_SAMPLES = 400;
export const HOP_SAMPLES = 160;
/** A tick is the step from one time's token to the next. */
export const TICK_FRAMES = 2;
