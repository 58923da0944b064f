/**
 * How tasks and outcomes travel between the program, Node and a page: one line of JSON, then the contents of its byte
 * arrays, each of which the JSON gives as `{"span": [offset, length]}`. `cli/driver.cpp` is the other end.
 */

export function pack(message: unknown): Uint8Array<ArrayBuffer> {
  const arrays: [offset: number, bytes: Uint8Array][] = [];
  let length = 0;
  const json = JSON.stringify(message, (_key, value: unknown) => {
    if (!(value instanceof Uint8Array)) return value;
    arrays.push([length, value]);
    length += value.length;
    return { span: [length - value.length, value.length] };
  });
  const line = new TextEncoder().encode(`${json}\n`);
  const packed = new Uint8Array(line.length + length);
  packed.set(line);
  for (const [offset, bytes] of arrays) packed.set(bytes, line.length + offset);
  return packed;
}

export function unpack<Message>(packed: Uint8Array): Message {
  const start = packed.indexOf(0x0a) + 1;
  return JSON.parse(new TextDecoder().decode(packed.subarray(0, start)), (_key, value) => {
    if (!Array.isArray(value?.span)) return value;
    return new Uint8Array(packed.buffer, packed.byteOffset + start + value.span[0], value.span[1]);
  });
}
