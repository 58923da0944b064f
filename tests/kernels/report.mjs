import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";

/** Asserts that wasm runs the model through the named template, so that a test cannot pass by way of another. */
export const usesTemplate = (name) => (bundle) => {
  const { backends } = JSON.parse(readFileSync(join(bundle.folder, "report.json"), "utf8"));
  for (const { artifacts } of backends.filter(({ artifacts }) => artifacts.backend === "wasm")) {
    assert.ok(artifacts.steps.some(({ kernel }) => kernel.startsWith(name)));
  }
};

/** The kernel of each of wasm's steps. */
export function wasmKernels(bundle) {
  const { backends } = JSON.parse(readFileSync(join(bundle.folder, "report.json"), "utf8"));
  return backends.find(({ artifacts }) => artifacts.backend === "wasm").artifacts.steps.map(({ kernel }) => kernel);
}

/** The launches of a run, as inspect describes them, for wasm and for webgpu. It leaves out what runs at load, or only on a small GPU. */
export function launchesOf({ folder }) {
  const read = (name) => JSON.parse(readFileSync(join(folder, name), "utf8"));
  const tuned = read("report.json").backends.filter(({ artifacts }) => /wasm|webgpu/.test(artifacts.backend));
  return tuned.map(({ artifacts, files }) => {
    const { steps } = read(files.find(({ role }) => role === "descriptor").name);
    const launches = steps.filter(({ op, small }) => (op === "dispatch" && !small) || op === "copy");
    return { backend: artifacts.backend, steps: launches.map(({ id }) => artifacts.steps[id] ?? { kind: "copy" }) };
  });
}
