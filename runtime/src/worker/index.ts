/** The script that holds a model for `load({ worker: true })`. */

import type { Tensor } from "../api.ts";
import { type LocalModel, loadHere } from "../core/model.ts";
import { toPlain } from "../remote/errors.ts";
import type { Reply, Request, State } from "../remote/messages.ts";
import { type Channel, listenToParent } from "../workers.ts";

let model: LocalModel;
let answered: Promise<void> = Promise.resolve();

function stateOf({ backend, variant, threads, fallbacks, memoryBytes, inputs, outputs }: LocalModel): State {
  return { backend, variant, threads, fallbacks, memoryBytes, inputs, outputs };
}

async function perform(request: Request, parent: Channel<Reply>): Promise<unknown> {
  if (request.method === "dispose") return model.dispose();
  if (request.method === "event") return dispatchEvent(new Event(request.type));
  if (request.method !== "load") return model[request.method](request.argument as never);
  model = await loadHere(
    { ...request.bundle, importModule: importDirectly },
    { ...request.options, onProgress: (progress) => parent.postMessage({ progress }) },
  );
}

/** An Error stands for a request that could not be read. */
async function answer(request: Request | Error, parent: Channel<Reply>): Promise<void> {
  try {
    if (request instanceof Error) throw request;
    const value = await perform(request, parent);
    const tensors = request.method === "run" ? Object.values(value as Record<string, Tensor>) : [];
    const buffers = tensors.flatMap(({ data }) => (ArrayBuffer.isView(data) ? data.buffer : []));
    parent.postMessage({ value, state: stateOf(model) }, [...new Set(buffers)]);
  } catch (error) {
    parent.postMessage({ error: toPlain(error) });
  }
}

/** If not even an error can be posted, an uncaught one makes the page end this worker and reject every call. */
function giveUp(error: unknown): void {
  setTimeout(() => {
    throw error;
  });
}

listenToParent<Reply, Request>(importDirectly, (request, parent) => {
  answered = answered.then(() => answer(request, parent)).catch(giveUp);
});
