/** Asks the Hub, and words its refusals. */

import * as v from "valibot";
import { messageOf } from "../../src/platform.ts";
import { CommandError, Fault, toolError, usageError } from "../errors.ts";
import { endpoint, isCommit, type Source, staysInside, token } from "./source.ts";

/** The Hub gave no answer, or only one about its own trouble. What is cached may serve in its place. */
export class Unreachable extends CommandError {
  constructor(reason: string) {
    super(Fault.tool, `cannot reach ${new URL(endpoint()).origin}: ${reason}\n  check the connection, and HF_ENDPOINT`);
  }
}

const ANSWER_MS = 60_000;

const digest = v.pipe(v.string(), v.regex(/^[0-9a-f]{40,64}$/));
export const Listing = v.array(
  v.object({
    path: v.pipe(v.string(), v.check(staysInside)),
    size: v.number(),
    /** Git's SHA-1 of the file, unless Git LFS keeps it under its SHA-256. */
    oid: digest,
    lfs: v.optional(v.object({ oid: digest })),
  }),
);
export type HubFile = v.InferOutput<typeof Listing>[number];

function refusal({ repository, revision }: Source, { status, headers }: Response): CommandError {
  const code = headers.get("x-error-code");
  const signIn = token() ? "check that your token may read it" : "set HF_TOKEN to a token that may read it";
  if (code === "GatedRepo") {
    return usageError(
      `hf:${repository} is gated\n  accept its terms at ${new URL(endpoint()).origin}/${repository}, and ${signIn}`,
    );
  }
  if (code === "RevisionNotFound") return usageError(`hf:${repository} has no branch, tag or commit "${revision}"`);
  // The Hub does not tell strangers whether a private repository exists.
  if (status === 401 || status === 404) {
    return usageError(`there is no repository hf:${repository}\n  check its spelling; if it is private, ${signIn}`);
  }
  if (status === 403) return usageError(`the server does not allow hf:${repository} (status 403)\n  ${signIn}`);
  return new Unreachable(`it answered with status ${status}`);
}

/** `fetch` drops the token at a redirect to another origin, such as that of a file's storage. */
async function ask(source: Source, url: string): Promise<Response> {
  if (!URL.canParse(url)) throw usageError("HF_ENDPOINT is no URL");
  const headers: Record<string, string> = token() ? { authorization: `Bearer ${token()}` } : {};
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(new Error("it gave no answer for a minute")), ANSWER_MS);
  const response = await fetch(url, { headers, signal: patience.signal })
    .catch((error) => Promise.reject(new Unreachable(messageOf(error.cause ?? error) || error.cause?.code)))
    .finally(() => clearTimeout(timer));
  if (!response.ok) throw refusal(source, response);
  return response;
}

async function jsonOf<Schema extends v.GenericSchema>(response: Response, schema: Schema) {
  const parsed = v.safeParse(schema, await response.json().catch(() => undefined));
  if (parsed.success) return parsed.output;
  throw toolError(`${new URL(response.url).origin} does not answer as the Hub does\n  check HF_ENDPOINT`);
}

const api = ({ repository }: Source) => `${endpoint()}/api/models/${repository}`;

export async function commitOf(source: Source): Promise<string> {
  const response = await ask(source, `${api(source)}/revision/${encodeURIComponent(source.revision)}`);
  return (await jsonOf(response, v.object({ sha: v.pipe(v.string(), v.check(isCommit)) }))).sha;
}

/** The files at a commit, less any whose name is no safe path, such as a log's with the time in it. */
export async function listFiles(source: Source): Promise<HubFile[]> {
  const filesOnly = v.pipe(
    v.array(v.looseObject({ type: v.string(), path: v.string() })),
    v.transform((entries): unknown => entries.filter(({ type, path }) => type === "file" && staysInside(path))),
    Listing,
  );
  const pages: HubFile[][] = [];
  for (let query: string | undefined = "?recursive=true"; query; ) {
    const response = await ask(source, `${api(source)}/tree/${source.revision}${query}`);
    pages.push(await jsonOf(response, filesOnly));
    // Only the query is taken, since a mirror may link to the Hub itself, which is not where its token belongs.
    query = /(\?[^>]*)>;\s*rel="next"/.exec(response.headers.get("link") ?? "")?.[1];
  }
  return pages.flat();
}

export function requestFile(source: Source, path: string): Promise<Response> {
  const spelt = path.split("/").map(encodeURIComponent).join("/");
  return ask(source, `${endpoint()}/${source.repository}/resolve/${source.revision}/${spelt}`);
}
