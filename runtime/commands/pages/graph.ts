/** Draws a graph as version control draws history: a node a row, and its edges in lanes. It scales to any depth. */

import type { GraphNode } from "../report.ts";
import { html, span, svg } from "./dom.ts";
import { labelOf, namesOf } from "./labels.ts";

const ROW_HEIGHT = 24;
const LANE_WIDTH = 13;
/** Lanes narrow to fit into this. */
const MOST_WIDTH = 130;

/** Gives each node the leftmost lane that is free, which it keeps until its last reader. */
function assignLanes(nodes: GraphNode[]): number[] {
  const lastReader = nodes.map((_, row) => row);
  nodes.forEach((node, row) => {
    for (const source of node.reads) lastReader[source] = row;
  });
  const busyUntil: number[] = [];
  return nodes.map((_, row) => {
    const free = busyUntil.findIndex((until) => until <= row);
    const lane = free < 0 ? busyUntil.length : free;
    busyUntil[lane] = lastReader[row];
    return lane;
  });
}

function colourOf(kind: string): string {
  if (kind === "input" || kind === "output") return "var(--green)";
  if (/Conv|Gemm|MatMul|Depthwise|Attention/.test(kind)) return "var(--accent)";
  return /If|Loop|Scan|Routine/.test(kind) ? "var(--purple)" : "var(--blue)";
}

interface GraphView {
  element: HTMLElement;
  /** Highlights the nodes that stand for any part of `node`, and scrolls to the first. */
  reveal(node: GraphNode, scroll: boolean): void;
}

export function drawGraph(nodes: GraphNode[], onChoose: (node: GraphNode) => void): GraphView {
  const lanes = assignLanes(nodes);
  const laneCount = lanes.reduce((most, lane) => Math.max(most, lane + 1), 1);
  const laneWidth = Math.min(LANE_WIDTH, MOST_WIDTH / laneCount);
  const x = (row: number) => 12 + lanes[row] * laneWidth;
  const y = (row: number) => (row + 0.5) * ROW_HEIGHT;
  const width = 16 + laneCount * laneWidth;

  const edges = nodes.flatMap((node, to) =>
    node.reads.map((from) => `M${x(from)} ${y(from)}V${y(to - 0.75)}Q${x(from)} ${y(to)} ${x(to)} ${y(to)}`),
  );
  const dots = nodes.map(({ kind }, row) => svg("circle", { cx: x(row), cy: y(row), r: 5, color: colourOf(kind) }));
  const picture = svg("svg", { width, height: nodes.length * ROW_HEIGHT }, [
    svg("path", { d: edges.join("") }),
    ...dots,
  ]);

  const rows = nodes.map((node) => {
    const label = labelOf(node);
    const parts = [html("b", {}, [node.kind]), span("names", label), span("faint", node.output)];
    const row = html("div", { class: "row", style: `padding-left: ${width}px`, title: namesOf(node.origins) }, parts);
    row.onclick = () => onChoose(node);
    return row;
  });
  const element = html("div", { class: "scroll graph" }, [picture, ...rows]);

  const reveal = (chosen: GraphNode, scroll: boolean) => {
    const keys = new Set(chosen.origins.map(({ name, op }) => `${op} ${name}`));
    const related = nodes.map(({ origins }) => origins.some(({ name, op }) => keys.has(`${op} ${name}`)));
    for (const [i, row] of rows.entries()) row.classList.toggle("chosen", related[i]);
    if (scroll && related.includes(true)) element.scrollTop = y(related.indexOf(true)) - element.clientHeight / 3;
  };
  return { element, reveal };
}
