/** The cards that describe a compiled bundle. Names from the model become text nodes, and never markup. */

import type { Summary } from "webkiln";
import { card, html, portsCard } from "../../../runtime/commands/pages/dom.ts";
import { arrayOf } from "../../../runtime/commands/tensors/tensor.ts";
import { describeBytes, describeOrigins, describeShape } from "../../../runtime/commands/wording.ts";
import type { PortInfo } from "../../../runtime/src/api.ts";
import type { Compiled } from "../messages.ts";
import { describeTime, titleOf } from "./backends.ts";

/** A name for the bundle's folder that is safe in a file system and in an import. */
export function folderFor(modelPath: string): string {
  const [file, parent] = modelPath.split("/").reverse();
  const stem = file.replace(/\.\w+$/, "");
  const name = stem === "model" ? (parent ?? stem) : stem;
  return name.replace(/[^\p{L}\p{N}_-]+/gu, "-").replace(/^-|-$/g, "") || "model";
}

export function resultCard(modelPath: string, { summary, zip, compileMs }: Compiled, zipUrl: string): HTMLElement {
  const name = `${folderFor(modelPath)}.zip`;
  const facts = `Compiled in ${describeTime(compileMs)}, with ${describeBytes(summary.weights.bytes)} of weights`;
  const label = `Download ${name} (${describeBytes(zip.size)})`;
  return html("section", { class: "result" }, [
    html("div", {}, [html("h2", {}, [modelPath]), html("p", {}, [facts])]),
    html("a", { class: "button primary", href: zipUrl, download: name }, [label]),
  ]);
}

function listCards(title: string, note: string, items: string[]): HTMLElement[] {
  const entries = items.map((item) => html("li", {}, [item]));
  return items.length ? [card(title, note, html("ul", { tabindex: 0, "aria-label": title }, entries))] : [];
}

export function cautionCards({ summary, warnings }: Compiled): HTMLElement[] {
  const fallbacks = summary.backends.flatMap(({ name, cpuFallbacks }) =>
    cpuFallbacks.map(({ nodes, reason }) => `${titleOf(name)}: ${describeOrigins(nodes)}: ${reason}`),
  );
  return [
    ...listCards("Warnings", "The compiler made the bundle all the same.", warnings),
    ...listCards("Left to the CPU", "These nodes cost a GPU backend a trip to the CPU and back.", fallbacks),
  ];
}

function usageCode(folder: string, { inputs, typical }: Summary): string {
  const extents = new Map(Object.entries(typical));
  const feed = ({ name, dtype, shape }: PortInfo) => {
    const sized = shape.map((extent) => (typeof extent === "number" ? extent : (extents.get(extent) ?? 1)));
    const count = sized.filter((extent) => extent !== 1).join(" * ") || 1;
    const members = [`data: new ${arrayOf(dtype).name}(${count}),`, `shape: ${describeShape(sized)},`];
    return [`  ${JSON.stringify(name)}: {`, ...members.map((member) => `    ${member}`), "  },"];
  };
  return [
    `import { load } from "./${folder}/index.js";`,
    "",
    "const model = await load();",
    "const outputs = await model.run({",
    ...inputs.flatMap(feed),
    "});",
  ].join("\n");
}

function usageCard(folder: string, summary: Summary): HTMLElement {
  const code = html("pre", { tabindex: 0, role: "region", "aria-label": "Code" }, [usageCode(folder, summary)]);
  const copy = html("button", { type: "button" }, ["Copy the code"]);
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(code.textContent ?? "");
      copy.textContent = "Copied";
    } catch {
      // A page on plain HTTP has no clipboard, and a visitor may forbid it.
      getSelection()?.selectAllChildren(code);
      copy.textContent = "Selected, for you to copy";
    }
  };
  return card(
    "Use it",
    `Unzip it into a folder called ${folder}. It needs no package, in a page or in Node.`,
    code,
    copy,
  );
}

export function detailCards(modelPath: string, { summary }: Compiled): HTMLElement[] {
  return [portsCard(summary.inputs, summary.outputs), usageCard(folderFor(modelPath), summary)];
}
