// Runs bundles as the commands do: CPU backends in this process, and GPU backends in one Chromium.

import { join } from "node:path";
import { buildSync } from "esbuild";
import { Host } from "../../runtime/commands/host/host.ts";
import { ROOT } from "./program.mjs";

/** The backends that a test runs on unless it says otherwise. $WEBKILN_BACKENDS narrows or widens them. */
export const BACKENDS = (process.env.WEBKILN_BACKENDS ?? "js,wasm,webgpu,webgl").split(",");

export const isGpu = (backend) => backend === "webgpu" || backend === "webgl";

/** Under bench/gpu/dawn.ts, Node has WebGPU of its own, on the machine's real GPU. */
const needsBrowser = (backend) => isGpu(backend) && !(backend === "webgpu" && navigator.gpu);

// SwiftShader takes seconds to compile the clearing of workgroup memory, which no shader of ours may rely on.
process.env.WEBKILN_CHROMIUM_FLAGS ??= "--enable-dawn-features=disable_workgroup_init";

const pageSource = join(ROOT, "runtime/commands/pages/task.ts");
const host = new Host(
  () => buildSync({ entryPoints: [pageSource], bundle: true, format: "esm", write: false }).outputFiles[0].text,
);

/** The process does not end while Chromium runs. */
export const closeBrowser = () => host.close();

/**
 * Loads the bundle once, on exactly that backend, and runs it on each set of tensors by name. Gives, for each set,
 * `{ outputs }` by name or `{ error }`. Await one call before making the next. An `engine` of tests/engines takes
 * the place of this Node and of Chromium.
 */
export async function runOn(
  folder,
  backend,
  feeds,
  { browser = needsBrowser(backend), threads = 1, relaxedSimd, worker, engine = host } = {},
) {
  const inputSets = feeds.map((set) => Object.entries(set).map(([name, input]) => ({ ...input, name })));
  const outcome = await engine.perform(folder, { backend, threads, relaxedSimd, worker, inputSets }, browser);
  if (outcome.error) return feeds.map(() => outcome);
  return outcome.runs.map(({ error, outputs }) => {
    if (error) return { error };
    const entries = outputs.map(({ name, ...output }) => [name, output]);
    return { outputs: Object.fromEntries(entries) };
  });
}
