/** `webkiln download`, by which `compile` also gets the files of an hf: source, each when it is wanted. */

import { integerIn, list } from "../arguments/options.ts";
import { type Command, Verdict } from "../command.ts";
import { toolError, usageError } from "../errors.ts";
import { printJson, printLine, printWarning } from "../output.ts";
import { RepositoryCache } from "./cache.ts";
import { commitOf, type HubFile, listFiles, requestFile, Unreachable } from "./client.ts";
import { withProgress } from "./progress.ts";
import { isCommit, isOffline, parseSource, type Source } from "./source.ts";

const OPTIONS = {
  file: list("NAME", "A file to fetch, as the repository names it; default: the small files of settings"),
  "progress-fd": integerIn("N", 1, 1024, "The file descriptor that shows progress; default: 2"),
};

const isSetting = ({ path, size }: HubFile) => /^([^/]+\/)?[^/]+\.(json|jinja)$/.test(path) && size < 100_000;

/** The commit that the source means, and whether the Hub may be asked for its files. */
async function resolve(source: Source, cache: RepositoryCache): Promise<{ commit: string; isOnline: boolean }> {
  const { repository, revision } = source;
  const cached = cache.commitOf(revision);
  if (isOffline()) {
    if (cached) return { commit: cached, isOnline: false };
    throw toolError(`hf:${repository}@${revision} is not in the cache, and HF_HUB_OFFLINE forbids fetching it`);
  }
  try {
    const commit = isCommit(revision) ? revision : await commitOf(source);
    await cache.remember(
      revision,
      commit,
      cache.listing(commit) ?? (await listFiles({ repository, revision: commit })),
    );
    return { commit, isOnline: true };
  } catch (error) {
    if (!(error instanceof Unreachable) || !cached) throw error;
    printWarning(`${error.message.split("\n")[0]}; taking hf:${repository}@${cached} from the cache`);
    return { commit: cached, isOnline: false };
  }
}

export const download: Command<typeof OPTIONS> = {
  purpose: "Fetch a repository's settings, or some of its files, to Hugging Face's cache",
  operands: { SOURCE: "hf:OWNER/NAME, or hf:OWNER/NAME@REVISION" },
  options: OPTIONS,
  examples: ["hf:Xenova/all-MiniLM-L6-v2 --file tokenizer.json onnx/model.onnx"],

  async perform({ operands, file: names, "progress-fd": progressFd = 2, json }) {
    const source = parseSource(operands[0]);
    const { repository } = source;
    const cache = new RepositoryCache(repository);
    const { commit, isOnline } = await resolve(source, cache);
    const listing = cache.listing(commit);
    const fetchFile = (file: HubFile) =>
      cache.add(commit, file, async function* () {
        const { body } = await requestFile({ repository, revision: commit }, file.path);
        if (body) yield* withProgress(progressFd, file, body as unknown as AsyncIterable<Uint8Array>);
      });

    const isMissing = (name: string) => !cache.has(commit, name);
    for (const name of names.filter(isMissing)) {
      const file = listing?.find(({ path }) => path === name);
      if (listing && !file) throw usageError(`hf:${repository} has no file ${name}`);
      if (!file || !isOnline)
        throw toolError(`${name} of hf:${repository} is not in the cache, and the Hub is offline`);
      await fetchFile(file);
    }
    if (isOnline && !names.length) {
      const fetches = (listing ?? []).filter((file) => isSetting(file) && isMissing(file.path)).map(fetchFile);
      // None is cut short by another's failure, which would leave its partial file.
      await Promise.allSettled(fetches);
      await Promise.all(fetches);
    }

    const folder = cache.snapshot(commit);
    if (json) printJson({ repository, commit, folder, files: listing?.map(({ path }) => path) ?? cache.held(commit) });
    else printLine(folder);
    return Verdict.done;
  },
};
