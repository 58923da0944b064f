/** Gathers commands, their numbers and read-backs into as few submits as their order allows. */

import type { Dim } from "../descriptor.ts";
import { roundUp } from "../dtypes.ts";
import { WORD_BYTES } from "../words.ts";
import { type Batching, type Command, encode, sameCommands, touches } from "./commands.ts";
import type { Gpu } from "./gpu.ts";
import { BINDING_ALIGNMENT, QUAD_BYTES } from "./layout.ts";
import { Uploads } from "./uploads.ts";
import { COPY_DST, MAP_READ, UNIFORM } from "./usage.ts";

const MAP_ALIGNMENT = 8;
const PAGE_WORDS = 1024;

/** The part of the uniform buffer that a dispatch step reads. */
export interface Region {
  offset: number;
  size: number;
  /** The number of the last submit that reads it. */
  usedIn: number;
}

interface Read {
  buffer: GPUBuffer;
  bytes: number;
  offset: number;
  into: Uint32Array | undefined;
  resolve(data: ArrayBuffer): void;
  reject(error: unknown): void;
}

/** A system gives memory its pages when they are first written. That can be done while the GPU works. */
function residentWords(bytes: number): Uint32Array {
  const words = new Uint32Array(bytes / WORD_BYTES);
  for (let at = 0; at < words.length; at += PAGE_WORDS) words[at] = 0;
  return words;
}

export class Queue {
  readonly #gpu: Gpu;
  readonly #uploads: Uploads;
  readonly #inBatches: Batching;
  #commands: Command[] = [];
  #submits = 0;
  #retired: GPUBuffer[] = [];
  #reads: Read[] = [];
  /** Those that no read is waiting for. */
  readonly #stagings: GPUBuffer[] = [];

  readonly #regions = new Map<string, Region>();
  #numberBytes = 0;
  #numbers: { values: Int32Array<ArrayBuffer>; buffer: GPUBuffer } | undefined;
  #numbersChanged = false;

  #lastCommands: Command[] = [];
  /** `#lastCommands`, encoded a second time. */
  #encodedAhead: GPUCommandBuffer[] | undefined;

  constructor(gpu: Gpu, inBatches: Batching) {
    this.#gpu = gpu;
    this.#inBatches = inBatches;
    this.#uploads = new Uploads(gpu);
  }

