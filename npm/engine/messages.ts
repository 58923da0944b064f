/** What passes between the thread that asks for a compile and the worker that does it. */

import type { Progress } from "../api.ts";

export interface Job {
  module: WebAssembly.Module;
  /** As after `webkiln`. */
  words: string[];
}

export interface NodeJob extends Job {
  /** A file that is missing under `folder` is asked for. The worker then waits until `answered` is not 0. */
  downloads?: { folder: string; answered: Int32Array } | undefined;
}

export interface PageJob extends Job {
  /** By absolute path. */
  files: Map<string, Uint8Array>;
  /** A file that is missing under `folder` is fetched from beside `url`. */
  downloads?: { folder: string; url: string } | undefined;
  /** The folder whose files come back. */
  output: string;
}

export type Report =
  | { kind: "print"; isError: boolean; text: string }
  | { kind: "progress"; progress: Progress }
  | { kind: "wanted"; name: string }
  | { kind: "crashed"; message: string; exitCode: number }
  | Ending;

export interface Ending {
  kind: "ended";
  exitCode: number;
  /** From Node: the absolute paths of what was read or looked for. */
  read?: string[];
  /** From a page. */
  files?: Map<string, Uint8Array>;
}
