/** Puts webkiln behind this copy of onnxruntime-common. It is a copy of its own, so ONNX Runtime can run beside it. */

import { type Backend, env, registerBackend } from "onnxruntime-common";
import { requestAdapter } from "../../runtime/src/platform.ts";
import { requestDevice } from "../../runtime/src/webgpu/gpu.ts";
import { findModel, type Place } from "./find-model.ts";
import { BACKEND_OF, backendsFor, loadOptionsFor, warnOfUnhonoured } from "./options.ts";
import type { Load } from "./registry.ts";
import { sessionOf } from "./session.ts";
import { unrankedSession } from "./unranked-session.ts";

/** All sessions share one device, so that a tensor can pass from one to another. */
async function openGpu(): Promise<void> {
  if (await env.webgpu.device) return;
  const adapter =
    (env.webgpu.adapter as GPUAdapter | undefined) ??
    (globalThis.navigator?.gpu && (await requestAdapter(navigator.gpu)));
  if (!adapter) throw new Error("there is no WebGPU adapter here");
  env.webgpu.device = await requestDevice(adapter);
}

export function serveFrom(place: Place): void {
  const backend: Backend = {
    init: async (name) => (name === "webgpu" ? openGpu() : undefined),
    async createInferenceSessionHandler(source, options = {}) {
      warnOfUnhonoured(options);
      const open = async (load: Load) => sessionOf(await load(await loadOptionsFor(options)), options);
      const found = await findModel(place, source, backendsFor(options), options);
      return typeof found === "function" ? open(found) : unrankedSession(found, open);
    },
  };
  // Without a choice, the first is taken.
  for (const [rank, name] of Object.keys(BACKEND_OF).entries()) registerBackend(name, backend, 10 - rank);
}