  /** Every region is reserved before any is used. Steps with the same numbers, as a decoder's layers have, share one. */
  reserveNumbers(dims: Dim[]): Region {
    const key = JSON.stringify(dims);
    let region = this.#regions.get(key);
    if (!region) {
      region = { offset: this.#numberBytes, size: roundUp((dims.length + 1) * WORD_BYTES, QUAD_BYTES), usedIn: -1 };
      this.#regions.set(key, region);
      this.#numberBytes += roundUp(region.size, BINDING_ALIGNMENT);
    }
    return region;
  }

  /** The first call comes at load, so that a failure to make the buffer fails that and not every run. */
  numbers(): { values: Int32Array<ArrayBuffer>; buffer: GPUBuffer } {
    this.#numbers ??= {
      values: new Int32Array(this.#numberBytes / WORD_BYTES),
      buffer: this.#gpu.createBuffer(this.#numberBytes, UNIFORM | COPY_DST),
    };
    return this.#numbers;
  }

  /** For the command that is added next. */
  setNumbers(region: Region, values: Int32Array): void {
    const all = this.numbers().values;
    const start = region.offset / WORD_BYTES;
    for (let at = 0; at < values.length; at++) {
      if (all[start + at] === values[at]) continue;
      // Writes land ahead of a submit, so an earlier pass of a loop must leave with its own numbers.
      if (region.usedIn === this.#submits) this.submit();
      all[start + at] = values[at];
      this.#numbersChanged = true;
    }
    region.usedIn = this.#submits;
  }

  bindingOf({ offset, size }: Region): GPUBufferBinding {
    return { buffer: this.numbers().buffer, offset, size };
  }

  add(command: Command): void {
    this.#commands.push(command);
  }

  write(buffer: GPUBuffer, offset: number, data: ArrayBufferView): void {
    // A write lands ahead of the next submit, so commands that still need the old contents must leave first.
    if (this.#commands.some((command) => touches(command, buffer))) this.submit();
    const copy = this.#uploads.stage(buffer, offset, data);
    if (copy) this.add(copy);
    else this.#gpu.device.queue.writeBuffer(buffer, offset, data as ArrayBufferView<ArrayBuffer>);
  }

  /** Destroys the buffer once the commands that may use it have been submitted. */
  retire(buffer: GPUBuffer): void {
    if (this.#commands.length) this.#retired.push(buffer);
    else this.#destroy(buffer);
  }

  /** Reads that are asked for together share a submit and a mapping. Gives the memory of `into`, or else new memory. */
  read(buffer: GPUBuffer, bytes: number, into?: Uint32Array): Promise<ArrayBuffer> {
    const last = this.#reads.at(-1);
    if (!last) queueMicrotask(() => this.#reads.length && this.flush());
    const offset = last ? roundUp(last.offset + last.bytes, MAP_ALIGNMENT) : 0;
    return new Promise((resolve, reject) => this.#reads.push({ buffer, bytes, offset, into, resolve, reject }));
  }

  /** Submits everything, and starts the reads. */
  flush(): void {
    const reads = this.#reads.splice(0);
    const last = reads.at(-1);
    const previous = this.#lastCommands;
    const staging = last && this.#stagingFor(last.offset + last.bytes);
    if (staging) for (const { buffer, offset, bytes } of reads) this.add([buffer, 0, staging, offset, bytes]);
    this.submit();
    if (staging) this.#deliver(staging, last.offset + last.bytes, reads);
    // Encoding can take as long as running. Once runs repeat, the next is encoded while the GPU works on this one.
    if (previous !== this.#lastCommands && sameCommands(previous, this.#lastCommands)) {
      this.#encodedAhead = this.#gpu.watch("validation", () =>
        this.#inBatches(previous).map((batch) => this.#encode(batch)),
      );
    }
  }

  /** `encodeAll` stands in for the usual encoding. */
  submit(encodeAll?: (encoder: GPUCommandEncoder, commands: Command[]) => void): void {
    const commands = this.#commands;
    if (!commands.length) return;
    const ahead = !encodeAll && sameCommands(commands, this.#lastCommands) ? this.#encodedAhead : undefined;
    this.#lastCommands = commands;
    this.#encodedAhead = undefined;
    this.#commands = [];
    this.#submits++;
    const { queue } = this.#gpu.device;
    this.#gpu.watch("validation", () => {
      if (this.#numbers && this.#numbersChanged) queue.writeBuffer(this.#numbers.buffer, 0, this.#numbers.values);
      this.#numbersChanged = false;
      for (const [at, batch] of this.#inBatches(commands).entries())
        queue.submit([ahead?.[at] ?? this.#encode(batch, encodeAll)]);
      this.#uploads.remap();
    });
    for (const buffer of this.#retired.splice(0)) this.#destroy(buffer);
  }

  #destroy(buffer: GPUBuffer): void {
    this.#uploads.forget(buffer);
    this.#gpu.destroy(buffer);
  }

  #encode(commands: Command[], encodeAll = encode): GPUCommandBuffer {
    const encoder = this.#gpu.device.createCommandEncoder();
    encodeAll(encoder, commands);
    return encoder.finish();
  }

  #stagingFor(bytes: number): GPUBuffer {
    const idle = this.#stagings.pop();
    if (idle && idle.size >= bytes) return idle;
    if (idle) this.#gpu.destroy(idle);
    return this.#gpu.createBuffer(bytes, MAP_READ | COPY_DST);
  }

  async #deliver(staging: GPUBuffer, bytes: number, reads: Read[]): Promise<void> {
    // Invalid work is dropped whole, and the buffer would then map with an earlier run's values.
    const outcomes = this.#gpu.waitFor(Promise.allSettled([this.#gpu.check(), staging.mapAsync(MAP_READ, 0, bytes)]));
    try {
      // The next run is encoded first.
      await undefined;
      const copies = reads.map((read) => read.into ?? residentWords(read.bytes));
      for (const outcome of await outcomes) if (outcome.status === "rejected") throw outcome.reason;
      const mapped = staging.getMappedRange(0, bytes);
      for (const [at, copy] of copies.entries()) copy.set(new Uint32Array(mapped, reads[at].offset, copy.length));
      staging.unmap();
      this.#stagings.push(staging);
      for (const [at, read] of reads.entries()) read.resolve(copies[at].buffer as ArrayBuffer);
    } catch (error) {
      this.#gpu.destroy(staging);
      this.#encodedAhead = undefined;
      await this.#gpu.noticeLoss();
      for (const read of reads) read.reject(error);
    }
  }
}
