/** `import { compile } from "webkiln"`, in a page or a worker. */

import { toolError, usageError } from "../runtime/commands/errors.ts";
import { messageOf } from "../runtime/src/platform.ts";
import type { Bundle, CompileOptions, Source } from "./api.ts";
import { loadCompiler, runInPage } from "./engine/in-page.ts";
import { withFilesLocated, wordsFor } from "./flags.ts";
import { loadBundle } from "./load/browser.ts";
import { type Contents, gather } from "./source/gather.ts";
import { Transcript } from "./transcript.ts";

const INPUT = "/webkiln-input/";
const OUTPUT = "/webkiln-output";

/** A copy, since the worker takes it away. */
async function copyOf(name: string, contents: Contents, signal?: AbortSignal): Promise<Uint8Array> {
  try {
    return contents instanceof Uint8Array ? contents.slice() : new Uint8Array(await contents.arrayBuffer());
  } catch (error) {
    signal?.throwIfAborted();
    throw toolError(`cannot read ${name}: ${messageOf(error)}`);
  }
}

export async function compile(source: Source, options: CompileOptions = {}): Promise<Bundle> {
  const { onProgress, signal } = options;
  for (const name of ["data", "emitSource", "dumpIr"] as const) {
    if (options[name] !== undefined) throw usageError(`the option ${name} names a folder, and a page has none`);
  }
  if (typeof source === "string" && source.startsWith("hf:")) {
    throw usageError("an hf: source takes Node; in a page, give the URL of the model's file");
  }
  const flags = wordsFor({ ...withFilesLocated(options, (name) => INPUT + name), noMeasure: true });
  signal?.throwIfAborted();
  onProgress?.({ stage: "starting", writtenBytes: 0 });
  loadCompiler();

  const base = globalThis.document?.baseURI ?? location.href;
  const model = await gather(typeof source === "string" ? new URL(source, base) : source, options);
  const inputs = new Map<string, Uint8Array>();
  for (const [name, contents] of model.files) inputs.set(INPUT + name, await copyOf(name, contents, signal));

  const transcript = new Transcript(INPUT);
  const { files = new Map() } = await runInPage(
    {
      words: ["compile", "--json", ...flags, "-o", OUTPUT, "--", INPUT + model.name],
      files: inputs,
      downloads: model.url && { folder: INPUT, url: model.url.href },
      output: OUTPUT,
    },
    { print: transcript.print, onProgress, signal },
  );
  return { ...transcript.result(), files, sources: [], load: (settings) => loadBundle(files, settings) };
}
