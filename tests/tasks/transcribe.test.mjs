import assert from "node:assert/strict";
import { test } from "node:test";
import { Listener } from "../../runtime/src/transcribe/listener.ts";
import { samplesOf } from "../../runtime/src/transcribe/sound.ts";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { Site } from "../runtime/support/site.mjs";
import { BACKENDS } from "../support/backends.mjs";
import { noise, tabulate } from "../support/tensors.mjs";
import { answersOf } from "./calls.mjs";
import { compileTask, loadTask, rounded } from "./folders.mjs";
import { BANDS, ECHO, FRAMES, speaker, waveFile, whisperFolder } from "./whisper.mjs";

const { PI, cos, sin, log, max, min } = Math;
const sum = (count, term) => tabulate(count, term).reduce((a, b) => a + b, 0);

/** By band and frame, from the definition in Whisper's paper and Slaney's mel scale. */
function spectrogram(samples) {
  const hertz = (mels) => (mels < 15 ? (200 * mels) / 3 : 1000 * 6.4 ** ((mels - 15) / 27));
  const edges = tabulate(BANDS + 2, (at) => hertz((at * (15 + (27 * log(8)) / log(6.4))) / (BANDS + 1)));
  const mirrored = (at) => samples[at < 0 ? -at : at >= samples.length ? 2 * samples.length - 2 - at : at];
  const levels = tabulate(Math.floor(samples.length / 160), (frame) => {
    const windowed = tabulate(400, (at) => mirrored(160 * frame - 200 + at) * sin((PI * at) / 400) ** 2);
    const part = (wave, bin) => sum(400, (at) => windowed[at] * wave((2 * PI * bin * at) / 400));
    const power = tabulate(201, (bin) => part(cos, bin) ** 2 + part(sin, bin) ** 2);
    return tabulate(BANDS, (band) => {
      const [low, peak, high] = edges.slice(band);
      const weight = (bin) =>
        (2 * max(0, min((40 * bin - low) / (peak - low), (high - 40 * bin) / (high - peak)))) / (high - low);
      return Math.log10(
        max(
          sum(201, (bin) => power[bin] * weight(bin)),
          1e-10,
        ),
      );
    });
  });
  const floor = max(...levels.flat()) - 8;
  return (band, frame) => (levels[frame] ? (max(levels[frame][band], floor) + 4) / 4 : 0);
}

test("each window's spectrogram has the floor that the whole recording's loudest moment sets", async (t) => {
  const samples = Float32Array.from(noise(24100), (x, at) => x * (at < 8000 ? 1e-6 : at < 20000 ? 1e-2 : 1));
  const expected = spectrogram(samples);
  const listener = new Listener(await loadTask(t, whisperFolder(ECHO)), samples, FRAMES);
  await listener.measure(0);
  for (const start of [0, 70]) {
    const found = await listener.hear(start, [0]);
    const errors = found.map((level, at) => Math.abs(level - expected(Math.floor(at / FRAMES), start + (at % FRAMES))));
    assert.ok(max(...errors) < 1e-4, `the window at ${start} is off by ${max(...errors)}`);
  }
});

/** Untimed, it says yes. Timed, it says yes from 0.1 to 0.6 seconds, and begins another phrase at once. */
const SPEAKER = speaker([
  ["start", "fr", "en"],
  ["untimed", "!", "end", "Ġyes", "Ġoui"],
  ["transcribe", 20, 5],
  [5, "Ġyes", "Ġoui"],
  ["Ġyes", "end"],
  ["Ġoui", "end"],
]);
const TIMED = speaker([
  ["transcribe", 20, 5],
  [5, "Ġyes"],
  ["Ġyes", 30],
  [30, 29, 30, "end"],
]);
const silence = (seconds) => new Float32Array(16000 * seconds);

