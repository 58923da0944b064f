/** The card that shows each backend's code size and, as the trials end, its time. */

import type { BackendSummary, Summary } from "webkiln";
import { card, html } from "../../../runtime/commands/pages/dom.ts";
import { counted, describeBytes, inQuotes, significant } from "../../../runtime/commands/wording.ts";
import type { BackendName } from "../../../runtime/src/api.ts";
import { BACKENDS, type Measured, type Trial } from "../messages.ts";

const TITLES = { wasm: "WebAssembly", webgpu: "WebGPU", webgl: "WebGL", js: "JavaScript", native: "Native" };
const STATES = {
  waiting: "Waiting",
  running: "Running…",
  stopped: "Not timed",
  skipped: "Not timed",
  unavailable: "Unavailable",
  failed: "Failed",
};
const WASM_VARIANTS: Record<string, string> = { relaxed: "Relaxed SIMD", simd: "SIMD" };
/** Browsers round their clocks to about this, and more finely only in an isolated page. */
const CLOCK_MS = crossOriginIsolated ? 0.01 : 0.1;

export const titleOf = (backend: BackendName): string => TITLES[backend];

export function describeTime(ms: number): string {
  if (ms < CLOCK_MS) return `< ${CLOCK_MS} ms`;
  return ms < 1000 ? `${ms.toFixed(ms < 10 ? 2 : ms < 100 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

const line = (text: string, style = "") => html("p", { class: style }, [text]);

function agreementLine({ agreement }: Measured): HTMLElement {
  if (!agreement) return line("The others are compared with it");
  const { reference, largestError, differing } = agreement;
  const error = significant(largestError, 1);
  if (!differing.length)
    return line(`Agrees with ${titleOf(reference)}${largestError ? ` to ${error}` : " exactly"}`, "good");
  const outputs = differing.map(inQuotes).join(", ");
  return line(`Differs from ${titleOf(reference)} in ${outputs}${largestError ? `, by up to ${error}` : ""}`, "bad");
}

function measuredLines(backend: BackendName, trial: Measured, fastestMs: number): HTMLElement[] {
  const bar = html("div", { class: "bar" });
  bar.style.width = `${(100 * Math.max(fastestMs, CLOCK_MS)) / Math.max(trial.medianMs, CLOCK_MS)}%`;
  const lines = [line(describeTime(trial.medianMs), "time"), bar, agreementLine(trial)];
  if (backend === "wasm") lines.push(line(`${WASM_VARIANTS[trial.variant]}, ${counted(trial.threads, "thread")}`));
  else if (trial.isEmulated) lines.push(line("Slow here, as the GPU is emulated in software"));
  else if (trial.variant !== backend) lines.push(line(trial.variant));
  return lines;
}

function tile({ name, codeGzipBytes }: BackendSummary, trial: Trial, fastestMs: number): HTMLElement {
  const lines =
    trial.state === "measured"
      ? measuredLines(name, trial, fastestMs)
      : [line(STATES[trial.state], "time faint"), ...("reason" in trial ? [line(trial.reason)] : [])];
  const heading = [html("h3", {}, [titleOf(name)]), line(`${describeBytes(codeGzipBytes)} of code`, "size")];
  return html("div", { class: "backend", role: "group", "aria-label": titleOf(name) }, [...heading, ...lines]);
}

export class BackendsCard {
  readonly #tiles = html("div", { class: "backends" });
  readonly #note = line("");
  readonly #trials = new Map<BackendSummary, Trial>();
  readonly element = card(
    "On this device",
    "The median time of a run. A visitor fetches the gzipped code of only one backend, runtime included.",
    this.#tiles,
    this.#note,
  );

  constructor({ backends }: Summary) {
    const inOrder = BACKENDS.flatMap((wanted) => backends.filter(({ name }) => name === wanted));
    for (const backend of inOrder) this.#trials.set(backend, { state: "waiting" });
    this.#draw();
  }

  update(name: BackendName, trial: Trial): void {
    for (const backend of this.#trials.keys()) if (backend.name === name) this.#trials.set(backend, trial);
    this.#draw();
  }

  stop(): void {
    for (const [{ name }, { state }] of this.#trials) {
      if (state === "waiting" || state === "running") this.update(name, { state: "stopped" });
    }
  }

  #draw(): void {
    const measured = [...this.#trials.values()].filter((trial) => trial.state === "measured");
    const fastestMs = Math.min(...measured.map(({ medianMs }) => medianMs));
    this.#tiles.replaceChildren(...[...this.#trials].map(([backend, trial]) => tile(backend, trial, fastestMs)));
    const inputs = measured[0]?.inputs ? `The inputs are made up: ${measured[0].inputs}. ` : "";
    const threads = crossOriginIsolated ? "" : "WebAssembly has one thread, as this page is not cross-origin isolated.";
    this.#note.textContent = inputs + threads;
  }
}
