/** The object that `load` returns: a queue of runs in front of a session, which is replaced if its device is lost. */

import type { BackendName, LoadOptions, Model, OutputInfo, PortInfo, StepTime } from "../api.ts";
import { type RunSettings, takesLastToken } from "../choice.ts";
import type { Port } from "../descriptor.ts";
import { copyOf } from "../dtypes.ts";
import type { Bundle } from "../manifest.ts";
import { checkDestinations, leftOnGpu } from "../outputs.ts";
import { CONTEXT, isResident } from "../resident.ts";
import { bindInputs, zeroInputs } from "./inputs.ts";
import { warn } from "./log.ts";
import { unlessAborted } from "./open.ts";
import { CheckError, GuardError } from "./program.ts";
import { type Selection, selectBackend } from "./select.ts";
import type { Outputs, RunRequest } from "./session.ts";

/** These two are added where the pictures are, which may be another thread. */
export type LocalModel = Omit<Model, "image" | "paint">;

const describe = ({ name, dtype, labels, strings, columns }: Port): OutputInfo =>
  ({
    name,
    dtype,
    shape: [...labels],
    ...(strings && { dtype: "string", strings: [...strings] }),
    ...(columns && { columns: [...columns] }),
  }) as OutputInfo;

const summarize = ({ session, fallbacks }: Selection) => ({
  backend: session.backend,
  variant: session.device.variant,
  threads: session.device.threads ?? 1,
  device: session.device.gpu,
  [CONTEXT]: session.device.gl,
  fallbacks,
});

export async function loadHere(bundle: Bundle, options: LoadOptions): Promise<LocalModel> {
  const { seed } = options;
  if (seed !== undefined && seed !== Number(seed) >>> 0)
    throw new TypeError(`seed: expected a whole number from 0 to 2^32 - 1, got ${seed}`);
  let current: Selection | undefined = await selectBackend(bundle, options);
  const { descriptor } = current.session;
  const ports = descriptor.inputs;
  let queue: Promise<unknown> = Promise.resolve();
  /** Resolves no later than `queue`. A run that takes the last one's token waits only for this. */
  let submitted: Promise<unknown> = queue;
  let unfinished = 0;
  let disposed = false;
  let reset = true;
  /** The GPU backend of each device that has been lost. */
  const losses: BackendName[] = [];

  const close = () => {
    current?.close();
    current = undefined;
  };

  const execute = async (request: RunRequest): Promise<Outputs> => {
    try {
      if (current?.lost.aborted) {
        warn(`${current.lost.reason.message}; loading the model again`);
        if (model.backend.startsWith("web")) losses.push(model.backend);
        close();
      }
      if (!current) {
        const lostTwice = losses.filter((backend, at) => losses.indexOf(backend) < at);
        // The caller's own device, if that was the one lost, does not come back.
        current = await selectBackend(
          bundle,
          {
            ...options,
            device: undefined,
            signal: undefined,
            onProgress: undefined,
          },
          lostTwice,
        );
        Object.assign(model, summarize(current));
      }
      return await unlessAborted(current.lost, current.session.run(request));
    } finally {
      // Threads come and go.
      Object.assign(model, current && summarize(current));
      if (!--unfinished && disposed) close();
    }
  };

  const enqueue = async (inputs: unknown, settings?: Omit<RunRequest, "inputs">): Promise<Outputs> => {
    if (disposed) throw new Error("the model has been disposed");
    const request: RunRequest = {
      ...settings,
      reset,
      seed,
      inputs: bindInputs(settings?.truncate ? [] : ports, inputs),
    };
    reset = false;
    const mustWait = unfinished++ > 0;
    if (mustWait || !current || current.lost.aborted) {
      // The caller may refill its arrays before this run's turn.
      request.inputs.data = request.inputs.data.map((data) => (isResident(data) ? data : copyOf(data)));
    }
    const turn = takesLastToken(request.choice) ? submitted : queue;
    const early = new Promise<void>((resolve) => {
      request.submitted = resolve;
    });
    const result = mustWait ? turn.then(() => execute(request)) : execute(request);
    queue = Promise.allSettled([queue, result]).then(() => {});
    submitted = Promise.race([early, queue]);
    return result;
  };

  const model: LocalModel = {
    ...summarize(current),
    get memoryBytes() {
      return current?.session.memoryBytes() ?? 0;
    },
    inputs: ports.map(describe) as PortInfo[],
    outputs: descriptor.outputs.map(describe),
    run: (async (inputs: unknown, settings?: RunSettings) =>
      enqueue(inputs, {
        gpu: leftOnGpu(model.outputs, settings?.output),
        into: checkDestinations(model.outputs, settings?.into),
        choice: settings?.choice,
      })) as Model["run"],
    async warmup(dims) {
      try {
        const zeros = zeroInputs(descriptor, dims);
        reset = true;
        const done = enqueue(zeros);
        reset = true;
        await done;
      } catch (error) {
        // Zeros are no real data, and may be what a model divides by.
        if (error instanceof GuardError) return;
        if (dims || !(error instanceof CheckError)) throw error;
        warn(`warmup() needs this model's dimensions, as the typical ones were refused: ${error.message}`);
      }
    },
    async profile(inputs) {
      const times = new Map<number, StepTime>();
      await enqueue(inputs, { times });
      return [...times.values()];
    },
    reset() {
      reset = true;
    },
    async truncate(length) {
      await enqueue({}, { truncate: { length } });
    },
    dispose() {
      disposed = true;
      if (!unfinished) close();
    },
  };
  return model;
}
