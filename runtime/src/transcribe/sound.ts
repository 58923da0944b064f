/** From what `transcribe` is given to samples of one channel at 16 kHz. */

import { classOf, messageOf } from "../platform.ts";
import { resample } from "./resample.ts";
import { SAMPLE_RATE } from "./settings.ts";
import { type Channels, readWave } from "./wave.ts";

const [LOWEST_RATE, HIGHEST_RATE] = [3000, 768_000];

const channelsOf = (buffer: AudioBuffer): Channels => ({
  rate: Math.round(buffer.sampleRate),
  channels: Array.from({ length: buffer.numberOfChannels }, (_, at) => buffer.getChannelData(at)),
});

async function decode(blob: Blob): Promise<Channels> {
  const file = await blob.arrayBuffer();
  const wave = readWave(file);
  if (wave) return wave;
  if (!globalThis.OfflineAudioContext) {
    throw new TypeError(
      "sound: cannot decode the file, which is no uncompressed WAV; only a page can decode other kinds",
    );
  }
  try {
    return channelsOf(await new OfflineAudioContext(1, 1, SAMPLE_RATE).decodeAudioData(file));
  } catch (error) {
    throw new TypeError(`sound: cannot decode the file: ${messageOf(error)}`);
  }
}

function mixed({ rate, channels }: Channels): Float32Array {
  if (!(rate >= LOWEST_RATE && rate <= HIGHEST_RATE)) {
    throw new RangeError(`sound: expected from ${LOWEST_RATE} to ${HIGHEST_RATE} samples a second, got ${rate}`);
  }
  const mean = new Float32Array(channels[0]?.length ?? 0);
  for (const channel of channels) for (let at = 0; at < mean.length; at++) mean[at] += channel[at] / channels.length;
  if (!mean.length) throw new RangeError("sound: it has no samples");
  const bad = mean.findIndex((sample) => !Number.isFinite(sample));
  if (bad >= 0) throw new RangeError(`sound: sample ${bad} is ${mean[bad]}`);
  return resample(mean, rate, SAMPLE_RATE);
}

/** Samples are copied before this returns, so the caller may refill its arrays. */
export async function samplesOf(sound: unknown): Promise<Float32Array> {
  if (classOf(sound) === "Float32Array") return mixed({ rate: SAMPLE_RATE, channels: [sound as Float32Array] });
  if (typeof (sound as AudioBuffer)?.getChannelData === "function") return mixed(channelsOf(sound as AudioBuffer));
  if (["Blob", "File"].includes(classOf(sound))) return mixed(await decode(sound as Blob));
  throw new TypeError(`sound: expected a Float32Array, an AudioBuffer or a Blob, got ${classOf(sound)}`);
}
