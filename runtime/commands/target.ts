/** Where a bundle runs: the options that choose it, and the running. */

import type { BackendName } from "../src/api.ts";
import { messageOf } from "../src/platform.ts";
import { flag, integerIn, list, type ValuesOf } from "./arguments/options.ts";
import { toolError, usageError } from "./errors.ts";
import type { Host } from "./host/host.ts";
import { BACKEND_NAMES, type BackendReport, type Report } from "./report.ts";
import type { Outcome, Run, Task } from "./task/task.ts";
import { inQuotes } from "./wording.ts";

export const ALL_BACKENDS = list("LIST", "Default: all that the bundle has");
export const ONE_BACKEND = list("B", "Default: the fastest that runs in Node");

export const TARGET_OPTIONS = {
  threads: integerIn("N", 1, 1024, "For wasm and native; default: chosen from the machine"),
  browser: flag("Run js and wasm in headless Chromium too, as webgpu and webgl do"),
};

export type TargetSettings = ValuesOf<typeof TARGET_OPTIONS> & { backend: string[] };

export interface Target {
  folder: string;
  /** It runs on the first that loads. They are all CPU or all GPU backends. */
  backends: BackendName[];
  threads: number | undefined;
  inBrowser: boolean;
}

const isGpu = (backend: BackendName) => backend === "webgpu" || backend === "webgl";

/** The backends that the user named, in that order, or all of them. */
export function chosenBackends(report: Report, lists: string[]): BackendReport[] {
  const names = lists
    .flatMap((words) => words.split(","))
    .filter(Boolean)
    .map((word) => word.trim());
  const unknown = names.find((name) => !BACKEND_NAMES.some((known) => known === name));
  if (unknown !== undefined) {
    throw usageError(`there is no backend ${inQuotes(unknown)}\n  choose from webgpu, webgl, wasm, js and native`);
  }
  const present: string[] = report.backends.map(({ artifacts }) => artifacts.backend);
  const chosen = [...new Set(names)].map((name) => {
    if (present.includes(name)) return report.backends[present.indexOf(name)];
    throw usageError(
      `the bundle has no ${name} backend, only ${present.join(", ")}\n  compile it with --backend ${name}`,
    );
  });
  return chosen.length > 0 ? chosen : report.backends;
}

export function targetOn(
  folder: string,
  { artifacts, files }: BackendReport,
  { threads, browser }: TargetSettings,
): Target {
  const { backend } = artifacts;
  // Node has no GPU for a custom operator that has only shaders. The role of its descriptor is a GPU backend's name and
  // a number, in the bundles of every release.
  const hasShaders = files.some(({ role }) => /^(webgpu|webgl)/.test(role));
  return {
    folder,
    backends: [backend],
    threads,
    inBrowser: isGpu(backend) || ((browser || hasShaders) && backend !== "native"),
  };
}

/** For a command that takes one backend. It prefers Node, which starts faster than a browser and is surely there. */
export function oneTarget(command: string, folder: string, report: Report, settings: TargetSettings): Target {
  const chosen = chosenBackends(report, settings.backend);
  if (settings.backend.length > 0 && chosen.length > 1) throw usageError(`${command} takes one backend`);
  const onCpu = chosen.filter(({ artifacts }) => !isGpu(artifacts.backend));
  if (onCpu.length === 0) return targetOn(folder, chosen[0], settings);
  return { ...targetOn(folder, onCpu[0], settings), backends: onCpu.map(({ artifacts }) => artifacts.backend) };
}

export type Work = Omit<Task, "backend" | "threads">;

/** It rejects only if Chromium is needed and cannot start. */
export function performOn(host: Host, { folder, backends, threads, inBrowser }: Target, work: Work): Promise<Outcome> {
  // Only a backend that is demanded by name accepts a software GPU.
  const backend = backends.length === 1 ? backends[0] : backends;
  return host.perform(folder, { ...work, backend, threads }, inBrowser).catch((error) => {
    throw toolError(messageOf(error));
  });
}

/** What came of each set of inputs. If the bundle did not load, each has the reason as its error. */
export async function runsOn(host: Host, target: Target, work: Work): Promise<Run[]> {
  const outcome = await performOn(host, target, work);
  return "error" in outcome ? work.inputSets.map(() => outcome) : outcome.runs;
}
