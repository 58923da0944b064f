/** The page's side of `load({ worker: true })`: a model whose methods are messages to `worker/index.ts`. */

import type { LoadOptions, Tensor } from "../api.ts";
import type { RunSettings } from "../choice.ts";
import type { LocalModel, loadHere } from "../core/model.ts";
import type { Bundle } from "../manifest.ts";
import { checkDestinations, filled, startOf } from "../outputs.ts";
import { onPageTransition, startWorker } from "../workers.ts";
import { fromPlain } from "./errors.ts";
import type { RemoteMethod, Reply, Request } from "./messages.ts";

async function loadRemote(bundle: Bundle, settings: LoadOptions): Promise<LocalModel> {
  const { importModule, manifest, urls, blobs } = bundle;
  const { signal, onProgress, device, baseUrl: _, ...options } = settings;
  if (device) throw new TypeError("device cannot be combined with worker: a GPUDevice stays on its thread");
  /** Oldest first. */
  const waiting: { resolve(value: unknown): void; reject(error: unknown): void }[] = [];
  let ended: unknown;
  let stopListening: (() => void) | undefined;

  const end = (reason: unknown) => {
    ended ??= reason;
    stopListening?.();
    worker.terminate();
    for (const { reject } of waiting.splice(0)) reject(reason);
  };
  const onReply = (reply: Reply | Error) => {
    if ("progress" in reply) return onProgress?.(reply.progress);
    const caller = waiting.shift();
    if (!waiting.length) worker.unref?.();
    if (reply instanceof Error) return caller?.reject(reply);
    if ("error" in reply) return caller?.reject(fromPlain(reply.error));
    Object.assign(model, reply.state);
    caller?.resolve(reply.value);
  };
  const worker = await startWorker<Request, Reply>(`${urls[manifest.worker.name]}`, importModule, onReply, end);

  const send = (request: Request) =>
    new Promise<unknown>((resolve, reject) => {
      if (ended) throw ended;
      worker.postMessage(request);
      worker.ref?.();
      waiting.push({ resolve, reject });
    });
  /** If the worker has ended, the next run says why. */
  const tell = (request: Request) => void send(request).catch(() => {});
  const ports = (): LocalModel["outputs"] => model.outputs;
  const forward = (method: RemoteMethod) => async (argument: unknown, run?: RunSettings) => {
    const { output = "cpu", choice, into } = run ?? {};
    if (output !== "cpu" && output !== "device") throw new TypeError("a GPUBuffer cannot leave the model's worker");
    const destinations = checkDestinations(ports(), into);
    const outputs = (await send({ method, argument, choice })) as Record<string, Tensor>;
    for (const [name, array] of destinations) {
      outputs[name].data = filled(startOf(array, outputs[name].data.length, name), outputs[name].data);
    }
    return outputs as unknown;
  };
  const model = {
    device: undefined,
    run: forward("run"),
    warmup: forward("warmup"),
    profile: forward("profile"),
    truncate: forward("truncate"),
    reset: () => tell({ method: "reset", argument: undefined }),
    dispose() {
      if (ended) return;
      const disposed = new Error("the model has been disposed");
      const stop = () => end(disposed);
      send({ method: "dispose" }).then(stop, stop);
      ended = disposed;
    },
  } as LocalModel;

  const abort = () => end(signal?.reason);
  signal?.addEventListener("abort", abort);
  try {
    signal?.throwIfAborted();
    const loaded = send({ method: "load", bundle: { manifest, urls, blobs }, options });
    stopListening = onPageTransition((type) => tell({ method: "event", type }));
    await loaded;
    return model;
  } catch (error) {
    end(error);
    throw error;
  } finally {
    signal?.removeEventListener("abort", abort);
  }
}

export default loadRemote satisfies typeof loadHere;
