/** The part of the runtime that is pasted into every bundle's index.js. Evaluating it does nothing. */

import type { LoadOptions, Model } from "../api.ts";
import type { ImageToInput } from "../image/index.ts";
import type { Bundle, ModuleFile } from "../manifest.ts";
import type { Paint } from "../paint/index.ts";
import { canStartWorkers } from "../platform.ts";
import type { OpenTask } from "../task.ts";
import { Files } from "./files.ts";
import { locate } from "./locate.ts";
import { loadHere } from "./model.ts";
import { headsForNative } from "./select.ts";

export { capabilities } from "./probe.ts";

export async function load(unlocated: Bundle, options: LoadOptions = {}): Promise<Model> {
  const { threads, baseUrl, signal } = options;
  if (threads !== undefined && !(Number.isInteger(threads) && threads > 0)) {
    throw new RangeError(`threads: expected a whole number from 1, got ${threads}`);
  }
  signal?.throwIfAborted();
  const bundle = await locate(unlocated, baseUrl);
  // Native serves servers, whose event loop a run must not hold up.
  const worker = options.worker ?? (!options.device && headsForNative(bundle, options));
  if (worker && !canStartWorkers()) throw new TypeError("worker: there is no Worker here, as in a service worker");
  const { manifest } = bundle;
  const { remote, image, paint, task } = manifest;
  const files = new Files(bundle, signal);
  // A tokenizer is read while the weights arrive.
  const opening =
    task && files.module<{ default: OpenTask }>(task.piece).then((piece) => piece.default({ task, manifest, files }));
  opening?.catch(() => {});
  const loader = worker ? (await files.module<{ default: typeof loadHere }>(remote)).default : loadHere;
  const model = await loader(bundle, options);
  const addTask = await opening?.catch((error) => {
    model.dispose();
    throw error;
  });
  const pieces = new Map<ModuleFile, unknown>();
  const fetchPiece = async <Piece>(file: ModuleFile) => {
    pieces.set(file, (await new Files(bundle).module<{ default: Piece }>(file)).default);
    return pieces.get(file) as Piece;
  };
  // Once a piece is here it starts without a wait, while a video shows the frame that the caller meant.
  const helper: Pick<Model, "image" | "paint"> = {
    async image(source, settings = {}) {
      const convert = (pieces.get(image) as ImageToInput) ?? (await fetchPiece(image));
      return convert(source, settings, model.inputs, model);
    },
    async paint(tensor, target, settings = {}) {
      const draw = (pieces.get(paint) as Paint) ?? (await fetchPiece(paint));
      return draw(tensor, target, settings, model);
    },
  };
  const whole = Object.assign(model, helper);
  addTask?.(whole);
  return whole;
}
