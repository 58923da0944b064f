/** Runs inside Chromium, for `Host`. */

import { perform, type Task } from "../task/task.ts";
import { pack, unpack } from "../wire.ts";

export { checkShader } from "./shaders.ts";

/** Fetches a task from `mailbox`, and posts its outcome back there. */
export async function performFrom(mailbox: string, bundleUrl: string): Promise<void> {
  const task = unpack<Task>(new Uint8Array(await (await fetch(mailbox)).arrayBuffer()));
  const outcome = await perform(bundleUrl, task);
  await fetch(mailbox, { method: "POST", body: new Blob([pack(outcome)]) });
}
