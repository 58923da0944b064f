/** Builds the pages of `inspect` and `serve`. Strings always become text nodes, so no name from a model is markup. */

import type { OutputInfo } from "../../src/api.ts";

export type Child = Node | string;
type Attributes = Record<string, string | number>;

function filled<Kind extends Element>(element: Kind, attributes: Attributes, children: Child[]): Kind {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) element.append(child);
  return element;
}

export function html(tag: string, attributes: Attributes = {}, children: Child[] = []): HTMLElement {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Attributes = {}, children: Child[] = []): SVGElement {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function span(style: string, text: string): HTMLElement {
  return html("span", { class: style }, [text]);
}

export function card(title: string, note: string, ...contents: Child[]): HTMLElement {
  return html("section", {}, [html("h2", {}, [title]), html("p", {}, [note]), ...contents]);
}

export function heading(command: string, title: string, controls: Child[]): HTMLElement {
  document.title = `${title} - webkiln`;
  const name = html("div", {}, [span("brand", `webkiln ${command}`), html("h1", {}, [title])]);
  return html("header", {}, [name, html("nav", {}, controls)]);
}

/** Each column has a title and the class of its cells. */
export function table(columns: [title: string, style?: string][], rows: Child[][]): HTMLElement {
  const row = (tag: string, cells: Child[]) =>
    html(
      "tr",
      {},
      cells.map((cell, i) => html(tag, { class: columns[i][1] ?? "" }, [cell])),
    );
  const titles = columns.map(([title]) => title);
  return html("table", {}, [row("th", titles), ...rows.map((cells) => row("td", cells))]);
}

export function bar(share: number): HTMLElement {
  return html("div", { class: "bar", style: `width: ${100 * (share || 0)}%` });
}

export function portsCard(inputs: readonly OutputInfo[], outputs: readonly OutputInfo[]): HTMLElement {
  const rows = (side: string, ports: readonly OutputInfo[]) =>
    ports.map(({ name, dtype, shape }) => [side, span("mono", name), span("mono", `${dtype} [${shape.join(", ")}]`)]);
  const list = table([["", "label"], ["Name"], ["Type"]], [...rows("in", inputs), ...rows("out", outputs)]);
  const isDynamic = [...inputs, ...outputs].some(({ shape }) => shape.some((extent) => typeof extent === "string"));
  return card("Inputs and outputs", isDynamic ? "A named extent is set by each run." : "All shapes are fixed.", list);
}

/** As in "46.8 MB". */
export function scaled(amount: number, unit: string): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(amount, 1)) / 3));
  return `${(amount / 1000 ** power).toFixed(power ? 1 : 0)} ${["", "K", "M", "G", "T"][power]}${unit}`;
}

export function show(...parts: Child[]): void {
  document.querySelector("main")?.replaceChildren(...parts);
}
