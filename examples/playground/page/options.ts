/** The form of options. */

import type { CompilerFlags, Summary } from "webkiln";
import { html } from "../../../runtime/commands/pages/dom.ts";
import { elements } from "./elements.ts";

/** A field for each dynamic dimension of the last compile, and for each that it was told to pin. */
const extentFields = new Map<string, HTMLInputElement>();

function forgetDimensions(): void {
  extentFields.clear();
  elements.extents.replaceChildren();
  elements.pin.checked = false;
  elements.dimensions.hidden = true;
}

/** Starts over for new files, of which `models` may be the model. */
export function resetOptions(models: string[]): void {
  elements.form.reset();
  elements.model.replaceChildren(...models.map((path) => new Option(path, path)));
  elements.modelField.hidden = models.length < 2;
  elements.options.hidden = models.length === 0;
  forgetDimensions();
}

export function offerDimensions({ inputs, typical }: Summary): void {
  const labels = inputs.flatMap(({ shape }) => shape);
  for (const [name, extent] of Object.entries(typical)) {
    if (extentFields.has(name) || !labels.includes(name)) continue;
    const field = html("input", { type: "number", min: 0, required: "", value: extent }) as HTMLInputElement;
    extentFields.set(name, field);
    elements.extents.append(html("label", {}, [name, field]));
  }
  elements.dimensions.hidden = extentFields.size === 0;
}

/** Reads "x=1x3x224x224 mask=[1, 128]". The compiler checks the names and the extents. */
function readShapes(text: string): Record<string, string> {
  const shapes: [string, string][] = [];
  const rest = text.replace(/\s*(\S.*?)\s*=\s*(\[.*?\]|[^\s;]*[^\s,;])[,;]?/gy, (_whole, name, shape) => {
    shapes.push([name, shape]);
    return "";
  });
  if (rest.trim())
    throw new Error(`A fixed shape is an input's name, "=" and its extents, as in x=1x3x224x224: ${rest}`);
  return Object.fromEntries(shapes);
}

export function chosenFlags(): CompilerFlags {
  // A value that the visitor has left alone is the compiler's default, which need not be stated.
  const stated = [...extentFields].filter(([, field]) => elements.pin.checked || field.value !== field.defaultValue);
  const extents = Object.fromEntries(stated.map(([name, field]) => [name, field.valueAsNumber]));
  return {
    weights: (elements.weights.value || undefined) as CompilerFlags["weights"],
    shape: readShapes(elements.shapes.value),
    ...(elements.pin.checked ? { dim: extents } : { typical: extents }),
  };
}

// A shape may pin some of the dimensions. The next compile tells which are left.
elements.shapes.addEventListener("change", forgetDimensions);
elements.model.addEventListener("change", () => {
  elements.shapes.value = "";
  forgetDimensions();
});
