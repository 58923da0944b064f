/** Reads what a bundle says about itself: the format in its package.json, and its report.json. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import type { DType } from "../src/api.ts";
import { usageError } from "./errors.ts";
import { isFile, readFile } from "./files.ts";

/** `kBundleFormat` of codegen/bundle/report.h, which describes the report. What format 1 lacks has a default here. */
const BUNDLE_FORMAT = 1;

export const BACKEND_NAMES = ["webgpu", "webgl", "wasm", "js", "native"] as const;

const INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"] as const;
const DTYPES = ["bool", ...INTEGERS, "float16", "float32", "float64"] as const satisfies DType[];

const [text, whole] = [v.string(), v.pipe(v.number(), v.integer())];
const origin = v.object({ name: text, op: text });
const node = v.object({ kind: text, origins: v.array(origin), output: text, reads: v.array(whole) });
const port = v.object({ name: text, dtype: v.picklist(DTYPES), shape: v.array(v.union([whole, text])) });
const labels = v.object({ ...port.entries, dtype: v.literal("string"), strings: v.array(text) });

const step = v.object({
  kind: text,
  kernel: text,
  origins: v.array(origin),
  output: text,
  fallback_reason: text,
  live_bytes: whole,
});

const artifacts = v.object({
  backend: v.picklist(BACKEND_NAMES),
  sources: v.array(v.object({ name: text, contents: text })),
  steps: v.array(step),
  transfers: whole,
  activation_bytes: whole,
  peak_live_bytes: whole,
  operations: v.number(),
});

const backend = v.object({ artifacts, files: v.array(v.object({ role: text, name: text })) });

/** Kept as it was parsed: a copy would lose a dimension that is called `__proto__`. */
const extentsByName = v.custom<Record<string, number>>(
  (value) => typeof value === "object" && value !== null && Object.values(value).every(Number.isInteger),
);

const provenance = v.object({
  imported: v.optional(v.array(node), []),
  weight_storage: v.optional(text, ""),
  precision: v.optional(text, ""),
  skipped_passes: v.optional(v.array(text), []),
  states: v.optional(v.array(v.object({ input: text, output: text })), []),
  float_bits: v.optional(whole, 24),
  typical: v.optional(extentsByName, {}),
});

const report = v.object({
  provenance,
  inputs: v.array(v.union([port, labels])),
  outputs: v.array(v.union([port, labels])),
  optimized: v.array(node),
  weights: v.array(v.object({ reader: text, type: text, bytes: whole })),
  weight_bytes: whole,
  backends: v.pipe(v.array(backend), v.nonEmpty()),
});

export type Origin = v.InferOutput<typeof origin>;
export type GraphNode = v.InferOutput<typeof node>;
export type StepReport = v.InferOutput<typeof step>;
export type Artifacts = v.InferOutput<typeof artifacts>;
export type BackendReport = v.InferOutput<typeof backend>;
export type Report = v.InferOutput<typeof report>;

function readJson(path: string): unknown {
  const contents = readFile(path).toString();
  try {
    return JSON.parse(contents);
  } catch {
    return undefined;
  }
}

/** Throws for a bundle of a later format. */
export function isBundle(folder: string): boolean {
  const path = join(folder, "package.json");
  const manifest = isFile(path) ? readJson(path) : undefined;
  if (!v.is(v.object({ webkiln: v.object({ format: v.pipe(whole, v.minValue(0)) }) }), manifest)) return false;
  const { format } = manifest.webkiln;
  if (format > BUNDLE_FORMAT) {
    throw usageError(
      `${folder} is a bundle of format ${format}, from a later webkiln; this one reads up to format ${BUNDLE_FORMAT}\n` +
        "  upgrade webkiln, or compile the model to a new folder",
    );
  }
  return v.is(v.object({ files: v.array(text) }), manifest);
}

export function readReport(folder: string): Report {
  if (!existsSync(folder)) throw usageError(`there is no bundle at ${folder}: no such folder`);
  if (!isBundle(folder))
    throw usageError(`${folder} is not a bundle\n  make one with: webkiln compile MODEL -o FOLDER`);
  const path = join(folder, "report.json");
  const parsed = v.safeParse(report, readJson(path), { abortEarly: true });
  if (!parsed.success) throw usageError(`${path} is damaged\n  compile the model again`);
  return parsed.output;
}
