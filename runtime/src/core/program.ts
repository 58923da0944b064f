/** The step interpreter. Each step becomes a closure at load, so a run only calls them in order. */

import type { StepTime } from "../api.ts";
import type { Chooser } from "../choice.ts";
import type { Allocate, Check, Descriptor, Dispatch, Guard, Step } from "../descriptor.ts";
import type { Call, Device } from "../device.ts";
import type { Registers } from "./registers.ts";
import type { Outputs, RunRequest } from "./session.ts";
import type { Slots } from "./slots.ts";

/** Returns a promise only when it must wait, as for a GPU. */
export type Action = () => void | Promise<void>;

/** The model refused these inputs. */
export class CheckError extends Error {}

/** It refused their values, not their shapes. */
export class GuardError extends CheckError {}

/** The steps that a model which only launches kernels does without. They are in the `control` piece. */
export type ControlStep = Exclude<Step, Dispatch | Allocate | Check>;

/** What a model remembers from one run to the next. */
export interface State {
  /** Calls `compute` on the state that the request asks for. `isHarmless` says whether a failure has left it whole. */
  run(request: RunRequest, compute: Compute, isHarmless: (error: unknown) => boolean): Promise<Outputs>;
}

/** It calls `advance` if the next run may begin before this one has ended. */
export type Compute = (advance?: () => void) => Promise<Outputs>;

export interface Control {
  readonly state: State | undefined;
  readonly chooser: Chooser | undefined;
  /** Whether this run has begun to overwrite the model's state. The session clears it before a run. */
  overwroteState: boolean;
  compile(step: ControlStep): Action;
  /** Checks the deferred guards. Their words share a round trip with whatever else is read at this moment. */
  settleGuards(): ReturnType<Action>;
}

export type CreateControl = (program: Program) => Control;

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
  readonly descriptor: Descriptor;
  readonly registers: Registers;
  readonly slots: Slots;
  readonly control: Control | undefined;

  constructor(descriptor: Descriptor, registers: Registers, slots: Slots, createControl: CreateControl | undefined) {
    this.descriptor = descriptor;
    this.registers = registers;
    this.slots = slots;
    this.control = createControl?.(this);
  }

  compile(steps: Step[]): Action {
    return sequence(steps.map((step) => this.#compileStep(step)));
  }

  /** The error of a check or a guard that has failed. */
  refusal({ op, message }: Check | Guard, shown: number[]): CheckError {
    return new (op === "guard" ? GuardError : CheckError)(message.replaceAll("{}", (tag) => `${shown.shift() ?? tag}`));
  }

  #compileStep(step: Step): Action {
    const { get } = this.registers;
    switch (step.op) {
      case "dispatch":
        return this.#dispatch(step);
      case "allocate":
        return () => this.slots.reserve(step.slot, get(step.bytes), step.keep);
      case "check":
        return () => {
          if (!get(step.condition)) throw this.refusal(step, step.shown.map(get));
        };
      default:
        if (!this.control) throw new Error(`the bundle lacks the code for a step of kind ${step.op}`);
        return this.control.compile(step);
    }
  }

  #dispatch(step: Dispatch): Action {
    const { registers, slots } = this;
    const { get } = registers;
    const { tensors, kernels } = this.descriptor;
    const device = kernels[step.kernel].host ? slots.host : slots.device;
    const launch = device.bind(step);
    if (!launch) return () => {};
    const used = step.operands.map((id) => tensors[id]).flatMap((tensor) => ("slot" in tensor ? tensor.slot : []));
    const meta = new Int32Array(step.meta.length);
    const call: Call = { meta, work: 0, scratch: 0, cost: 0, changed: true, moved: true };
    let registersSeen = -1;
    let slotsSeen = -1;

    const evaluate = (work: number) => {
      const scratch = get(step.scratch ?? 0);
      let changed = work !== call.work || scratch !== call.scratch;
      for (let at = 0; at < meta.length; at++) {
        const value = get(step.meta[at]) | 0;
        changed ||= value !== meta[at];
        meta[at] = value;
      }
      call.changed ||= changed;
      call.work = work;
      call.scratch = scratch;
      call.cost = get(step.cost);
      registersSeen = registers.version;
    };
    const start = () => {
      const waiting = launch(call);
      call.changed = call.moved = false;
      return waiting;
    };
    const { work: workDim } = step;
    return () => {
      const work = get(workDim);
      // Most of a decoder's steps are for other sizes than this run's.
      if (work <= 0) return;
      if (registersSeen !== registers.version) evaluate(work);
      if (slotsSeen !== slots.version) {
        call.moved ||= used.some((slot) => slots.movedAt[slot] > slotsSeen);
        call.changed ||= call.moved;
        slotsSeen = slots.version;
      }
      return this.times ? this.timed(this.times, step.id, call.cost, device, start) : start();
    };
  }

  async timed(times: Map<number, StepTime>, id: number, cost: number, device: Device, start: Action) {
    const time = times.get(id) ?? { id, calls: 0, milliseconds: 0, operations: 0 };
    times.set(id, time);
    time.milliseconds += await (device.time?.(start) ?? timeByWallClock(device, start));
    time.calls++;
    time.operations += cost;
  }
}
