/** The piece of --task generate. */

import type { OpenTask } from "../task.ts";
import { openTokenizer } from "../tokenizer.ts";
import { Turns } from "../turns.ts";
import { Answer } from "./answer.ts";
import type { TaskMethods, Token } from "./api.ts";
import { Decoder, type Sequence, type Wanted } from "./decoder.ts";
import { isConversation, Prompts } from "./prompts.ts";
import { keyOf } from "./sampler.ts";
import { type Options, resolveOptions, type Settings } from "./settings.ts";

/** Enough of a prompt's end to hold a whole character. */
const LEAD_TOKENS = 8;

interface Call extends Options {
  sequence: Sequence;
  answer: Answer;
  endTokens: number[];
}

async function* continuation(decoder: Decoder, context: number, call: Call): AsyncGenerator<Token> {
  const { sequence, answer, maxTokens, endTokens, signal, seed, temperature, topK, topP, repetitionPenalty } = call;
  const { tokens } = sequence;
  const promptLength = tokens.length;
  const wanted: Wanted = {
    sequence,
    longest: Math.min(promptLength + maxTokens - 1, context),
    choiceAfter: (length) => ({ temperature, topK, topP, repetitionPenalty, key: keyOf(seed, length - promptLength) }),
    signal,
  };
  for (let count = 0; count < maxTokens && !answer.isStopped; count++) {
    if (tokens.length > context) {
      yield* answer.end();
      throw new RangeError(`the prompt and the answer have filled the model's context of ${context} tokens`);
    }
    const id = await decoder.nextToken(wanted);
    if (endTokens.includes(id)) break;
    tokens.push(id);
    yield* answer.add(id);
  }
  yield* answer.end();
}

const openGenerate: OpenTask<Settings> = async (opening) => {
  const { tokenizer, config } = await openTokenizer(opening);
  const prompts = new Prompts(tokenizer, config);
  const { settings } = opening.task;
  const { startToken, context = Infinity, endTokens = prompts.specialIds([config.eos_token]) } = settings;

  return (model) => {
    const decoder = new Decoder(model, settings.feeding, Boolean(opening.manifest.cacheLengths));
    const vocabulary = Number(model.outputs[0].shape[2]) || Infinity;
    const turns = new Turns();
    const methods: TaskMethods = {
      generate(given, chosen) {
        const options = resolveOptions(chosen, settings.defaults);
        const prompt = prompts.encode(given, vocabulary);
        if (!prompt.length) throw new RangeError("prompt: it is empty, and the model needs a token to start from");
        if (prompt.length > context) {
          throw new RangeError(`prompt: it has ${prompt.length} tokens, but the model's context holds ${context}`);
        }
        const continues = startToken === undefined && !isConversation(given);
        const call = {
          ...options,
          sequence: startToken === undefined ? { tokens: prompt } : { tokens: [startToken], source: prompt },
          answer: new Answer(prompts.decode, options.stop, continues ? prompt.slice(-LEAD_TOKENS) : []),
          endTokens: [...endTokens, ...prompts.specialIds(options.stop)],
        };
        return turns.inTurn(continuation(decoder, context, call), options.signal);
      },
    };
    Object.assign(model, methods);
  };
};

export default openGenerate;
