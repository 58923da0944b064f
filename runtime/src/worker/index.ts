/** The script that holds a model for `load({ worker: true })`. */

import type { Tensor } from "../api.ts";
import { type RunSettings, takesLastToken } from "../choice.ts";
import { type LocalModel, loadHere } from "../core/model.ts";
import { toPlain } from "../remote/errors.ts";
import type { Reply, Request, State } from "../remote/messages.ts";
import { type Channel, listenToParent } from "../workers.ts";

let model: LocalModel;
let answered: Promise<void> = Promise.resolve();
let lastBegun: Promise<unknown> = answered;

function stateOf({ backend, variant, threads, fallbacks, memoryBytes, inputs, outputs }: LocalModel): State {
  return { backend, variant, threads, fallbacks, memoryBytes, inputs, outputs };
}

/** An Error stands for a request that could not be read. */
async function perform(request: Request | Error, parent: Channel<Reply>): Promise<unknown> {
  if (request instanceof Error) throw request;
  if (request.method === "dispose") return model.dispose();
  if (request.method === "event") return dispatchEvent(new Event(request.type));
  if (request.method !== "load") {
    const method = model[request.method] as (argument: unknown, settings: RunSettings) => unknown;
    return method(request.argument, { choice: request.choice });
  }
  model = await loadHere(
    { ...request.bundle, importModule: importDirectly },
    { ...request.options, onProgress: (progress) => parent.postMessage({ progress }) },
  );
}

async function answer(request: Request | Error, work: Promise<unknown>, parent: Channel<Reply>): Promise<void> {
  try {
    const value = await work;
    const isRun = "method" in request && request.method === "run";
    const tensors = isRun ? Object.values(value as Record<string, Tensor>) : [];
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
  // A run that takes the last one's token waits only until that one has begun, so that the GPU has it queued.
  const turn = "choice" in request && takesLastToken(request.choice) ? lastBegun : answered;
  const begun = turn.then(() => {
    const work = perform(request, parent);
    // Its answer tells of a failure, once the earlier answers have gone.
    work.catch(() => {});
    return { work };
  });
  lastBegun = begun;
  answered = Promise.all([begun, answered])
    .then(([{ work }]) => answer(request, work, parent))
    .catch(giveUp);
});
