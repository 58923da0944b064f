/** Reference data, laid out as in ONNX's tests: test_data_set_N/input_N.pb and output_N.pb. */

import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, join } from "node:path";
import type { OutputInfo } from "../../src/api.ts";
import { about, usageError } from "../errors.ts";
import { isFolder, onPath } from "../files.ts";
import type { Report } from "../report.ts";
import { counted, inQuotes, namesOf } from "../wording.ts";
import { asInput, numbersOf, positionsOf, readTensorFile } from "./inputs.ts";
import type { NamedTensor } from "./tensor.ts";
import type { StoredTensor } from "./tensor-proto.ts";

export interface DataSet {
  name: string;
  /** Named after the bundle's ports, and in their order. Labels also have their positions in the port's strings. */
  inputs: NamedTensor[];
  outputs: StoredTensor[];
  /** Those of the model that the bundle lacks, through --state, --const or --output. */
  otherInputs: NamedTensor[];
  otherOutputs: NamedTensor[];
}

function asOutput(given: StoredTensor, port: OutputInfo): StoredTensor {
  if (port.dtype !== "string") return numbersOf(given);
  return { ...given, ...positionsOf(given, port.strings, `output ${inQuotes(port.name)} gives`) };
}

/** Reads PREFIX_0, PREFIX_1 and so on, for as long as there are any. */
function readNumbered(folder: string, prefix: string): StoredTensor[] {
  const tensors: StoredTensor[] = [];
  while (true) {
    const path = ["pb", "npy"].map((type) => join(folder, `${prefix}_${tensors.length}.${type}`)).find(existsSync);
    if (!path) return tensors;
    tensors.push(readTensorFile(path));
  }
}

/** By name where the files name every port, since --const and --output shift positions; else by position. */
function match(tensors: StoredTensor[], ports: OutputInfo[], kind: string): StoredTensor[] {
  const byName = ports.flatMap((port) => tensors.find(({ name }) => name === port.name) ?? []);
  if (byName.length === ports.length) return byName;
  if (tensors.length !== ports.length) {
    const [files, expected] = [counted(tensors.length, `${kind} file`), counted(ports.length, kind)];
    throw usageError(`it has ${files} (${kind}_N.pb), but the bundle has ${expected}: ${namesOf(ports)}`);
  }
  return tensors.map((tensor, i) => ({ ...tensor, name: ports[i].name }));
}

/** The tensors that `match` leaves over. */
function unmatched(tensors: StoredTensor[], ports: OutputInfo[]): StoredTensor[] {
  return tensors.length === ports.length ? [] : tensors.filter(({ name }) => !ports.some((port) => port.name === name));
}

function readDataSet(folder: string, report: Report): DataSet {
  const [inputs, outputs] = [readNumbered(folder, "input"), readNumbered(folder, "output")];
  const matchedInputs = match(inputs, report.inputs, "input");
  const matchedOutputs = outputs.length === 0 ? [] : match(outputs, report.outputs, "output");
  return {
    name: basename(realpathSync(folder)),
    inputs: matchedInputs.map((tensor, i) => asInput(tensor, report.inputs[i])),
    outputs: matchedOutputs.map((tensor, i) => asOutput(tensor, report.outputs[i])),
    otherInputs: unmatched(inputs, report.inputs),
    otherOutputs: unmatched(outputs, report.outputs),
  };
}

/** Reads each test_data_set_* in `folder`, or the folder itself if it is one. There is at least one. */
export function readDataSets(folder: string, report: Report): DataSet[] {
  const names = onPath("read the data in", folder, () => readdirSync(folder));
  const folders = names
    .filter((name) => name.startsWith("test_data_set"))
    // Shorter names first, so that set 10 follows set 9.
    .sort((a, b) => a.length - b.length || (a < b ? -1 : 1))
    .map((name) => join(folder, name))
    .filter(isFolder);
  if (folders.length === 0 && names.some((name) => /^(input|output)_0\./.test(name))) folders.push(folder);
  if (folders.length === 0) {
    throw usageError(`${folder} holds no data\n  expected test_data_set_0/input_0.pb and output_0.pb there`);
  }
  return folders.map((path) => about(path, () => readDataSet(path, report)));
}
