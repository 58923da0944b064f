/** Reads uncompressed WAV files, since Node and workers have no decoder of their own. */

export interface Channels {
  rate: number;
  channels: Float32Array[];
}

type ReadSample = (view: DataView, at: number) => number;

/** By the format's code and a sample's bits. */
const READERS: Record<string, ReadSample | undefined> = {
  "1:8": (view, at) => view.getUint8(at) / 128 - 1,
  "1:16": (view, at) => view.getInt16(at, true) / 2 ** 15,
  "1:24": (view, at) => (view.getInt8(at + 2) * 2 ** 16 + view.getUint16(at, true)) / 2 ** 23,
  "1:32": (view, at) => view.getInt32(at, true) / 2 ** 31,
  "3:32": (view, at) => view.getFloat32(at, true),
  "3:64": (view, at) => view.getFloat64(at, true),
};
const EXTENSIBLE = 0xfffe;

function chunksOf(file: ArrayBuffer): Map<string, DataView> {
  const view = new DataView(file);
  const tag = (at: number) => new TextDecoder().decode(file.slice(at, at + 4));
  const chunks = new Map<string, DataView>();
  if (tag(0) !== "RIFF" || tag(8) !== "WAVE") return chunks;
  for (let at = 20; at <= file.byteLength && !chunks.has("data"); ) {
    const [name, stated] = [tag(at - 8), view.getUint32(at - 4, true)];
    // A recorder that streams cannot go back to write the length.
    const size = Math.min(stated || (name === "data" ? Infinity : 0), file.byteLength - at);
    chunks.set(name, new DataView(file, at, size));
    at += size + (size % 2) + 8;
  }
  return chunks;
}

/** Undefined for any other kind of file. */
export function readWave(file: ArrayBuffer): Channels | undefined {
  const chunks = chunksOf(file);
  const [format, data] = [chunks.get("fmt "), chunks.get("data")];
  if (!format || !data || format.byteLength < 16) return undefined;
  const word = (at: number) => format.getUint16(at, true);
  const [count, bits] = [word(2), word(14)];
  const read = READERS[`${word(0) === EXTENSIBLE && format.byteLength >= 26 ? word(24) : word(0)}:${bits}`];
  if (!read || !count) return undefined;
  const length = Math.floor(data.byteLength / ((count * bits) / 8));
  const channels = Array.from({ length: count }, (_, channel) =>
    new Float32Array(length).map((_, at) => read(data, ((at * count + channel) * bits) / 8)),
  );
  return { rate: format.getUint32(4, true), channels };
}