test("the language is detected or given, on every backend and from a worker", async (t) => {
  const { folder, task } = await compileTask(whisperFolder(SPEAKER), [], BACKENDS);
  assert.equal(task, "transcribe");
  const [site, visitor] = [await Site.start(t, folder), await (await launchChromium())(t)];
  const sound = { base64: waveFile(new Int16Array(44100), { rate: 44100, channels: 2 }).toString("base64") };
  const calls = [
    [{ base64: btoa("no sound") }],
    [sound],
    [sound, { language: "en-GB" }],
    [sound, { language: "French" }],
  ];
  const said = (text) => ({ text, segments: [{ start: 0, end: 0.5, text }] });
  for (const options of [...BACKENDS.map((backend) => ({ backend })), { worker: true }]) {
    const { value, error } = await site.run(visitor, answersOf, {
      url: "/index.js",
      method: "transcribe",
      calls,
      ...options,
    });
    assert.match(error ?? value.shift(), /sound: cannot decode the file/);
    assert.deepEqual(value, [said("oui"), said("yes"), said("oui")]);
  }
});

test("a long recording goes on from the end of each window's last whole phrase", async (t) => {
  const model = await loadTask(t, whisperFolder(TIMED));
  const { text, segments } = await model.transcribe(silence(1.5), { language: "en" });
  assert.equal(text, "yes yes yes");
  assert.deepEqual(rounded(segments.map(({ start, end }) => [start, end])), [
    [0.1, 0.6],
    [0.7, 1.2],
    [1.3, 1.5],
  ]);
});

test("bad input is named, overlapping calls take turns, and the model stays usable", async (t) => {
  const model = await loadTask(t, whisperFolder(SPEAKER));
  await assert.rejects(model.transcribe(silence(0)), /sound: it has no samples/);
  await assert.rejects(model.transcribe(Float32Array.of(0, Number.NaN)), /sample 1 is NaN/);
  await assert.rejects(model.transcribe("speech.wav"), /expected a Float32Array, an AudioBuffer or a Blob, got String/);
  await assert.rejects(model.transcribe(new Blob(["no sound"])), /cannot decode the file/);
  await assert.rejects(model.transcribe(silence(1), { language: "xx" }), /does not know "xx"; it knows en, fr/);
  const stopping = new AbortController();
  const stopped = assert.rejects(model.transcribe(silence(60), { signal: stopping.signal }), { name: "AbortError" });
  setTimeout(() => stopping.abort(), 20);
  const answers = await Promise.all(["en", "fr"].map((language) => model.transcribe(silence(1), { language })));
  await stopped;
  assert.deepEqual(
    answers.map(({ text }) => text),
    ["yes", "oui"],
  );
});

test("each kind of WAV file gives its samples", async () => {
  for (const [samples, format] of [
    [Uint8Array.of(192, 96), { bits: 8 }],
    [Int16Array.of(2 ** 14, -(2 ** 13)), { stated: 0 }],
    [Uint8Array.of(0, 0, 0x40, 0, 0, 0xe0), { bits: 24, stated: 2 ** 32 - 1 }],
    [Int32Array.of(2 ** 30, -(2 ** 29)), { bits: 32 }],
    [Float32Array.of(1, 0, -1, 0.5), { format: 3, bits: 32, channels: 2 }],
  ]) {
    assert.deepEqual([...(await samplesOf(new Blob([waveFile(samples, format)])))], [0.5, -0.25]);
  }
});

test("resampling keeps a tone that 16 kHz can hold, and removes one that it cannot", async () => {
  for (const sampleRate of [8000, 44100, 48000]) {
    const tone = (hertz, rate, at) => sin((2 * PI * hertz * at) / rate);
    const data = Float32Array.from(
      { length: sampleRate },
      (_, at) => tone(440, sampleRate, at) + (sampleRate > 16000 && tone(14000, sampleRate, at)),
    );
    const samples = await samplesOf({ sampleRate, numberOfChannels: 1, getChannelData: () => data });
    assert.equal(samples.length, 16000);
    assert.ok(max(...samples.map((x, at) => Math.abs(x - tone(440, 16000, at))).slice(50, -50)) < 5e-3);
  }
});
