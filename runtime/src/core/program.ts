/** The step interpreter. Each step becomes a closure at load, so a run only calls them in order. */

import type { StepTime } from "../api.ts";
import {
  type Copy,
  type Descriptor,
  type Dispatch,
  type Guard,
  NO_FAULT,
  type RoutineCall,
  type Step,
  type Tensor,
} from "../descriptor.ts";
import type { Call, Device } from "../device.ts";
import { elementCount, type TypedArray } from "../dtypes.ts";
import type { Routines } from "../routines/index.ts";
import type { Registers } from "./registers.ts";
import type { Slots } from "./slots.ts";

/** Returns a promise only when it must wait, as for a GPU. */
export type Action = () => void | Promise<void>;

/** The model refused these inputs. */
export class CheckError extends Error {}

/** It refused their values, not their shapes. */
export class GuardError extends CheckError {}

const fillIn = (message: string, shown: number[]) => message.replaceAll("{}", (tag) => `${shown.shift() ?? tag}`);

function sequence(actions: Action[]): Action {
  const resume = async (waiting: Promise<void>, next: number) => {
    await waiting;
    for (let at = next; at < actions.length; at++) {
      const pending = actions[at]();
      if (pending) await pending;
    }
  };
  return () => {
    for (let at = 0; at < actions.length; at++) {
      const waiting = actions[at]();
      if (waiting) return resume(waiting, at + 1);
    }
  };
}

function repeat(proceed: () => number, body: Action): Action {
  const resume = async (waiting: Promise<void>) => {
    await waiting;
    while (proceed()) await body();
  };
  return () => {
    while (proceed()) {
      const waiting = body();
      if (waiting) return resume(waiting);
    }
  };
}

async function timeByWallClock(device: Device, start: Action): Promise<number> {
  if (device.idle) await device.idle();
  const began = performance.now();
  await start();
  if (device.idle) await device.idle();
  return performance.now() - began;
}

export class Program {
  /** While this is set, steps add their times to it, by id. */
  times: Map<number, StepTime> | undefined;
  /** Whether this run has begun to overwrite the model's state. The session clears it before a run. */
  overwroteState = false;
  /** Each asks the GPU for the word of a guard that this run has passed unchecked. */
  readonly #deferred: (() => Promise<void>)[] = [];
  readonly #descriptor: Descriptor;
  readonly #registers: Registers;
  readonly #slots: Slots;
  readonly #routines: Routines | undefined;

  constructor(descriptor: Descriptor, registers: Registers, slots: Slots, routines: Routines | undefined) {
    this.#descriptor = descriptor;
    this.#registers = registers;
    this.#slots = slots;
    this.#routines = routines;
  }

