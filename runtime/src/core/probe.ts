/** Finds out whether a backend can work here, before any of its files is fetched. */

import type { BackendName, Capabilities, LoadOptions } from "../api.ts";
import type { Probe } from "../device.ts";
import type { Manifest } from "../manifest.ts";
import { canStartWorkers, isNode, nodeProcess, requestAdapter } from "../platform.ts";
import { warn } from "./log.ts";

/** Below this, the CPU is done in about the time of a GPU's round trip. */
const GPU_WORTHY_OPERATIONS = 5e7;
/** Below this, no step would be split, so threads would only cost their start. */
const THREAD_WORTHY_OPERATIONS = 1e6;
/**
 * On a fast GPU, webgl took 6 to 13 ms for camera models that one wasm thread ran in 3 to 15 ms. It has not been seen
 * to beat threads, and can be expected to beat one only from about twice the largest of those models.
 */
const WEBGL_WORTHY_OPERATIONS = 1e9;
const MOST_THREADS = 64;
const SOFTWARE = /swiftshader|llvmpipe|lavapipe|softpipe|software|basic render/i;

const SIMD_ABS = [0xfd, 0x60];
const RELAXED_TRUNCATE = [0xfd, 0x81, 0x02];

/** A wasm module whose one function applies `instruction` to a v128. */
function moduleUsing(instruction: number[]): Uint8Array<ArrayBuffer> {
  const header = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
  const signature = [1, 6, 1, 0x60, 1, 0x7b, 1, 0x7b, 3, 2, 1, 0];
  const body = [0, 0x20, 0, ...instruction, 0x0b];
  return Uint8Array.of(...header, ...signature, 10, body.length + 2, 1, body.length, ...body);
}

const validates = (instruction: number[]) => Boolean(globalThis.WebAssembly?.validate(moduleUsing(instruction)));
const canHaveThreads = () =>
  canStartWorkers() && typeof SharedArrayBuffer === "function" && (isNode() || crossOriginIsolated);

/** Past four, half of the logical cores are usually hyperthreads or slow ones. */
function defaultThreads(): number {
  // Node 20 has no navigator.
  const cores =
    globalThis.navigator?.hardwareConcurrency ?? nodeProcess()?.getBuiltinModule?.("os").availableParallelism() ?? 2;
  return Math.min(cores, Math.max(4, cores >> 1), 8);
}

const threadsWanted = ({ threads }: LoadOptions) => Math.min(threads ?? defaultThreads(), MOST_THREADS);
const isWorthThreads = (manifest: Manifest, { threads }: LoadOptions) =>
  threads || manifest.operations >= THREAD_WORTHY_OPERATIONS;

/** Whether wasm should be tried before webgl. */
export const wasmBeatsWebGl = (manifest: Manifest, options: LoadOptions): boolean =>
  manifest.operations < WEBGL_WORTHY_OPERATIONS || (canHaveThreads() && threadsWanted(options) > 1);

/** Why the bundle's addons cannot be loaded here, if they cannot. */
export function nativeObstacle({ backends: { native } }: Manifest): string | undefined {
  if (!isNode()) return "it runs only in Node";
  const { platform, arch } = nodeProcess();
  const built = (native?.avx2 ?? native?.neon)?.name.split("-", 2).join("-");
  return built === `${platform}-${arch}` ? undefined : `it was built for ${built}, and this is ${platform}-${arch}`;
}

function probeWasm(manifest: Manifest, options: LoadOptions): Probe {
  if (!validates(SIMD_ABS)) throw new Error("WebAssembly with SIMD is not available");
  // Throws if the page's Content-Security-Policy lacks 'wasm-unsafe-eval'.
  new WebAssembly.Module(moduleUsing(SIMD_ABS));
  const files = manifest.backends.wasm;
  const variant = options.relaxedSimd !== false && files?.relaxed && validates(RELAXED_TRUNCATE) ? "relaxed" : "simd";
  let threads = canStartWorkers() ? threadsWanted(options) : 1;
  if (threads > 1 && !canHaveThreads()) {
    warn(
      "wasm runs on one thread, because the page is not cross-origin isolated. For threads, serve it with " +
        "Cross-Origin-Opener-Policy: same-origin and Cross-Origin-Embedder-Policy: require-corp",
    );
    threads = 1;
  }
  return { variant, threads: isWorthThreads(manifest, options) ? threads : 1 };
}

