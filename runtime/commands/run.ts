/** `webkiln run`. */

import type { OutputInfo } from "../src/api.ts";
import { list, text } from "./arguments/options.ts";
import { type Command, Verdict } from "./command.ts";
import { toolError, usageError } from "./errors.ts";
import { distinctPaths } from "./file-names.ts";
import { makeFolder, writeFile } from "./files.ts";
import { floatJson } from "./json.ts";
import { printJson, printLine, printTable } from "./output.ts";
import { readReport } from "./report.ts";
import { ONE_BACKEND, oneTarget, performOn, TARGET_OPTIONS } from "./target.ts";
import { readInputs } from "./tensors/inputs.ts";
import { stringsToNpy, toNpy } from "./tensors/npy.ts";
import { isFloat, type Tensor } from "./tensors/tensor.ts";
import { describeType, inQuotes, namesOf, significant } from "./wording.ts";

const labelsOf = (positions: Tensor["data"], strings: string[]) => [...positions].map((at) => strings[Number(at)]);

function jsonValues({ dtype, data }: Tensor, port: OutputInfo): unknown[] {
  if (port.dtype === "string") return labelsOf(data, port.strings);
  if (!isFloat(dtype)) return [...data];
  // JSON has no number for NaN or an infinity. JavaScript's Number and Python's float both read these words.
  return [...data].map((value) => (Number.isFinite(value) ? floatJson(Number(value)) : String(value)));
}

function preview({ dtype, data }: Tensor, port: OutputInfo): string {
  const first = data.subarray(0, 10);
  const shown =
    port.dtype === "string"
      ? labelsOf(first, port.strings).map((label) => inQuotes(label).slice(1, -1))
      : [...first].map((value) => (isFloat(dtype) && Number.isFinite(value) ? significant(Number(value), 6) : value));
  return shown.join(" ") + (data.length > first.length ? " ..." : "");
}

const options = {
  backend: ONE_BACKEND,
  ...TARGET_OPTIONS,
  input: { ...list("NAME=VALUE...", "An input: .npy, .pb or a number"), takesSeveral: true },
  o: text("FOLDER", "Write each output there as NAME.npy"),
};

export const run: Command<typeof options> = {
  purpose: "Run a bundle on .npy files",
  operands: { DIR: "The bundle" },
  options,
  examples: ["resnet --input x=cat.npy -o results --backend wasm"],

  async perform(given, { host }) {
    const [folder] = given.operands;
    const report = readReport(folder);
    const target = oneTarget("run", folder, report, given);
    const inputs = readInputs(given.input, report.inputs);
    const missing = report.inputs.filter((port) => !inputs.some(({ name }) => name === port.name));
    if (missing.length > 0) {
      throw usageError(
        `these inputs are missing: ${namesOf(missing)}\n  give each as --input NAME=FILE or NAME=NUMBER`,
      );
    }
    const outcome = await performOn(host, target, { inputSets: [inputs] });
    if ("error" in outcome) throw toolError(`cannot load ${folder}: ${outcome.error}`);
    const [result] = outcome.runs;
    if ("error" in result) throw usageError(result.error);

    if (given.o) makeFolder(given.o);
    const pathFor = given.o && distinctPaths(given.o, ".npy");
    const outputs = result.outputs.map((tensor, i) => {
      const port = report.outputs[i];
      const output = { name: tensor.name, dtype: port.dtype, shape: tensor.shape };
      if (!pathFor) return { ...output, data: given.json ? jsonValues(tensor, port) : undefined };
      const file = pathFor(tensor.name);
      writeFile(
        file,
        port.dtype === "string"
          ? stringsToNpy(labelsOf(tensor.data, port.strings), tensor.shape)
          : toNpy({ ...tensor, dtype: port.dtype }),
      );
      return { ...output, file };
    });
    if (given.json) {
      printJson({ backend: outcome.backend, outputs });
    } else {
      printLine(`Ran on ${outcome.backend}`);
      const rows = outputs.map((output, i) => [
        output.name,
        describeType(output),
        "file" in output ? output.file : preview(result.outputs[i], report.outputs[i]),
      ]);
      printTable(rows, "lll");
    }
    return Verdict.done;
  },
};
