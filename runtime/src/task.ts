/** A task is a piece that lies above the model, and gives it one more method. */

import type { Model } from "./api.ts";
import type { BundleFile, Manifest, TaskEntry } from "./manifest.ts";

export interface TaskContext<Settings = unknown> {
  task: TaskEntry<Settings>;
  manifest: Manifest;
  /** Downloads and verifies. */
  files: { bytes(file: BundleFile): Promise<Uint8Array> };
}

/** The default export of a task's piece. It reads the task's files, and then its result adds the method to a model. */
export type OpenTask<Settings = unknown> = (context: TaskContext<Settings>) => Promise<(model: Model) => void>;

export async function readJson<Value>({ task, files }: TaskContext, role: string): Promise<Value> {
  return JSON.parse(new TextDecoder().decode(await files.bytes(task.files[role])));
}