function webGpu(): GPU {
  if (!globalThis.navigator?.gpu) throw new Error("WebGPU is not available: there is no navigator.gpu");
  return navigator.gpu;
}

async function findAdapter() {
  const adapter = await requestAdapter(webGpu());
  if (!adapter) throw new Error("WebGPU offers no adapter");
  const { vendor, architecture, description, isFallbackAdapter } = adapter.info ?? {};
  const name = [vendor, architecture, description].filter(Boolean).join(" ");
  return { adapter, name, software: Boolean(isFallbackAdapter) || SOFTWARE.test(name) };
}

function findContext() {
  // The canvas of jsdom complains when it is asked.
  const page = isNode() ? undefined : globalThis.document;
  const canvas = page?.createElement("canvas") ?? (globalThis.OffscreenCanvas && new OffscreenCanvas(1, 1));
  const settings = { antialias: false, depth: false, powerPreference: "high-performance" };
  const gl = canvas?.getContext("webgl2", settings) as WebGL2RenderingContext | null | undefined;
  if (!gl) throw new Error("WebGL2 is not available");
  const unmasked = gl.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL;
  const name: string = gl.getParameter(unmasked ?? gl.RENDERER);
  return { gl, name, software: SOFTWARE.test(name) };
}

/** A page may hold only a few WebGL contexts, and garbage collection frees them late. */
export function releaseProbe({ gl }: Probe): void {
  gl?.getExtension("WEBGL_lose_context")?.loseContext();
}

/** Throws the reason if the backend cannot work, or is a GPU that nobody asked for and the CPU would beat. */
export async function probe(backend: BackendName, manifest: Manifest, options: LoadOptions): Promise<Probe> {
  const choosy = !options.backend && (manifest.backends.wasm ?? manifest.backends.js);
  const needLargeModel = () => {
    if (choosy && manifest.operations < GPU_WORTHY_OPERATIONS)
      throw new Error("the model is too small to gain from a GPU");
  };
  const needHardware = ({ name, software }: { name: string; software: boolean }, found: Probe) => {
    if (!choosy || !software) return found;
    releaseProbe(found);
    throw new Error(`the adapter is emulated in software (${name})`);
  };
  switch (backend) {
    case "native": {
      const obstacle = nativeObstacle(manifest);
      if (obstacle) throw new Error(obstacle);
      return { threads: isWorthThreads(manifest, options) ? threadsWanted(options) : 1 };
    }
    case "webgpu": {
      if (options.device) return {};
      webGpu();
      needLargeModel();
      const found = await findAdapter();
      return needHardware(found, { adapter: found.adapter });
    }
    case "webgl": {
      needLargeModel();
      const found = findContext();
      return needHardware(found, { gl: found.gl, renderer: found.name });
    }
    case "wasm":
      return probeWasm(manifest, options);
    case "js":
      return {};
  }
}

async function describeWebGpu(): Promise<Capabilities["webgpu"]> {
  const { adapter, name, software } = await findAdapter();
  const maxBufferBytes = adapter.limits.maxStorageBufferBindingSize;
  return { adapter: name, software, f16: adapter.features.has("shader-f16"), maxBufferBytes };
}

async function describeWebGl(): Promise<Capabilities["webgl"]> {
  const { gl, name, software } = findContext();
  const maxTextureSize = gl.getParameter(gl.MAX_TEXTURE_SIZE);
  releaseProbe({ gl });
  return { renderer: name, software, maxTextureSize };
}

export async function capabilities(): Promise<Capabilities> {
  return {
    simd: validates(SIMD_ABS),
    relaxedSimd: validates(RELAXED_TRUNCATE),
    threads: canHaveThreads() ? defaultThreads() : 1,
    webgpu: await describeWebGpu().catch(() => null),
    webgl: await describeWebGl().catch(() => null),
  };
}
