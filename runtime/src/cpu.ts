import type { Tensor } from "./descriptor.ts";
import type { Device } from "./device.ts";
import { setElements, type TypedArray } from "./dtypes.ts";
import { filled } from "./outputs.ts";

/** Everything that moves elements on a device whose memory JavaScript can see. */
export function cpuTransfers(
  view: (tensor: Tensor, count: number) => TypedArray,
): Required<Pick<Device, "view" | "write" | "read" | "copy">> {
  const write = (tensor: Tensor, at: number, data: TypedArray) => setElements(view(tensor, at + data.length), data, at);
  return {
    view,
    write,
    read: (tensor, count, into) => (into ? filled(into, view(tensor, count)) : view(tensor, count).slice()),
    copy: (from, to, at, count) => write(to, at, view(from, count)),
  };
}
