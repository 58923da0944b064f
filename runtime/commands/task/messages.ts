/** Tasks and outcomes cross between Node and a page as MessagePack, in the bodies of HTTP requests. */

import { decode, encode } from "@msgpack/msgpack";
import { arrayFrom, type ElementType } from "../tensors/tensor.ts";

export const encodeMessage = (message: object) => encode(message, { ignoreUndefined: true }) as Uint8Array<ArrayBuffer>;

/** MessagePack gives every typed array back as bytes. A tensor's `dtype` says which it was. */
function restoreTensors(value: unknown): void {
  if (typeof value !== "object" || value === null) return;
  const tensor = value as { dtype: ElementType; data?: unknown };
  if (tensor.data instanceof Uint8Array) tensor.data = arrayFrom(tensor.dtype, tensor.data);
  else Object.values(value).forEach(restoreTensors);
}

export function decodeMessage<Message>(bytes: Uint8Array): Message {
  const message = decode(bytes);
  restoreTensors(message);
  return message as Message;
}
