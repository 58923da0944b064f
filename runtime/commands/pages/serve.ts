/** The page of `webkiln serve`: it loads the bundle beside it on each backend, and times those that work here. */

import type { BackendName, Capabilities, Model } from "../../src/api.ts";
import { messageOf } from "../../src/platform.ts";
import type { Report } from "../report.ts";
import { loadBundle } from "../task/bundle.ts";
import { completeFeeds } from "../task/sample-inputs.ts";
import { timeRuns } from "../task/timing.ts";
import { agreement, type Results } from "./agreement.ts";
import { bar, type Child, card, heading, html, portsCard, scaled, show, span, table } from "./dom.ts";

interface Trial {
  backend: BackendName;
  status: HTMLElement;
  loadMs?: number;
  medianMs?: number;
  outputs?: Results["outputs"];
}

/** After a first run as slow as this, one more has to do: the page may be frozen meanwhile. */
const SLOW_RUN_MS = 2000;

const entry = new URL("index.js", location.href).href;
const report: Report = await (await fetch("report.json")).json();
// The report is as it was stored, and the first release's has no typical values.
const typical = Object.entries(report.provenance.typical ?? {});
const results = html("div", { id: "backends" });
const sizes = html("p");
const again = html("button", {}, ["Time again"]);
const copy = html("button", {}, ["Copy"]);
const summary = html("pre", { id: "summary" });
const { title }: { title: string } = JSON.parse(document.getElementById("data")?.textContent ?? "");
const offers = describeDevice(await (await import(entry)).capabilities());

const milliseconds = (time?: number) =>
  time === undefined ? "" : `${time.toFixed(time < 10 ? 2 : time < 100 ? 1 : 0)} ms`;

function showTrials(trials: Trial[]): void {
  const fastest = Math.min(...trials.map(({ medianMs }) => medianMs ?? Number.POSITIVE_INFINITY));
  const rows = trials.map(({ backend, status, loadMs, medianMs }) => [
    html("b", { style: "white-space: nowrap" }, [backend]),
    status,
    milliseconds(loadMs),
    html("b", {}, [milliseconds(medianMs)]),
    medianMs === undefined ? "" : bar(medianMs === fastest ? 1 : fastest / medianMs),
  ]);
  results.replaceChildren(
    table([["Backend"], ["Here"], ["Load", "number"], ["A run", "number"], ["Speed", "track"]], rows),
  );
}

/** Awaits `update` before each long stretch of work, since a CPU backend keeps the page from drawing. */
async function attempt(
  trial: Trial,
  reference: Results | undefined,
  update: (status: Child) => Promise<void>,
): Promise<void> {
  let model: Model | undefined;
  try {
    await update("loading");
    const start = performance.now();
    model = await loadBundle(entry, {
      backend: trial.backend,
      seed: 1,
      onProgress: ({ loaded, total }) => void update(`loading ${scaled(loaded, "B")} of ${scaled(total, "B")}`),
    });
    trial.loadMs = performance.now() - start;
    await update("timing");
    const firstRun = performance.now();
    const { feeds, assumptions } = await completeFeeds(model, {}, { shapes: [], dims: [], typical });
    const effort = performance.now() - firstRun > SLOW_RUN_MS ? { seconds: 0, runs: 1 } : { seconds: 1 };
    const shapes = Object.entries(feeds).map(([name, { shape }]) => `${name} [${shape.join(", ")}]`);
    sizes.textContent = `The median run, on made-up inputs: ${shapes.join(", ") || "none"}.`;
    if (assumptions) sizes.append(` They assume ${assumptions}.`);
    trial.medianMs = (await timeRuns(model, feeds, effort)).medianMs;
    model.reset();
    trial.outputs = await model.run(feeds);
    const verdict = reference && agreement({ backend: trial.backend, outputs: trial.outputs }, reference);
    const details = [
      model.variant === trial.backend ? "" : model.variant,
      model.threads > 1 ? `${model.threads} threads` : "",
    ].filter(Boolean);
    const parts = [span("good", "works "), span("faint", details.join(", "))];
    if (verdict) parts.push(span(verdict.agrees ? "good" : "bad", ` ${verdict.text}`));
    await update(html("span", {}, parts));
  } catch (error) {
    await update(span("bad", messageOf(error)));
  } finally {
    model?.dispose();
  }
}

async function timeBackends(): Promise<void> {
  again.toggleAttribute("disabled", true);
  const trials = report.backends
    .map(({ artifacts }): Trial => ({ backend: artifacts.backend, status: span("faint", "waiting") }))
    .filter(({ backend }) => backend !== "native");
  let reference: Results | undefined;
  // wasm goes first, since a GPU that is emulated can take minutes.
  for (const trial of trials.toSorted((a, b) => Number(b.backend === "wasm") - Number(a.backend === "wasm"))) {
    await attempt(trial, reference, (status) => {
      trial.status = html("span", {}, [status]);
      showTrials(trials);
      summary.textContent = summaryOf(trials);
      return new Promise((drawn) => setTimeout(drawn, 30));
    });
    reference ??= trial.outputs && { backend: trial.backend, outputs: trial.outputs };
  }
  again.toggleAttribute("disabled", false);
  results.dataset.done = "true";
}

function describeDevice({ simd, relaxedSimd, threads, webgpu, webgl }: Capabilities): string[][] {
  const emulated = (software: boolean) => (software ? " (software)" : "");
  return [
    ["SIMD", relaxedSimd ? "relaxed" : simd ? "plain" : "none"],
    ["Threads", String(threads)],
    ["WebGPU", webgpu ? webgpu.adapter + emulated(webgpu.software) : "none"],
    ["WebGL2", webgl ? webgl.renderer + emulated(webgl.software) : "none"],
  ];
}

function summaryOf(trials: Trial[]): string {
  const lineOf = ({ backend, status, loadMs, medianMs }: Trial) => {
    const times = medianMs === undefined ? "" : `; load ${milliseconds(loadMs)}, a run ${milliseconds(medianMs)}`;
    return `${backend}: ${status.textContent?.replace(/\s+/g, " ").trim()}${times}`;
  };
  const device = offers.map(([name, offer]) => `${name}: ${offer}`);
  return [
    `Model: ${title}`,
    `Browser: ${navigator.userAgent}`,
    ...device,
    "",
    sizes.textContent,
    ...trials.map(lineOf),
  ].join("\n");
}

/** Without a secure context there is no clipboard, but the text is then selected. */
function copySummary(): void {
  getSelection()?.selectAllChildren(summary);
  navigator.clipboard?.writeText(summary.textContent ?? "");
}

function usageCard(): HTMLElement {
  const feeds = report.inputs.map(
    ({ name, shape }) => `  ${JSON.stringify(name)}: { data, shape: [${shape.join(", ")}] },\n`,
  );
  const code = `import { load } from "./index.js";\n\nconst model = await load();\nconst outputs = await model.run({\n${feeds.join("")}});`;
  return card(
    "Use it",
    "Put an index.html into the folder, and it is served in place of this page.",
    html("pre", {}, [code]),
  );
}

again.onclick = timeBackends;
copy.onclick = copySummary;
const deviceCard = card("This device", "As capabilities() reports it.", table([["", "label"], ["Offers"]], offers));
show(
  heading("serve", decodeURIComponent(location.pathname.slice(1, -1)) || title, [again]),
  html("section", {}, [html("h2", {}, ["Backends"]), sizes, results]),
  html("div", { class: "pair" }, [portsCard(report.inputs, report.outputs), deviceCard]),
  card("For a bug report", "All of the above, as text.", summary, html("p", {}, [copy])),
  usageCard(),
);
await timeBackends();
