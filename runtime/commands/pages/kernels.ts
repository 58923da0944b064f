/** The parts of the `inspect` page that follow one backend's steps. */

import type { Artifacts, StepReport } from "../report.ts";
import { card, html, scaled, span, svg } from "./dom.ts";
import { labelOf, namesOf } from "./labels.ts";

export function memoryCard({ steps, activation_bytes, peak_live_bytes }: Artifacts, choose: (step: number) => void) {
  const [left, right, top, bottom] = [70, 1160, 12, 172];
  const most = Math.max(activation_bytes, peak_live_bytes, 1);
  const y = (bytes: number) => bottom - ((bottom - top) * bytes) / most;
  const slot = (right - left) / Math.max(steps.length, 12);
  const rule = (bytes: number, style = "") =>
    svg("line", { x1: left, x2: right, y1: y(bytes), y2: y(bytes), class: style });
  const scale = [0, most / 2, most].flatMap((bytes) => [
    rule(bytes),
    svg("text", { x: left - 8, y: y(bytes) + 4, "text-anchor": "end" }, [scaled(bytes, "B")]),
  ]);
  const bars = steps.flatMap(({ kind, origins, live_bytes }, i) => {
    const place = { x: left + i * slot, y: y(live_bytes), width: slot * 0.9, height: bottom - y(live_bytes) };
    const tip = `Step ${i}, ${kind}: ${scaled(live_bytes, "B")}\n${namesOf(origins)}`;
    const rect = svg("rect", place, [svg("title", {}, [tip])]);
    rect.onclick = () => choose(i);
    const label = svg("text", { x: place.x + place.width / 2, y: bottom + 16, "text-anchor": "middle" }, [String(i)]);
    return i % Math.ceil(steps.length / 30) === 0 ? [rect, label] : [rect];
  });
  const chart = svg("svg", { class: "chart", viewBox: "0 0 1160 192" }, [
    ...scale,
    ...bars,
    rule(activation_bytes, "plan"),
  ]);
  const note = `Activations alive at each step, at most ${scaled(peak_live_bytes, "B")}. The dashed line is the ${scaled(activation_bytes, "B")} that the plan sets aside.`;
  return card("Memory over time", note, chart);
}

function placeOf({ backend }: Artifacts, step: StepReport): HTMLElement {
  return step.fallback_reason ? span("bad", "CPU") : span("faint", backend);
}

/** Shows the file that holds the step's kernel, scrolled to it. */
function showSource(viewer: HTMLElement, { sources }: Artifacts, { kernel }: StepReport): void {
  const source =
    sources.find(({ name }) => name.includes(kernel)) ?? sources.find(({ contents }) => contents.includes(kernel));
  if (!kernel || !source) {
    viewer.replaceChildren("This step runs inside the runtime, and has no generated source.");
    return;
  }
  const at = source.contents.indexOf(kernel);
  const mark = html("mark", {}, [kernel]);
  if (at < 0) viewer.replaceChildren(source.contents);
  else viewer.replaceChildren(source.contents.slice(0, at), mark, source.contents.slice(at + kernel.length));
  viewer.scrollTop = mark.offsetTop - 80;
}

export function kernelCards(artifacts: Artifacts): { element: HTMLElement; choose(step: number): void } {
  const viewer = html("pre", { class: "scroll" });
  const caption = html("p");
  const rows = artifacts.steps.map((step, i) => {
    const parts = [span("faint index", String(i)), html("b", {}, [step.kind]), span("names", labelOf(step))];
    const row = html("div", { class: "row", title: namesOf(step.origins) }, [...parts, placeOf(artifacts, step)]);
    row.onclick = () => choose(i);
    return row;
  });
  const choose = (chosen: number) => {
    const step = artifacts.steps[chosen];
    if (!step) return;
    for (const [i, row] of rows.entries()) row.classList.toggle("chosen", i === chosen);
    const reason = step.fallback_reason && `, on the CPU: ${step.fallback_reason}`;
    caption.textContent = `Step ${chosen}: ${step.kernel || step.kind} gives ${step.output}${reason}`;
    showSource(viewer, artifacts, step);
  };
  const list = card("Steps", "In order. Choose one to read its kernel.", html("div", { class: "scroll" }, rows));
  const source = html("section", {}, [html("h2", {}, ["Source"]), caption, viewer]);
  return { element: html("div", { class: "pair lopsided" }, [list, source]), choose };
}
