// Tells TypeScript a model's inputs and outputs, through files beside the model.
//
// TypeScript finds `model.onnx.d.ts` for "./model.onnx" with no setting. No file can answer an import that has a query,
// so those are ambient modules, in `model.onnx.queries.d.ts`.

import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { threadId } from "node:worker_threads";
import type { ModelImport } from "./specifiers.ts";

const HEADER = "// Written by webkiln's bundler plugin, which replaces this file unless you remove this line.\n";
const BLOCK_START = "// @ts-ignore: TypeScript objects to a relative name, and still matches it.\n";
const ANY_MODEL = `export function load(options?: import("webkiln").LoadOptions): Promise<import("webkiln").Model>;
export function capabilities(): Promise<import("webkiln").Capabilities>;
`;

/** Leaves the user's own file alone. An unchanged file is not touched either, since that would wake every watcher. */
function update(path: string, change: (body: string) => string): void {
  const before = existsSync(path) ? readFileSync(path, "utf8").replaceAll("\r\n", "\n") : HEADER;
  if (!before.startsWith(HEADER)) return;
  const after = HEADER + change(before.slice(HEADER.length));
  if (after === before) return;
  const scrap = `${path}.${process.pid}-${threadId}.tmp`;
  writeFileSync(scrap, after);
  renameSync(scrap, path);
}

/** A relative name is matched only as a pattern. Of the patterns that match, the one with the longest start wins. */
function declareAmbient(file: string, specifier: string, types: string): void {
  const opening = `declare module ${JSON.stringify(specifier.startsWith(".") ? `${specifier}*` : specifier)} {\n`;
  update(`${file}.queries.d.ts`, (body) => {
    const others = body.split(BLOCK_START).filter((block) => block && !block.startsWith(opening));
    return ["", ...[...others, `${opening}${types}}\n`].sort()].join(BLOCK_START);
  });
}

/** An import with a query. It may be met in a new spelling before or after its model has been compiled. */
interface Variant {
  file: string;
  specifiers: Set<string>;
  compiled?: { types: string; root: string };
}

const variants = new Map<string, Variant>();

function variantOf({ file, query }: ModelImport): Variant {
  const variant = variants.get(file + query) ?? { file, specifiers: new Set() };
  variants.set(file + query, variant);
  return variant;
}

/** An ambient module holds for the whole project. Where one spelling means two models, it gets the types of neither. */
function declareSpecifier(specifier: string, root: string): void {
  const meant = [...variants.values()].filter(
    ({ file, specifiers, compiled }) => compiled?.root === root && specifiers.has(specifier) && existsSync(file),
  );
  for (const { file, compiled } of meant) {
    if (compiled) declareAmbient(file, specifier, meant.length > 1 ? ANY_MODEL : compiled.types);
  }
}

/** `specifier` is the import as a source file has it. */
export function noteSpecifier(model: ModelImport, specifier: string): void {
  const { specifiers, compiled } = variantOf(model);
  if (specifiers.has(specifier)) return;
  specifiers.add(specifier);
  if (compiled) declareSpecifier(specifier, compiled.root);
}

/** `types` is the bundle's index.d.ts. */
export function writeDeclarations(model: ModelImport, types: string, root: string): void {
  if (!model.query) {
    update(`${model.file}.d.ts`, () => types);
    return;
  }
  const variant = variantOf(model);
  variant.compiled = { types, root };
  try {
    for (const specifier of variant.specifiers) declareSpecifier(specifier, root);
  } catch (error) {
    // The caller reports this once, and `noteSpecifier` is not to try again.
    variant.compiled = undefined;
    throw error;
  }
}
