/** Finds the catalogue's models and compiles them. */

import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import groups from "../catalogue/groups.json" with { type: "json" };
import type { Measurement, ModelInfo, StoredTensor } from "../protocol.ts";

const ROOT = join(import.meta.dirname, "../..");

export interface CachedModel extends ModelInfo {
  name: string;
  folder: string;
}

/** Takes names of models and of groups, apart or joined by commas. */
export function expandNames(names: string[]): string[] {
  return names.flatMap((list) => list.split(",")).flatMap((name) => groups[name as keyof typeof groups] ?? [name]);
}

export const PROGRAM = process.env.WEBKILN ?? join(ROOT, "scripts/webkiln");

export function cacheFolder(): string {
  const cache = process.env.WEBKILN_CACHE;
  if (!cache) throw new Error("WEBKILN_CACHE is not set; start this through its command in scripts/");
  return cache;
}

/** Whether it is one of Human's TensorFlow.js models, and not ONNX. */
export function isTensorFlow(name: string): boolean {
  return name.startsWith("human@");
}

export const isTflite = (name: string): boolean => name.startsWith("tflite@");

/** Fetches or exports the model if the cache lacks it. */
export function modelFolder(name: string): string {
  const folder = join(cacheFolder(), "models", name);
  if (!existsSync(folder)) {
    const { status } = spawnSync(join(ROOT, "scripts/models"), [name], { stdio: ["ignore", "ignore", "inherit"] });
    if (status !== 0) throw new Error("it could not be fetched or exported");
  }
  return folder;
}

export function openModel(name: string): CachedModel {
  const folder = modelFolder(name);
  return { name, folder, ...JSON.parse(readFileSync(join(folder, "info.json"), "utf8")) };
}

export function convertToLiteRt({ folder }: CachedModel): void {
  if (existsSync(join(folder, "model.tflite"))) return;
  execFileSync(join(ROOT, "bench/convert-to-litert.sh"), [folder], { stdio: ["ignore", "ignore", "inherit"] });
}

export function bundleFolder(model: Pick<CachedModel, "name">, label: string): string {
  return join(ROOT, "build/bundles", label, model.name);
}

/** The options that pin these inputs to their shapes in the first data set. */
export function shapeOptions(model: CachedModel, isPinned: (input: StoredTensor) => boolean): string[] {
  return model.sets[0].inputs.filter(isPinned).flatMap(({ name, shape }) => ["--shape", `${name}=${shape.join("x")}`]);
}

export function compile(model: CachedModel, bundle: string, options: string[], program?: string): void {
  const extension = isTensorFlow(model.name) ? "json" : isTflite(model.name) ? "tflite" : "onnx";
  const file = join(model.folder, `model.${extension}`);
  const ranks = options.includes("--shape") ? [] : shapeOptions(model, ({ name }) => !!model.unranked?.includes(name));
  compileSource(file, bundle, [...ranks, ...options], program);
}

export function compileSource(source: string, bundle: string, options: string[], program = PROGRAM): void {
  mkdirSync(dirname(bundle), { recursive: true });
  const { status, signal, error } = spawnSync(program, ["compile", source, "-o", bundle, ...options], {
    stdio: ["ignore", "ignore", "inherit"],
  });
  if (status !== 0) throw error ?? new Error(`webkiln compile ended with ${signal ?? `exit code ${status}`}`);
}

/** Says how a result differs from ONNX Runtime's by more than the model allows, if it does. */
export function faultOf(
  model: CachedModel,
  { error, agreedTokens }: Pick<Measurement, "error" | "agreedTokens">,
): string | undefined {
  if (error > model.tolerance) return `error ${error.toExponential(1)} is over ${model.tolerance.toExponential(0)}`;
  // Where quantisation allows a larger error, a near tie may go either way, and all that follows changes.
  if (model.tolerance <= 1e-4 && agreedTokens < (model.generation?.tokens.length ?? 0)) {
    return `token ${agreedTokens} differs`;
  }
  return undefined;
}
