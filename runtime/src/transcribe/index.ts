/** The piece of --task transcribe. */

import { givenOptions, ofType } from "../options.ts";
import type { OpenTask } from "../task.ts";
import { openTokenizer } from "../tokenizer.ts";
import { Turns } from "../turns.ts";
import type { TaskMethods } from "./api.ts";
import { Listener } from "./listener.ts";
import { type Phrase, phrasesOf } from "./phrases.ts";
import { nextToken } from "./rules.ts";
import { HOP_SAMPLES, SAMPLE_RATE, type Settings } from "./settings.ts";
import { samplesOf } from "./sound.ts";

const CHECKS = { language: ofType("string"), timestamps: ofType("boolean") };

/** Undefined for a model of English alone. */
function tokenOfLanguage(language: string, { languages }: Settings): number | undefined {
  const codes = Object.keys(languages);
  const known = codes.length ? codes : ["en"];
  const wanted = language.toLowerCase();
  const names = new Intl.DisplayNames("en", { type: "language" });
  const code = known.find((code) => wanted.split("-")[0] === code || wanted === names.of(code)?.toLowerCase());
  if (code) return languages[code];
  throw new RangeError(`language: the model does not know ${JSON.stringify(language)}; it knows ${known.join(", ")}`);
}

async function phrasesIn(listener: Listener, settings: Settings, chosen: number | undefined, timestamps: boolean) {
  const { startToken, endToken, taskToken, noTimestampsToken, windowFrames } = settings;
  const phrases: Phrase[] = [];
  let language = chosen;
  await listener.measure(startToken);
  for (let frame = 0; frame < listener.frames; ) {
    const promptOf = () =>
      [startToken, language, taskToken, timestamps ? undefined : noTimestampsToken].filter(
        (token) => token !== undefined,
      );
    const detects = language === undefined && taskToken !== undefined;
    let logits = await listener.hear(frame, detects ? [startToken] : promptOf());
    if (detects) {
      language = Object.values(settings.languages).reduce((best, token) =>
        logits[token] > logits[best] ? token : best,
      );
      for (const token of promptOf().slice(1)) logits = await listener.follow(token);
    }

    const tokens: number[] = [];
    for (const room = settings.context - promptOf().length; ; ) {
      const token = nextToken(logits, tokens, timestamps, settings);
      if (token === endToken || tokens.push(token) >= room) break;
      logits = await listener.follow(token);
    }
    const window = phrasesOf(tokens, noTimestampsToken + 1, Math.min(windowFrames, listener.frames - frame));
    for (const { start, end, tokens } of window.phrases)
      phrases.push({ start: frame + start, end: frame + end, tokens });
    frame += window.heard;
  }
  return phrases;
}

const openTranscribe: OpenTask<Settings> = async (opening) => {
  const { tokenizer } = await openTokenizer(opening);
  const { settings } = opening.task;
  const textOf = (tokens: number[]): string => {
    const words = tokens.filter((token) => token < settings.endToken);
    return words.length ? tokenizer.decode(words).trim() : "";
  };
  return (model) => {
    const turns = new Turns();
    const methods: TaskMethods = {
      async transcribe(sound, options) {
        const { language, timestamps = false, signal } = givenOptions("transcribe", options, CHECKS);
        const chosen = language === undefined ? undefined : tokenOfLanguage(language, settings);
        const samples = await samplesOf(sound);
        const listener = new Listener(model, samples, settings.windowFrames, signal);
        // Only the times say where a window's last whole phrase ends.
        const isTimed = timestamps || listener.frames > settings.windowFrames;
        const phrases = await turns.alone(() => phrasesIn(listener, settings, chosen, isTimed), signal);
        signal?.throwIfAborted();
        const seconds = (frame: number) => Math.min(frame * HOP_SAMPLES, samples.length) / SAMPLE_RATE;
        const segments = phrases.map(({ start, end, tokens }) => ({
          start: seconds(start),
          end: seconds(end),
          text: textOf(tokens),
        }));
        return { text: textOf(phrases.flatMap(({ tokens }) => tokens)), segments: segments.filter(({ text }) => text) };
      },
    };
    Object.assign(model, methods);
  };
};

export default openTranscribe;
