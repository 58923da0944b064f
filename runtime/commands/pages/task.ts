/** Runs inside Chromium, for `Host`. */

import { decodeMessage, encodeMessage } from "../task/messages.ts";
import { perform, type Task } from "../task/task.ts";

export { checkShader } from "./shaders.ts";

/** Fetches a task from `mailbox`, and posts its outcome back there. */
export async function performFrom(mailbox: string, bundleUrl: string): Promise<void> {
  const task = decodeMessage<Task>(new Uint8Array(await (await fetch(mailbox)).arrayBuffer()));
  const outcome = await perform(bundleUrl, task);
  await fetch(mailbox, { method: "POST", body: new Blob([encodeMessage(outcome)]) });
}
