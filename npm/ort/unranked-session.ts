/** A session for a model whose inputs declare no rank, as the small helpers inside transformers.js do. */

import type { InferenceSessionHandler } from "onnxruntime-common";
import type { Unranked } from "./find-model.ts";
import type { Load } from "./registry.ts";
import { refuseProfiling } from "./session.ts";

export function unrankedSession(
  model: Unranked,
  open: (load: Load) => Promise<InferenceSessionHandler>,
): InferenceSessionHandler {
  const { inputNames, outputNames, unranked } = model;
  const sessions = new Map<string, Promise<InferenceSessionHandler>>();
  const unknown = (name: string) => ({ name, isTensor: false as const });
  let isReleased = false;
  return {
    inputNames,
    outputNames,
    inputMetadata: inputNames.map(unknown),
    outputMetadata: outputNames.map(unknown),
    startProfiling: refuseProfiling,
    endProfiling: refuseProfiling,
    async dispose() {
      isReleased = true;
      await Promise.allSettled([...sessions.values()].map(async (session) => (await session).dispose()));
    },

    async run(feeds, fetches, settings) {
      if (isReleased) throw new Error("the model has been disposed");
      const shape = Object.fromEntries(unranked.map((name) => [name, `(${feeds[name].dims.map(() => -1)})`]));
      const key = JSON.stringify(shape);
      const session = sessions.get(key) ?? model.compileFor(shape).then(open);
      sessions.set(key, session);
      session.catch(() => sessions.delete(key));
      return (await session).run(feeds, fetches, settings);
    },
  };
}
