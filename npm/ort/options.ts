/** ONNX Runtime's options, as far as they mean anything to a compiled model. */

import { env, type InferenceSession } from "onnxruntime-common";
import type { BackendName, LoadOptions } from "../../runtime/src/api.ts";
import { isNode } from "../../runtime/src/platform.ts";

export const BACKEND_OF: Record<string, BackendName> = {
  wasm: "wasm",
  cpu: "wasm",
  xnnpack: "wasm",
  webgpu: "webgpu",
  webgl: "webgl",
};

const HONOURED = "executionProviders externalData freeDimensionOverrides intraOpNumThreads preferredOutputLocation";
/** They tune ONNX Runtime's own workings or its log, and never change an answer. */
const HINTS =
  "enableCpuMemArena enableGraphCapture enableMemPattern executionMode graphOptimizationLevel interOpNumThreads logId " +
  "logSeverityLevel logVerbosityLevel profileFilePrefix tag";
const KNOWN = new Set(`${HONOURED} ${HINTS}`.split(" "));

export const warn = (message: string): void => console.warn(`webkiln/ort: ${message}`);

export function warnOfUnhonoured(options: object): void {
  for (const [name, value] of Object.entries(options)) {
    const isSet = value && !(typeof value === "object" && !Object.keys(value).length);
    if (isSet && !KNOWN.has(name)) warn(`the option ${name} has no effect here`);
  }
}

export function backendsFor({ executionProviders = [] }: InferenceSession.SessionOptions): BackendName[] {
  const backends = executionProviders.map(
    (provider) => BACKEND_OF[typeof provider === "string" ? provider : provider.name],
  );
  return backends.length ? [...new Set(backends)] : ["wasm"];
}

export async function loadOptionsFor(options: InferenceSession.SessionOptions): Promise<LoadOptions> {
  const backends = backendsFor(options);
  const threads = options.intraOpNumThreads || env.wasm.numThreads;
  const isOnGpu = backends.includes("webgpu");
  return {
    // Only a backend that is demanded by name accepts a software GPU.
    backend: backends.length === 1 ? backends[0] : backends,
    ...(threads && (threads === 1 || globalThis.crossOriginIsolated || isNode()) && { threads }),
    ...(env.wasm.simd === "fixed" && { relaxedSimd: false }),
    ...(isOnGpu ? { device: (await env.webgpu.device) as GPUDevice } : { worker: Boolean(env.wasm.proxy) }),
  };
}