  compile(steps: Step[]): Action {
    return sequence(steps.map((step) => this.#compileStep(step)));
  }

  /** Checks the deferred guards. Their words share a round trip with whatever else is read at this moment. */
  settleGuards(): ReturnType<Action> {
    if (!this.#deferred.length) return;
    // The first fault is the cause of the others, whichever word arrives first.
    return Promise.allSettled(this.#deferred.splice(0).map((check) => check())).then((verdicts) => {
      for (const verdict of verdicts) if (verdict.status === "rejected") throw verdict.reason;
    });
  }

  /** Nothing on the CPU sees data from the GPU before the guards of that data have passed. */
  #whenRead(tensor: Tensor, count: number, use: (data: TypedArray) => void): ReturnType<Action> {
    const device = this.#slots.deviceOf(tensor);
    const data = (device.view ?? device.read).call(device, tensor, count);
    if (!(data instanceof Promise)) return use(data);
    return Promise.all([data, this.settleGuards()]).then(([elements]) => use(elements));
  }

  #compileStep(step: Step): Action {
    const { get } = this.#registers;
    switch (step.op) {
      case "dispatch":
        return this.#dispatch(step);
      case "routine":
        return this.#routine(step);
      case "copy":
        return this.#copy(step);
      case "allocate":
        return () => this.#slots.reserve(step.slot, get(step.bytes), step.keep);
      case "read": {
        const tensor = this.#descriptor.tensors[step.tensor];
        const set = this.#registers.setter(step.symbols);
        const count = step.symbols.length;
        return () => (count ? this.#whenRead(tensor, count, (data) => void set(data as Int32Array)) : undefined);
      }
      case "assign": {
        const set = this.#registers.setter(step.symbols);
        return () => void set(step.values.map(get));
      }
      case "check":
        return () => {
          if (!get(step.condition)) throw new CheckError(fillIn(step.message, step.shown.map(get)));
        };
      case "guard":
        return this.#guard(step);
      case "commit":
        return () => {
          if (!get(step.condition)) return;
          const proceed = () => {
            this.overwroteState = true;
          };
          return this.settleGuards()?.then(proceed) ?? proceed();
        };
      case "if": {
        const nonZero = this.compile(step.nonZero);
        const zero = this.compile(step.zero);
        return () => (get(step.condition) ? nonZero() : zero());
      }
      case "while":
        return repeat(() => get(step.condition), this.compile(step.body));
    }
  }

  #guard(step: Guard): Action {
    const tensor = this.#descriptor.tensors[step.tensor];
    const device = this.#slots.deviceOf(tensor);
    return () => {
      const shown = step.shown.map(this.#registers.get);
      const judge = ([word]: TypedArray) => {
        if (word !== NO_FAULT) throw new GuardError(fillIn(step.message, [word as number, ...shown]));
      };
      if (!step.deferred) return this.#whenRead(tensor, 1, judge);
      this.#deferred.push(async () => judge(await device.read(tensor, 1)));
    };
  }

  #dispatch(step: Dispatch): Action {
    const registers = this.#registers;
    const slots = this.#slots;
    const { get } = registers;
    const { tensors, kernels } = this.#descriptor;
    const device = kernels[step.kernel].host ? slots.host : slots.device;
    const launch = device.bind(step);
    const used = step.operands.map((id) => tensors[id]).flatMap((tensor) => ("slot" in tensor ? tensor.slot : []));
    const call: Call = { meta: new Int32Array(step.meta.length), work: 0, scratch: 0, cost: 0, changed: true };
    let registersSeen = -1;
    let slotsSeen = -1;

    const evaluate = () => {
      const work = get(step.work);
      const scratch = get(step.scratch ?? 0);
      let changed = work !== call.work || scratch !== call.scratch;
      for (let at = 0; at < step.meta.length; at++) {
        const value = get(step.meta[at]) | 0;
        changed ||= value !== call.meta[at];
        call.meta[at] = value;
      }
      call.changed ||= changed;
      call.work = work;
      call.scratch = scratch;
      call.cost = get(step.cost);
      registersSeen = registers.version;
    };
    const start = () => {
      const waiting = launch(call);
      call.changed = false;
      return waiting;
    };
    return () => {
      if (registersSeen !== registers.version) evaluate();
      if (slotsSeen !== slots.version) {
        call.changed ||= used.some((slot) => slots.movedAt[slot] > slotsSeen);
        slotsSeen = slots.version;
      }
      if (call.work > 0) return this.times ? this.#timed(this.times, step.id, call.cost, device, start) : start();
    };
  }

  #routine(step: RoutineCall): Action {
    const { host } = this.#slots;
    const routine = this.#routines?.[step.routine];
    const view = host.view?.bind(host);
    if (!routine || !view) throw new Error(`the bundle lacks the routine ${step.routine}`);
    const operands = (list: RoutineCall["inputs"]) =>
      list.map((operand) => {
        const shape = operand.shape.map(this.#registers.get);
        return { data: view(this.#descriptor.tensors[operand.tensor], elementCount(shape)), shape };
      });
    const groups = step.custom?.groups ?? 0;
    const start = () => routine(operands(step.inputs), operands(step.outputs), step, this.#registers.get(groups));
    return () => (this.times ? this.#timed(this.times, step.id, 0, host, start) : start());
  }

  #copy(step: Copy): Action {
    const { get } = this.#registers;
    const from = this.#descriptor.tensors[step.from];
    const to = this.#descriptor.tensors[step.to];
    const source = this.#slots.deviceOf(from);
    const target = this.#slots.deviceOf(to);
    return () => {
      const count = get(step.count);
      if (count <= 0) return;
      if (source === target) return source.copy(from, to, get(step.at), count);
      return this.#whenRead(from, count, (elements) => target.write(to, get(step.at), elements));
    };
  }

  async #timed(times: Map<number, StepTime>, id: number, cost: number, device: Device, start: Action) {
    const time = times.get(id) ?? { id, calls: 0, milliseconds: 0, operations: 0 };
    times.set(id, time);
    time.milliseconds += await (device.time?.(start) ?? timeByWallClock(device, start));
    time.calls++;
    time.operations += cost;
  }
}
