/** What a page and its model's worker say to each other. Each request has one answer, and answers keep their order. */

import type { LoadOptions, Model } from "../api.ts";
import type { Choice } from "../choice.ts";
import type { Bundle } from "../manifest.ts";
import type { PlainError } from "./errors.ts";

export type RemoteMethod = "run" | "warmup" | "profile" | "reset" | "truncate";

export type Request =
  | { method: "load"; bundle: Pick<Bundle, "manifest" | "urls" | "blobs">; options: LoadOptions }
  | { method: RemoteMethod; argument: unknown; choice?: Choice | undefined }
  | { method: "dispose" }
  /** The page's own event, which a worker does not get. */
  | { method: "event"; type: string };

/** The model's fields, which a lost device or a larger input can change. */
export type State = Omit<Model, RemoteMethod | "image" | "paint" | "dispose" | "device">;

export type Reply =
  { progress: { loaded: number; total: number } } | { value: unknown; state: State } | { error: PlainError };
