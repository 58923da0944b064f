/** Node's `compile` without `load`. The plugin imports this, since webpack warns of a plugin that has an `import(url)`. */

import { existsSync, realpathSync } from "node:fs";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { toolError, usageError } from "../runtime/commands/errors.ts";
import { inTemporaryFolder, isFile } from "../runtime/commands/files.ts";
import { classOf, messageOf } from "../runtime/src/platform.ts";
import type { Bundle, Bytes, CompileOptions, Source } from "./api.ts";
import { type Downloads, runInNode } from "./engine/in-node.ts";
import { portablePath } from "./engine/paths.ts";
import { withFilesLocated, wordsFor } from "./flags.ts";
import { type Contents, download, gather } from "./source/gather.ts";
import { neighbourUrl } from "./source/neighbours.ts";
import { Transcript } from "./transcript.ts";

/** A path, or else what `gather` takes. */
function classify(source: Source): string | Bytes | URL {
  const isUrl = typeof source === "string" ? /^(https?|file):\/\//.test(source) : classOf(source) === "URL";
  if (!isUrl) return source;
  const url = new URL(String(source));
  return url.protocol === "file:" ? fileURLToPath(url.href) : url;
}

async function save(folder: string, name: string, contents: Contents, signal?: AbortSignal): Promise<void> {
  const path = join(folder, name);
  const stream = contents instanceof Uint8Array ? contents : "stream" in contents ? contents.stream() : contents.body;
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, (stream ?? "") as Uint8Array, { signal });
  } catch (error) {
    signal?.throwIfAborted();
    throw toolError(`cannot copy ${name} to a temporary folder: ${messageOf(error)}`);
  }
}

/** Puts a model that is not on the disk into `folder`. */
async function lay(source: Bytes | URL, options: CompileOptions, folder: string) {
  const { signal } = options;
  const { name, files, url } = await gather(source, options);
  for (const [file, contents] of files) await save(folder, file, contents, signal);
  const downloads: Downloads | undefined = url && {
    folder,
    async fetch(file) {
      const address = neighbourUrl(url, file);
      const response = address && (await download(address, signal));
      if (response) await save(folder, file, response, signal);
    },
  };
  const located = withFilesLocated(options, (file) => (files.has(file) ? folder + file : file));
  return { path: folder + name, options: located, downloads };
}

/** The compiler also tries whether the model is a folder, and no file can appear inside another. */
const mayAppear = (path: string) => !existsSync(path) && !isFile(dirname(path));

function resultOf(transcript: Transcript, sought: string[]) {
  try {
    return transcript.result();
  } catch (error) {
    throw Object.assign(error as Error, { sources: sought.filter((path) => isFile(path) || mayAppear(path)) });
  }
}

export async function compileInNode(source: Source, options: CompileOptions): Promise<Omit<Bundle, "load">> {
  const { onProgress, signal } = options;
  const given = classify(source);
  wordsFor(options);
  if (typeof given === "string" && options.files) {
    throw usageError("the option files goes with bytes or a URL; a model at a path finds its own");
  }
  signal?.throwIfAborted();
  onProgress?.({ stage: "starting", writtenBytes: 0 });

  return inTemporaryFolder(async (temporary) => {
    const work = realpathSync(temporary);
    const [input, output] = [`${portablePath(work)}/input/`, join(work, "bundle")];
    const model =
      typeof given === "string" ? { path: given, options, downloads: undefined } : await lay(given, options, input);
    const transcript = new Transcript(input);
    const words = ["compile", "--json", ...wordsFor(model.options), "-o", output, "--", model.path];
    const { read = [] } = await runInNode(words, { print: transcript.print, onProgress, signal }, model.downloads);
    const sought = [...new Set(read)].filter((path) => !path.startsWith(work));
    const result = resultOf(transcript, sought);

    const files = new Map<string, Uint8Array>();
    for (const name of (await readdir(output)).sort()) {
      const { buffer, byteOffset, length } = await readFile(join(output, name));
      files.set(name, new Uint8Array(buffer, byteOffset, length));
    }
    // The compiler's own temporary files are gone by now.
    const sources = sought.filter(isFile);
    return { ...result, files, sources };
  });
}
