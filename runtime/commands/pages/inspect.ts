/** The page of `webkiln inspect --html`. */

import type { Artifacts, GraphNode, Report } from "../report.ts";
import { bar, card, heading, html, portsCard, scaled, show, span, table } from "./dom.ts";
import { drawGraph } from "./graph.ts";
import { kernelCards, memoryCard } from "./kernels.ts";
import { namesOf } from "./labels.ts";

/** A backend as `inspect --json` gives it. */
interface Summary {
  codeGzipBytes: number;
  kernelCount: number;
  files: { name: string; role: string; bytes: number; gzipBytes: number }[];
}

const WEIGHTS_SHOWN = 6;

const {
  title,
  summary,
  report,
}: { title: string; summary: { backends: Summary[]; assumptions: string }; report: Report } = JSON.parse(
  document.getElementById("data")?.textContent ?? "",
);

const countNodes = (nodes: GraphNode[]) => nodes.filter(({ kind }) => kind !== "input" && kind !== "output").length;

function tiles(artifacts: Artifacts, { codeGzipBytes, kernelCount }: Summary): HTMLElement {
  const tile = (label: string, value: string, note: string) =>
    html("section", {}, [span("faint", label), html("b", {}, [value]), span("faint", note)]);
  const assuming = summary.assumptions && `, for ${summary.assumptions}`;
  return html("div", { class: "tiles" }, [
    tile("Code", scaled(codeGzipBytes, "B"), "gzipped, with the runtime"),
    tile("Weights", scaled(report.weight_bytes, "B"), "shared by all backends"),
    tile("Activations", scaled(artifacts.activation_bytes, "B"), `planned, with reuse${assuming}`),
    tile("Arithmetic", scaled(artifacts.operations, "FLOP"), `a run${assuming}`),
    tile("Steps", String(artifacts.steps.length), `that share ${kernelCount} kernels`),
  ]);
}

function fallbackCards({ backend, steps, transfers }: Artifacts): HTMLElement[] {
  const rows = steps
    .filter((step) => step.fallback_reason)
    .map((step) => [namesOf(step.origins), step.fallback_reason]);
  const note = `${backend} leaves these nodes to the CPU. Transfers between the two: ${transfers}.`;
  return rows.length ? [card("On the CPU", note, table([["Nodes"], ["Reason", "bad"]], rows))] : [];
}

function codeCard({ backend }: Artifacts, { files, codeGzipBytes }: Summary): HTMLElement {
  const rows = [...files]
    .sort((a, b) => b.gzipBytes - a.gzipBytes)
    .map(({ name, bytes, gzipBytes }) => [
      span("mono", name.replace(/\.[0-9a-f]{16}\b/, "")),
      bar(gzipBytes / codeGzipBytes),
      scaled(bytes, "B"),
      scaled(gzipBytes, "B"),
    ]);
  const list = table([["File"], ["", "track"], ["Size", "number"], ["Gzipped", "number"]], rows);
  return card("Where the bytes go: code", `The most that a visitor on ${backend} fetches besides weights.`, list);
}

function weightsCard(): HTMLElement {
  const total = (weights: Report["weights"]) => weights.reduce((sum, { bytes }) => sum + bytes, 0);
  const rest = report.weights.slice(WEIGHTS_SHOWN);
  const shown = report.weights.slice(0, WEIGHTS_SHOWN);
  if (rest.length) shown.push({ reader: `${rest.length} more`, type: "", bytes: total(rest) });
  const rows = shown.map(({ reader, type, bytes }) => [
    html("span", { title: reader }, [reader]),
    type,
    bar(bytes / total(report.weights)),
    scaled(bytes, "B"),
  ]);
  const list = table(
    [
      ["Read by", "clipped mono"],
      ["Stored as", "short"],
      ["", "track"],
      ["Size", "number"],
    ],
    rows,
  );
  return card("Where the bytes go: weights", rows.length ? "The largest first." : "This model has none.", list);
}

function graphCards(): HTMLElement {
  const link = (fromModel: boolean) => (node: GraphNode) => {
    before.reveal(node, !fromModel);
    after.reveal(node, fromModel);
  };
  const before = drawGraph(report.provenance.imported, link(true));
  const after = drawGraph(report.optimized, link(false));
  return html("div", { class: "pair" }, [
    card(
      "Before fusion",
      `Nodes of the model, with constants folded: ${countNodes(report.provenance.imported)}.`,
      before.element,
    ),
    card(
      "After fusion",
      `Nodes: ${countNodes(report.optimized)}. Choose one on either side to find it on the other.`,
      after.element,
    ),
  ]);
}

const shared = { ports: portsCard(report.inputs, report.outputs), graphs: graphCards(), weights: weightsCard() };

function showBackend(chosen: number): void {
  const { artifacts } = report.backends[chosen];
  const tabs = report.backends.map((backend, i) => {
    const tab = html("button", { "aria-pressed": String(i === chosen) }, [backend.artifacts.backend]);
    tab.onclick = () => showBackend(i);
    return tab;
  });
  const kernels = kernelCards(artifacts);
  show(
    heading("inspect", title, tabs),
    tiles(artifacts, summary.backends[chosen]),
    shared.ports,
    ...fallbackCards(artifacts),
    shared.graphs,
    memoryCard(artifacts, kernels.choose),
    kernels.element,
    html("div", { class: "pair" }, [codeCard(artifacts, summary.backends[chosen]), shared.weights]),
  );
  kernels.choose(0);
}

showBackend(0);
