/** A loaded model, as onnxruntime-common drives it. */

import type { InferenceSession, InferenceSessionHandler, SessionHandler, Tensor } from "onnxruntime-common";
import type { Model, OutputInfo } from "../../runtime/src/api.ts";
import { warn, warnOfUnhonoured } from "./options.ts";
import { fill, fromOutput, liesAlikeOnGpu, type Output, toInput } from "./tensors.ts";

const metadataOf = ({ name, dtype, shape }: OutputInfo): InferenceSession.ValueMetadata => ({
  name,
  isTensor: true,
  type: dtype,
  shape,
});

export const refuseProfiling = (): void => warn("profiling has no effect here; see webkiln bench --profile");

/** The outputs that the options want left on the GPU, and that can be. */
function preferredOnGpu(model: Model, { preferredOutputLocation: preferred = "cpu" }: InferenceSession.SessionOptions) {
  const placeOf = ({ name }: OutputInfo) => (typeof preferred === "string" ? preferred : (preferred[name] ?? "cpu"));
  const elsewhere = model.outputs.filter((port) => !placeOf(port).startsWith("cpu"));
  const possible = elsewhere.filter(
    (port) => model.device && placeOf(port) === "gpu-buffer" && liesAlikeOnGpu(port.dtype),
  );
  const [refused] = elsewhere.filter((port) => !possible.includes(port));
  if (refused) {
    warn(
      `outputs such as "${refused.name}" come to the CPU: only float32, int32 and uint32 stay in a gpu-buffer, on webgpu`,
    );
  }
  return new Set(possible.map(({ name }) => name));
}

export function sessionOf(model: Model, options: InferenceSession.SessionOptions): InferenceSessionHandler {
  const { inputs, outputs } = model;
  const preferred = preferredOnGpu(model, options);
  return {
    inputNames: inputs.map(({ name }) => name),
    outputNames: outputs.map(({ name }) => name),
    inputMetadata: inputs.map(metadataOf),
    outputMetadata: outputs.map(metadataOf),
    startProfiling: refuseProfiling,
    endProfiling: refuseProfiling,
    dispose: async () => model.dispose(),

    async run(feeds, fetches, settings): Promise<SessionHandler.ReturnType> {
      warnOfUnhonoured(settings);
      const { device } = model;
      const stray = Object.keys(feeds).find((name) => !inputs.some((port) => port.name === name));
      if (stray !== undefined) throw new Error(`invalid input '${stray}'`);
      const given = await Promise.all(
        inputs.map(async (port) => [port.name, await toInput(feeds[port.name], port, Boolean(device))]),
      );
      const staysOnGpu = ({ name, dtype }: OutputInfo) => {
        const target: Tensor | null | undefined = fetches[name];
        if (target === undefined || !device) return false;
        return target ? target.location === "gpu-buffer" && liesAlikeOnGpu(dtype) : preferred.has(name);
      };
      const output = outputs.filter(staysOnGpu).map(({ name }) => name);
      const results = (await model.run(Object.fromEntries(given), { output })) as Record<string, Output>;
      const entries = Object.entries(fetches).map(([name, target]) => {
        const result = fromOutput(results[name], device);
        return [name, target ? fill(target, result, name, device) : result];
      });
      return Object.fromEntries(entries);
    },
  };
}
