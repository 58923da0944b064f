import type { BackendName, GpuTensor, StepTime, StringTensor, Tensor } from "../api.ts";
import { CHOSEN, type Choice } from "../choice.ts";
import type { Descriptor, Port } from "../descriptor.ts";
import type { Device } from "../device.ts";
import { ARRAY_TYPES, elementCount, type TypedArray } from "../dtypes.ts";
import { filled, startOf } from "../outputs.ts";
import { isResident, type Resident } from "../resident.ts";
import type { BoundInputs } from "./inputs.ts";
import { type Action, CheckError, type CreateControl, Program } from "./program.ts";
import { Registers } from "./registers.ts";
import { Slots } from "./slots.ts";

export interface RunRequest {
  inputs: BoundInputs;
  /** The outputs to leave on the GPU, or `true` for all that are there. */
  gpu?: readonly string[] | true;
  /** The caller's arrays, by output. */
  into?: ReadonlyMap<string, TypedArray>;
  times?: Map<number, StepTime>;
  /** Start from empty state. */
  reset?: boolean;
  /** In place of a run: cut the caches back. */
  truncate?: { length: number };
  /** For the random operators, from a reset on. Left out, it is drawn. */
  seed?: number | undefined;
  /** A backend without a Chooser gives the logits as usual. */
  choice?: Choice | undefined;
  /** Called once a run that chooses has been submitted. */
  submitted?: () => void;
}

export type Outputs = Record<string, Tensor | StringTensor | GpuTensor>;

/** A model on one backend's devices. It runs one request at a time. */
export class Session {
  readonly descriptor: Descriptor;
  readonly device: Device;
  readonly #registers: Registers;
  readonly #slots: Slots;
  readonly #program: Program;
  readonly #setInputSymbols: (values: number[]) => boolean;
  readonly #prepare: Action;
  readonly #steps: Action;
  /** Why a device last refused an input, which it does before any step has touched the state. */
  #inputError: unknown;

  constructor(descriptor: Descriptor, device: Device, host: Device, createControl: CreateControl | undefined) {
    this.descriptor = descriptor;
    this.device = device;
    this.#registers = new Registers(descriptor.registers);
    this.#slots = new Slots(descriptor.slots, device, host);
    this.#program = new Program(descriptor, this.#registers, this.#slots, createControl);
    const symbols = descriptor.inputs
      .flatMap((port) => port.shape)
      .flatMap((dim) => (typeof dim === "number" ? [] : dim));
    this.#setInputSymbols = this.#registers.setter([...new Set(symbols)]);
    this.#prepare = this.#program.compile(descriptor.prepare);
    this.#steps = this.#program.compile(descriptor.steps);
  }

  get backend(): BackendName {
    return this.descriptor.backend;
  }

  memoryBytes(): number {
    const { device, host } = this.#slots;
    return device.memoryBytes() + (host === device ? 0 : host.memoryBytes());
  }

  async initialize(): Promise<void> {
    await this.#transact(this.#program.compile(this.descriptor.init), () => []);
  }

