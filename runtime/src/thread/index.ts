/** The script of one of the pool's threads. */

import { messageOf } from "../platform.ts";
import { follow } from "../pool/board.ts";
import type { ThreadSetup } from "../pool/index.ts";
import { instantiateAddon, instantiateModule } from "../wasm/instance.ts";
import { listenToParent } from "../workers.ts";

listenToParent<string, ThreadSetup>(importDirectly, async (setup, parent) => {
  try {
    if (setup instanceof Error) throw setup;
    const { code, board, thread, stackTop } = setup;
    const instance = "module" in code ? await instantiateModule(code.module, code) : instantiateAddon(code.addon, code);
    if (!instance) throw new Error("its processor cannot run the addon");
    const resetStack = () => instance.resetStack(stackTop);
    resetStack();
    parent.postMessage("");
    // Some browsers deliver that message only once this task has ended.
    setTimeout(() => follow(board, thread, instance.kernels, resetStack));
  } catch (error) {
    parent.postMessage(messageOf(error));
  }
});
