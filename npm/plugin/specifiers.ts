// Which imports are models, and how a file is named in an import.

import nodePath, { type PlatformPath } from "node:path";

export interface ModelImport {
  /** The model's absolute path. */
  file: string;
  query: string;
}

export const MODEL_FILE = /\.(onnx|onnxtxt|tflite)$/i;
/** Makes a model of a file with any other name, such as TensorFlow.js's model.json. */
export const MODEL_MARK = /[?&]webkiln(&|$)/;
/** These ask the bundler for the file itself. */
export const BUNDLERS_QUERY = /[?&](url|raw|inline|no-inline)(&|$)/;
/** Passes every import that `isModelImport` does. esbuild runs it in Go, so it has no flags. */
export const MAYBE_MODEL = /\.[oO][nN][nN][xX]|\.[tT][fF][lL][iI][tT][eE]|[?&]webkiln/;

/** The query keeps its `?`. A later `?` is part of it, as in `?shape=x:?x3`. */
export function splitQuery(specifier: string): { path: string; query: string } {
  const at = specifier.indexOf("?", specifier.startsWith("\\\\?\\") ? 4 : 0);
  return at < 0 ? { path: specifier, query: "" } : { path: specifier.slice(0, at), query: specifier.slice(at) };
}

export function isModelImport(specifier: string): boolean {
  const { path, query } = splitQuery(specifier);
  if (specifier.startsWith("\0") || BUNDLERS_QUERY.test(query)) return false;
  return MODEL_FILE.test(path) || MODEL_MARK.test(query);
}

export const withSlashes = (file: string, path: PlatformPath = nodePath): string => file.replaceAll(path.sep, "/");

/** How a module in `folder` names `file`: by a relative path, unless it is on another drive. */
export function specifierOf(file: string, folder: string, path: PlatformPath = nodePath): string {
  const relative = path.relative(folder, file);
  if (path.isAbsolute(relative)) return relative;
  return withSlashes(relative, path).replace(/^(?!\.\.\/)/, "./");
}