  /** The inputs have been copied by the time this returns its promise. */
  async run(request: RunRequest): Promise<Outputs> {
    const { control } = this.#program;
    const isHarmless = (error: unknown) =>
      (error instanceof CheckError && !control?.overwroteState) || error === this.#inputError;
    if (control?.state) return control.state.run(request, (advance) => this.#compute(request, advance), isHarmless);
    if (request.truncate) throw new TypeError("truncate: this model keeps no state");
    return this.#compute(request);
  }

  async #compute({ inputs, gpu, into, times, choice }: RunRequest, advance?: () => void): Promise<Outputs> {
    const { outputs, prepare } = this.descriptor;
    const chooser = choice && this.#program.control?.chooser;
    this.#program.times = times;
    if (this.#program.control) this.#program.control.overwroteState = false;
    if (this.#setInputSymbols([...inputs.symbols.values()])) {
      for (const step of prepare) if (step.op === "allocate" && !step.keep) this.#slots.release(step.slot);
    }
    const data = await this.#transact(
      () => {
        this.#prepare();
        try {
          this.#writeInputs(inputs);
        } catch (error) {
          this.#inputError = error;
          throw error;
        }
        chooser?.begin(choice as Choice);
        return this.#steps();
      },
      () =>
        chooser ? [chooser.choose(choice)] : outputs.map((port) => this.#readOutput(port, gpu, into?.get(port.name))),
      chooser && advance,
    );
    if (chooser) return { [CHOSEN]: { data: data[0] as Int32Array, shape: [2], dtype: "int32" } };
    return Object.fromEntries(outputs.map((port, at) => [port.name, this.#present(port, data[at])])) as Outputs;
  }

  /** Does `work` and then `read` between the device's `begin` and `finish`. */
  async #transact<Value>(
    work: Action,
    read: () => (Value | Promise<Value>)[],
    submitted?: () => void,
  ): Promise<Value[]> {
    const { device } = this;
    const slotsBefore = this.#slots.version;
    const finish = () =>
      device.finish?.().catch((error) => {
        this.#slots.distrustSince(slotsBefore);
        throw error;
      });
    let reads: (Value | Promise<Value>)[] = [];
    let failure: Promise<never> | undefined;
    device.begin?.();
    try {
      const waiting = work();
      if (waiting) await waiting;
      reads = read();
    } catch (error) {
      failure = Promise.reject(error);
    }
    const guarded = this.#program.control?.settleGuards();
    // Of these, each may be the cause of the ones after it.
    const outcomes = Promise.allSettled([finish(), guarded, failure, ...reads]);
    if (!failure) submitted?.();
    for (const outcome of await outcomes) {
      if (outcome.status === "fulfilled") continue;
      for (const output of reads) if (isResident(output)) output.destroy();
      throw outcome.reason;
    }
    return Promise.all(reads);
  }

  #present(port: Port, data: TypedArray | Resident) {
    const { dtype, strings, columns } = port;
    const shape = this.#shapeOf(port);
    if (!strings) return { data, shape, dtype, ...(columns && { columns: [...columns] }) };
    return { data: Array.from(data as BigInt64Array, (at) => strings[Number(at)]), shape, dtype: "string" };
  }

  #shapeOf(port: Port): number[] {
    return port.shape.map(this.#registers.get);
  }

  #writeInputs({ data, counts }: BoundInputs): void {
    this.descriptor.inputs.forEach((port, at) => {
      const tensor = this.descriptor.tensors[port.tensor];
      const device = this.#slots.deviceOf(tensor);
      const given = data[at];
      if (!isResident(given)) {
        if (counts[at]) device.write(tensor, 0, given);
      } else if (device.writeBuffer && (device.gpu || "gl" in given)) {
        device.writeBuffer(tensor, given, counts[at]);
      } else {
        throw this.#notOnGpu("input", port);
      }
    });
  }

  #readOutput(port: Port, gpu: RunRequest["gpu"], array?: TypedArray): TypedArray | Resident | Promise<TypedArray> {
    const tensor = this.descriptor.tensors[port.tensor];
    const device = this.#slots.deviceOf(tensor);
    const count = elementCount(this.#shapeOf(port));
    if (!array && !port.strings && (gpu === true ? device.readBuffer : gpu?.includes(port.name))) {
      if (!device.readBuffer || (gpu !== true && !device.gpu)) throw this.#notOnGpu("output", port);
      return device.readBuffer(tensor, count);
    }
    const into = array && startOf(array, count, port.name);
    if (!count) return into ?? new ARRAY_TYPES[tensor.dtype](0);
    const data = device.read(tensor, count, into);
    return into ? Promise.resolve(data).then((read) => filled(into, read)) : data;
  }

  #notOnGpu(kind: string, port: Port): Error {
    const why = this.device.gpu ? "this model keeps it on the CPU" : `the model runs on ${this.backend}, not webgpu`;
    return new TypeError(`${kind} ${JSON.stringify(port.name)} cannot be a GPUBuffer: ${why}`);
  }
}
