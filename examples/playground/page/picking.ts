/** Gets files from the visitor, and finds the model among them. */

import { inQuotes } from "../../../runtime/commands/wording.ts";
import sampleUrl from "../../digits/digits.onnx?url";
import type { Job } from "../messages.ts";
import { elements } from "./elements.ts";

/** By path, with slashes. */
export type Picked = Map<string, File>;

/** From the likeliest name of a model to the least likely. */
const MODEL_NAMES = [/\.(onnx|tflite|task)$|(^|\/)model\.json$/i, /\.onnxtxt$/i, /\.json$/i];

async function* filesUnder(entry: FileSystemEntry): AsyncGenerator<[string, File]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    yield [entry.fullPath.slice(1), file];
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const nextBatch = () => new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
  for (let batch = await nextBatch(); batch.length; batch = await nextBatch()) {
    for (const child of batch) if (!child.name.startsWith(".")) yield* filesUnder(child);
  }
}

async function readDrop({ items }: DataTransfer): Promise<Picked> {
  // The browser empties the list as soon as the event's handler returns.
  const dropped = [...items].map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const picked: Picked = new Map();
  for (const { entry, file } of dropped) {
    if (entry?.isDirectory) for await (const [path, found] of filesUnder(entry)) picked.set(path, found);
    else if (file) picked.set(file.name, file);
  }
  return picked;
}

async function fetchSample(): Promise<Picked> {
  const response = await fetch(sampleUrl);
  if (!response.ok) throw new Error(`cannot fetch the sample: the server answered HTTP ${response.status}`);
  return new Map([["digits.onnx", new File([await response.blob()], "digits.onnx")]]);
}

function listenForDrops(onPick: (picked: Promise<Picked>) => void): void {
  const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
  const highlight = (isOn: boolean) => document.body.classList.toggle("dragging", isOn);
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    highlight(true);
  });
  addEventListener("dragleave", ({ relatedTarget }) => relatedTarget || highlight(false));
  addEventListener("drop", (event) => {
    highlight(false);
    if (!event.dataTransfer || !hasFiles(event)) return;
    event.preventDefault();
    onPick(readDrop(event.dataTransfer));
  });
}

export function listenForPicks(onPick: (picked: Promise<Picked>) => void): void {
  listenForDrops(onPick);
  elements.sample.onclick = () => onPick(fetchSample());
  elements.chooseFiles.onclick = () => elements.files.click();
  elements.chooseFolder.onclick = () => elements.folder.click();
  for (const input of [elements.files, elements.folder]) {
    input.onchange = () => {
      const picked: Picked = new Map(
        [...(input.files ?? [])].map((file) => [file.webkitRelativePath || file.name, file]),
      );
      // Otherwise choosing the same file again, after a change to it, would do nothing.
      input.value = "";
      onPick(Promise.resolve(picked));
    };
  }
}

/** The paths that may be the model. Where none is named like one, the compiler is left to say what they are. */
export function candidatesIn(picked: Picked): string[] {
  const paths = [...picked.keys()].sort();
  return MODEL_NAMES.map((pattern) => paths.filter((path) => pattern.test(path))).find(({ length }) => length) ?? paths;
}

const folderOf = (path: string) => path.slice(0, path.lastIndexOf("/") + 1);

/** If `added` has a file that the refusal of the model at `path` asked for, it joins that model's files. */
export function completed(picked: Picked, path: string, refusal: string, added: Picked): Picked | undefined {
  const names = [...added.keys()];
  const isAskedFor = (name: string) => refusal.includes(`${inQuotes(name)} is missing`);
  if (!names.some(isAskedFor) || names.some((name) => MODEL_NAMES.some((pattern) => pattern.test(name)))) return;
  return new Map([...picked, ...[...added].map(([name, file]) => [folderOf(path) + name, file] as const)]);
}

export function filesOfModel(picked: Picked, path: string): Pick<Job, "model" | "neighbours"> {
  const folder = folderOf(path);
  // The compiler reads all that it is given, and a folder may hold many variants of a large model.
  const isModel = (other: string) => other === path || /\.onnx$/i.test(other);
  const beside = [...picked].filter(([other]) => other.startsWith(folder) && !isModel(other));
  return {
    model: picked.get(path) as File,
    neighbours: Object.fromEntries(beside.map(([other, file]) => [other.slice(folder.length), file])),
  };
}
