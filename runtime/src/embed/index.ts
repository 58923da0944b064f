/** The piece of --task embed. */

import { givenOptions } from "../options.ts";
import { classOf } from "../platform.ts";
import type { OpenTask } from "../task.ts";
import type { TextSettings } from "../texts/encoder.ts";
import { openReader } from "../texts/reader.ts";
import type { EmbedOptions } from "./api.ts";

/** `compiler/tasks/embed` writes them. */
interface Settings extends TextSettings {
  /** Goes before every text. */
  prefix: string;
  lowers: boolean;
}

const openEmbed: OpenTask<Settings> = async (opening) => {
  const { settings } = opening.task;
  const read = await openReader(opening, settings);
  const prepare = (given: unknown) => {
    if (typeof given !== "string")
      throw new TypeError(`texts: expected a string or an array of them, got ${classOf(given)}`);
    const text = settings.prefix + given;
    return { text: settings.lowers ? text.toLowerCase() : text };
  };
  return (model) => {
    Object.assign(model, {
      async embed(texts: unknown, options?: EmbedOptions) {
        const { signal } = givenOptions("embed", options, {});
        const vectors = await read(model, Array.from(Array.isArray(texts) ? texts : [texts], prepare), signal);
        return Array.isArray(texts) ? vectors : vectors[0];
      },
    });
  };
};

export default openEmbed;
