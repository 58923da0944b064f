import type { LoadOptions } from "../api.ts";
import type { Device } from "../device.ts";
import type { BundleFile } from "../manifest.ts";
import { type Destination, type Files, receive } from "./files.ts";
import { claim, type Entry, recall, remember, rememberLater } from "./store.ts";

/** Enough to fill a link, while leaving HTTP/1.1 connections for the page and bounding what is staged. */
const PARALLEL_FILES = 4;
/** Weights up to this size are stored too quickly to be worth postponing. */
const PROMPTLY_STORED_BYTES = 1 << 20;

/** Takes the bytes that have arrived of the weight file at an index. */
export type Progress = (index: number, bytes: number) => void;

export const totalBytes = (files: BundleFile[]): number => files.reduce((sum, file) => sum + file.bytes, 0);

/** Reports the sum over all files. It never falls, though a retry or another backend starts a file again. */
export function trackProgress(weights: BundleFile[], onProgress: LoadOptions["onProgress"]): Progress {
  const total = totalBytes(weights);
  const arrived = weights.map(() => 0);
  let loaded = 0;
  onProgress?.({ loaded, total });
  return (index, bytes) => {
    if (bytes <= arrived[index]) return;
    loaded += bytes - arrived[index];
    arrived[index] = bytes;
    onProgress?.({ loaded, total });
  };
}

/** Starts at once, while the devices that will take the weights are still being made. The first is the backend's own. */
export async function downloadWeights(
  files: Files,
  weights: BundleFile[],
  devicesReady: Promise<Device[]>,
  progress: Progress,
  mayStore: boolean,
): Promise<void> {
  // The files of an extension or a desktop application are on the disk already.
  const useStore = mayStore && weights.some((file) => files.url(file).startsWith("http"));
  const claimed = useStore ? claim(weights, (file) => files.url(file)) : Promise.resolve();
  let devices: Device[] = [];
  const ready = devicesReady.then((made) => {
    devices = made;
  });
  const saves: Promise<void>[] = [];
  const unsaved: Entry[] = [];
  const saved = new Set<string>();
  const save = (entry: Entry) => {
    // Equal files share an entry, which one lane must not replace while another reads it.
    if (saved.has(entry.file.hash)) return;
    saved.add(entry.file.hash);
    // A staged file would have to be kept, and a worker hears of no visitor leaving.
    const canWait = devices[0].weightMemory && globalThis.document;
    if (canWait && totalBytes(weights) > PROMPTLY_STORED_BYTES) unsaved.push(entry);
    else saves.push(remember(entry));
  };

  const fetchOne = async (index: number, offset: number) => {
    const file = weights[index];
    let staging: Uint8Array | undefined;
    const memory = () => {
      if (devices[0].weightMemory) return devices[0].weightMemory(offset, file.bytes);
      staging ??= new Uint8Array(file.bytes);
      return staging;
    };
    const to: Destination = {
      ready,
      memory: () => devices[0] && memory(),
      adopt(whole) {
        staging = whole;
      },
      onBytes: (bytes) => progress(index, bytes),
    };
    const stored = useStore && (await recall(file));
    const recalled =
      stored &&
      (await receive(file, stored, to).then(
        () => true,
        () => false,
      ));
    if (!recalled) {
      await files.download(file, to, stored === null);
      if (useStore) save({ file, contents: memory });
    }
    for (const device of devices) device.receiveWeights?.(offset, memory());
  };

  let next = 0;
  let nextOffset = 0;
  const lane = async () => {
    while (next < weights.length) {
      const offset = nextOffset;
      nextOffset += weights[next].bytes;
      await fetchOne(next++, offset);
    }
  };
  try {
    await Promise.all([ready, ...Array.from({ length: PARALLEL_FILES }, lane)]);
  } finally {
    rememberLater(unsaved);
  }
  await Promise.all(saves);
  if (totalBytes(weights) <= PROMPTLY_STORED_BYTES) await claimed;
}
