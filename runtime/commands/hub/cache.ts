/** One repository's part of Hugging Face's cache, in the layout that its Python client uses too. */

import { createHash, randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join, relative } from "node:path";
import * as v from "valibot";
import { messageOf } from "../../src/platform.ts";
import { CommandError, toolError } from "../errors.ts";
import { isFile, isFolder, makeFolder, onPath, readFile, writeFile } from "../files.ts";
import { type HubFile, Listing } from "./client.ts";
import { cacheRoot, isCommit } from "./source.ts";

/** Has `write` make the file under another name, so that it appears whole or not at all. */
async function publish(path: string, write: (partial: string) => unknown): Promise<void> {
  const partial = `${path}.${randomUUID().slice(0, 8)}.incomplete`;
  makeFolder(dirname(path));
  try {
    await write(partial);
    onPath("write", path, () => fs.renameSync(partial, path));
  } finally {
    fs.rmSync(partial, { force: true });
  }
}

async function receive(file: HubFile, path: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  const hash = file.lfs ? createHash("sha256") : createHash("sha1").update(`blob ${file.size}\0`);
  const descriptor = onPath("write", path, () => fs.openSync(path, "w"));
  try {
    for await (const chunk of chunks) {
      hash.update(chunk);
      onPath("write", path, () => fs.appendFileSync(descriptor, chunk));
    }
  } catch (error) {
    if (error instanceof CommandError) throw error;
    throw toolError(
      `the download of ${file.path} broke off: ${messageOf((error as Error).cause ?? error)}\n  try again`,
    );
  } finally {
    fs.closeSync(descriptor);
  }
  if (hash.digest("hex") !== (file.lfs ?? file).oid) throw toolError(`${file.path} arrived damaged\n  try again`);
}

export class RepositoryCache {
  readonly #folder: string;

  constructor(repository: string) {
    this.#folder = join(cacheRoot(), `models--${repository.replace("/", "--")}`);
  }

  snapshot(commit: string): string {
    return join(this.#folder, "snapshots", commit);
  }

  /** What the revision meant when it was last fetched. */
  commitOf(revision: string): string | undefined {
    const ref = join(this.#folder, "refs", revision);
    const commit = isFile(ref) ? readFile(ref).toString().trim() : revision;
    return isCommit(commit) && isFolder(this.snapshot(commit)) ? commit : undefined;
  }

  /** Undefined unless webkiln has fetched this commit. */
  listing(commit: string): HubFile[] | undefined {
    const path = this.#listingPath(commit);
    return isFile(path) ? v.parse(Listing, JSON.parse(readFile(path).toString())) : undefined;
  }

  /** The names of the files that are here. */
  held(commit: string): string[] {
    const names = fs.readdirSync(this.snapshot(commit), { recursive: true, encoding: "utf8" });
    return names.filter((name) => this.has(commit, name)).map((name) => name.replaceAll("\\", "/"));
  }

  has(commit: string, name: string): boolean {
    return isFile(join(this.snapshot(commit), name));
  }

  async remember(revision: string, commit: string, files: HubFile[]): Promise<void> {
    makeFolder(this.snapshot(commit));
    if (!this.listing(commit))
      await publish(this.#listingPath(commit), (path) => writeFile(path, JSON.stringify(files)));
    if (this.commitOf(revision) !== commit)
      await publish(join(this.#folder, "refs", revision), (path) => writeFile(path, commit));
  }

  /** `download` is called unless another commit has the same file. */
  async add(commit: string, file: HubFile, download: () => AsyncIterable<Uint8Array>): Promise<void> {
    const place = join(this.snapshot(commit), file.path);
    const fill = (path: string) => receive(file, path, download());
    // A link takes a privilege there, so the Python client also does without.
    if (process.platform === "win32") return publish(place, fill);
    const blob = join(this.#folder, "blobs", (file.lfs ?? file).oid);
    if (!isFile(blob)) await publish(blob, fill);
    await publish(place, (path) => onPath("link", place, () => fs.symlinkSync(relative(dirname(place), blob), path)));
  }

  #listingPath(commit: string): string {
    return join(this.#folder, "webkiln", `${commit}.json`);
  }
}
