/** hf:OWNER/NAME[@REVISION], and the environment variables that Hugging Face's own clients read. */

import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { usageError } from "../errors.ts";
import { isFile, readFile } from "../files.ts";

export interface Source {
  repository: string;
  revision: string;
}

export const isCommit = (revision: string): boolean => /^[0-9a-f]{40}$/.test(revision);

/** Whether a name with slashes stays inside the folder that it counts from, on every system. */
export const staysInside = (name: string): boolean =>
  name.split("/").every((part) => !/^\.{0,2}$/.test(part) && !/[\\:\p{Cc}]/u.test(part));

export function parseSource(word: string): Source {
  const [, repository, revision = "main"] = /^hf:(\w[\w.-]*\/\w[\w.-]*)(?:@(.+))?$/.exec(word) ?? [];
  if (repository && staysInside(revision)) return { repository, revision };
  throw usageError(`${word} names no repository\n  write hf:OWNER/NAME, or hf:OWNER/NAME@REVISION`);
}

const pathFrom = (variable: string) => process.env[variable]?.replace(/^~(?=$|[\\/])/, () => homedir()) || undefined;
const home = () => pathFrom("HF_HOME") ?? join(pathFrom("XDG_CACHE_HOME") ?? join(homedir(), ".cache"), "huggingface");

export const cacheRoot = (): string => resolve(pathFrom("HF_HUB_CACHE") ?? join(home(), "hub"));
export const endpoint = (): string => (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
export const isOffline = (): boolean =>
  /^(1|on|yes|true)$/i.test(process.env.HF_HUB_OFFLINE || process.env.TRANSFORMERS_OFFLINE || "");

export function token(): string {
  const saved = pathFrom("HF_TOKEN_PATH") ?? join(home(), "token");
  const text = (process.env.HF_TOKEN || (isFile(saved) ? readFile(saved).toString() : "")).trim();
  // The message of a header that is refused would quote it.
  if (/[^!-~]/.test(text))
    throw usageError("the token for Hugging Face has a space or another character that none has");
  return text;
}
