// Runs in the engine under test, as a page or as Node's main module: takes tasks from `RemoteEngine` and answers them.

import { decodeMessage, encodeMessage } from "../../runtime/commands/task/messages.ts";
import { perform } from "../../runtime/commands/task/task.ts";

/** A page keeps every module that it has imported, so it starts over after this many tasks. */
const TASKS_A_PAGE = 40;

const isPage = typeof document !== "undefined";
const mailbox = isPage ? "/task" : `${process.argv[2]}/task`;

/** Each JavaScript engine words this error in its own way, which no setting of a user agent changes. */
function wordingOfError() {
  try {
    return [][0].length;
  } catch (error) {
    return error.message;
  }
}

const identity = {
  version: isPage ? navigator.userAgent : `Node ${process.version} on ${process.arch}`,
  wording: wordingOfError(),
};

for (let done = 0; !isPage || done < TASKS_A_PAGE; ) {
  const response = await fetch(mailbox);
  const { id, url, task } = decodeMessage(new Uint8Array(await response.arrayBuffer()));
  if (!task) continue;
  const outcome = await perform(url, task);
  await fetch(mailbox, { method: "POST", body: encodeMessage({ id, identity, outcome }) });
  done++;
}
location.reload();
