/** The playground's page. It only draws: each model is compiled and run by a worker of its own, in `../job`. */

import type { Progress } from "webkiln";
import { describeBytes } from "../../../runtime/commands/wording.ts";
import type { BackendName } from "../../../runtime/src/api.ts";
import { messageOf } from "../../../runtime/src/platform.ts";
import { ConfinedWorker } from "../confined-worker.ts";
import jobUrl from "../job/main.ts?worker&url";
import type { Compiled, Job, News, Trial } from "../messages.ts";
import { BackendsCard, titleOf } from "./backends.ts";
import { elements } from "./elements.ts";
import { chosenFlags, offerDimensions, resetOptions } from "./options.ts";
import { candidatesIn, completed, filesOfModel, listenForPicks, type Picked } from "./picking.ts";
import { cautionCards, detailCards, resultCard } from "./report.ts";

const STAGES: Record<Progress["stage"], string> = {
  starting: "starting the compiler",
  importing: "reading the model",
  optimizing: "optimising the graph",
  generating: "generating kernels",
  writing: "writing the bundle",
};

let picked: Picked = new Map();
/** Stands for the work in hand, whether reading files or a job. Aborting it silences that work. */
let work = new AbortController();
let shown: { backends: BackendsCard; zipUrl: string } | undefined;

function showBusy(status: string, share?: number): void {
  elements.status.textContent = status;
  if (share === undefined) elements.progress.removeAttribute("value");
  else elements.progress.value = share;
  elements.progress.hidden = elements.cancel.hidden = false;
  elements.cancel.textContent = shown ? "Stop timing" : "Cancel";
}

function finish(status: string, failure = ""): void {
  work.abort();
  shown?.backends.stop();
  // The keyboard's place would be lost with the button.
  if (document.activeElement === elements.cancel) elements.status.focus();
  elements.progress.hidden = elements.cancel.hidden = true;
  elements.status.textContent = status;
  elements.failure.textContent = failure;
}

/** Ends the work in hand and clears its results. */
function begin(status: string): AbortSignal {
  work.abort();
  work = new AbortController();
  if (shown) URL.revokeObjectURL(shown.zipUrl);
  shown = undefined;
  for (const part of [elements.summary, elements.details, elements.failure]) part.replaceChildren();
  showBusy(status);
  elements.status.scrollIntoView({ block: "nearest" });
  return work.signal;
}

function showProgress(path: string, { stage, writtenBytes }: Progress): void {
  const stages = Object.keys(STAGES);
  const written = writtenBytes ? `, ${describeBytes(writtenBytes)} so far` : "";
  showBusy(`Compiling ${path}: ${STAGES[stage]}${written}…`, (stages.indexOf(stage) + 0.5) / stages.length);
}

function showBundle(path: string, compiled: Compiled): void {
  shown = { backends: new BackendsCard(compiled.summary), zipUrl: URL.createObjectURL(compiled.zip) };
  elements.summary.append(resultCard(path, compiled, shown.zipUrl), shown.backends.element, ...cautionCards(compiled));
  elements.details.append(...detailCards(path, compiled));
  offerDimensions(compiled.summary);
  elements.status.scrollIntoView({ block: "start" });
}

function showTrial(path: string, backend: BackendName, trial: Trial): void {
  shown?.backends.update(backend, trial);
  if (trial.state === "running") showBusy(`Compiled ${path}. Timing ${titleOf(backend)}…`);
}

function hear(path: string, news: News): void {
  if (news.kind === "progress") showProgress(path, news.progress);
  if (news.kind === "compiled") showBundle(path, news);
  if (news.kind === "trial") showTrial(path, news.backend, news.trial);
  if (news.kind === "done") finish(`Compiled and timed ${path}.`);
  if (news.kind === "failed") finish(`Could not ${shown ? "time" : "compile"} ${path}.`, news.message);
}

function startJob(): void {
  const path = elements.model.value;
  const signal = begin(`Compiling ${path}…`);
  const fail = (message: string) => hear(path, { kind: "failed", message });
  try {
    const job: Job = { ...filesOfModel(picked, path), flags: chosenFlags() };
    const worker = new ConfinedWorker(new URL(jobUrl, location.href));
    signal.addEventListener("abort", () => worker.terminate());
    worker.addEventListener("message", ({ data }) => hear(path, data), { signal });
    worker.addEventListener("error", ({ message }) => fail(message || "The page's worker did not load."), { signal });
    worker.postMessage(job);
  } catch (error) {
    fail(messageOf(error));
  }
}

listenForPicks(async (reading) => {
  const refusal = elements.failure.textContent ?? "";
  const signal = begin("Reading the files…");
  try {
    const files = await reading;
    if (signal.aborted) return;
    if (!files.size) throw new Error("The folder is empty.");
    const whole = completed(picked, elements.model.value, refusal, files);
    picked = whole ?? files;
    if (!whole) resetOptions(candidatesIn(picked));
    startJob();
  } catch (error) {
    if (!signal.aborted) finish("Could not read the files.", messageOf(error));
  }
});

elements.form.onsubmit = (event) => {
  event.preventDefault();
  startJob();
};
elements.cancel.onclick = () => finish(shown ? "Stopped timing. The bundle is ready." : "Cancelled.");
