import type { BackendName, LoadOptions, Model } from "../api.ts";
import type { Bundle } from "../manifest.ts";
import { messageOf } from "../platform.ts";
import { DownloadError } from "./files.ts";
import { warn } from "./log.ts";
import { type OpenBackend, openBackend } from "./open.ts";
import { nativeObstacle, wasmBeatsWebGl } from "./probe.ts";
import { trackProgress } from "./weights.ts";

const BEST_FIRST: readonly BackendName[] = ["native", "webgpu", "webgl", "wasm", "js"];
const WASM_BEFORE_WEBGL: readonly BackendName[] = ["native", "webgpu", "wasm", "webgl", "js"];

const LOST_TWICE = "its device was lost twice";

export interface Selection extends OpenBackend {
  fallbacks: Model["fallbacks"];
}

function candidates({ manifest }: Bundle, options: LoadOptions): readonly BackendName[] {
  const { backend, device } = options;
  if (backend === undefined) {
    // Whoever passes a device wants it used.
    return (wasmBeatsWebGl(manifest, options) ? WASM_BEFORE_WEBGL : BEST_FIRST).filter(
      (name) => manifest.backends[name] && !(name === "native" && device && manifest.backends.webgpu),
    );
  }
  const names = [backend].flat();
  if (names.length && names.every((name) => BEST_FIRST.includes(name))) return names;
  throw new TypeError(`backend: expected one or more of ${BEST_FIRST.join(", ")}, got ${JSON.stringify(backend)}`);
}

/** Whether the load will end on native, as far as can be told without trying. */
export function headsForNative(bundle: Bundle, options: LoadOptions): boolean {
  const { manifest } = bundle;
  const first = candidates(bundle, options).find((name) => manifest.backends[name]);
  return first === "native" && !nativeObstacle(manifest);
}

/** Opens the first backend that works, of those that the options allow. The `unstable` ones are a last resort. */
export async function selectBackend(
  bundle: Bundle,
  options: LoadOptions,
  unstable: readonly BackendName[] = [],
): Promise<Selection> {
  const allowed = candidates(bundle, options);
  const demoted = allowed.filter((name) => unstable.includes(name));
  const names = [...allowed.filter((name) => !demoted.includes(name)), ...demoted];
  const { weights } = bundle.manifest;
  const progress = trackProgress(weights, options.onProgress);
  const fallbacks: { backend: BackendName; reason: string }[] = [];
  for (const backend of names) {
    try {
      options.signal?.throwIfAborted();
      const opened = await openBackend(bundle, backend, options, progress);
      for (const name of demoted.includes(backend) ? [] : demoted) {
        fallbacks.unshift({ backend: name, reason: LOST_TWICE });
        warn(`not using ${name}: ${LOST_TWICE}`);
      }
      return { ...opened, fallbacks };
    } catch (error) {
      options.signal?.throwIfAborted();
      // All backends share the weights, so the next would fare no better.
      if (error instanceof DownloadError && weights.some(({ name }) => name === error.file)) throw error;
      const reason = messageOf(error);
      if (fallbacks.push({ backend, reason }) < names.length) warn(`not using ${backend}: ${reason}`);
    }
  }
  throw new Error(fallbacks.map(({ backend, reason }) => `cannot use ${backend}: ${reason}`).join("\n"));
}
