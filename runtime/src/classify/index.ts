/** The piece of --task classify. */

import type { ImageOptions, ImageSource, Model } from "../api.ts";
import { givenOptions, isCount, numberThat } from "../options.ts";
import { Pacer } from "../pacing.ts";
import { classOf } from "../platform.ts";
import type { OpenTask, TaskContext } from "../task.ts";
import type { TextSettings } from "../texts/encoder.ts";
import { openReader, type Text } from "../texts/reader.ts";
import type { ClassifyOptions, Score } from "./api.ts";

/** `compiler/tasks/classify` writes them. */
type Settings = { labels: string[] } & ({ text: TextSettings } | { picture: ImageOptions });

/** Gives every label's score for each input. */
type Judge = (model: Model, inputs: unknown[], signal: AbortSignal | undefined) => Promise<Float32Array[]>;

const CHECKS = { top: numberThat("a whole number from 1", (value) => isCount(value) && value > 0) };

function asText(input: unknown): Text {
  if (typeof input === "string") return { text: input };
  const { text, pair, ...others } = classOf(input) === "Object" ? (input as Partial<Text>) : ({} as Partial<Text>);
  const [stray] = Object.keys(others).filter((name) => /pair/i.test(name));
  if (stray) throw new TypeError(`input: the second text is named pair, and not ${stray}`);
  if (typeof text === "string" && typeof (pair ?? "") === "string") return { text, pair };
  throw new TypeError(`input: this model reads text, so expected a string or { text, pair }, got ${classOf(input)}`);
}

async function judgeOfTexts(opening: TaskContext, settings: TextSettings): Promise<Judge> {
  const read = await openReader(opening, settings);
  return (model, inputs, signal) => read(model, Array.from(inputs, asText), signal);
}

function judgeOfPictures(options: ImageOptions): Judge {
  return async (model, inputs, signal) => {
    const pacer = new Pacer();
    const rows: Float32Array[] = [];
    for (const input of inputs) {
      if (typeof input !== "object" || !input || classOf(input) === "Object") {
        throw new TypeError(
          `input: this model looks at pictures, such as a Blob or an <img>, but got ${classOf(input)}`,
        );
      }
      await pacer.pause(signal);
      const picture = await model.image(input as ImageSource, options);
      const running = model.run({ [model.inputs[0].name]: picture });
      rows.push((await running.finally(() => picture.data.destroy?.())).scores.data as Float32Array);
    }
    signal?.throwIfAborted();
    return rows;
  };
}

const openClassify: OpenTask<Settings> = async (opening) => {
  const { settings } = opening.task;
  const judge = "text" in settings ? await judgeOfTexts(opening, settings.text) : judgeOfPictures(settings.picture);
  const ranked = (scores: Float32Array): Score[] =>
    settings.labels.map((label, at) => ({ label, score: scores[at] })).sort((a, b) => b.score - a.score);
  return (model) => {
    Object.assign(model, {
      async classify(input: unknown, options?: ClassifyOptions) {
        const { top = 5, signal } = givenOptions("classify", options, CHECKS);
        const rows = await judge(model, Array.isArray(input) ? input : [input], signal);
        const answers = rows.map((scores) => ranked(scores).slice(0, top));
        return Array.isArray(input) ? answers : answers[0];
      },
    });
  };
};

export default openClassify;
