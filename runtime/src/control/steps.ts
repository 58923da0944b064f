import type { Chooser } from "../choice.ts";
import type { Action, Control, ControlStep, Program, State } from "../core/program.ts";
import { type Copy, type Guard, NO_FAULT, type RoutineCall, type Tensor } from "../descriptor.ts";
import { elementCount, type TypedArray } from "../dtypes.ts";
import type { Routines } from "../routines/index.ts";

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

export class ControlSteps implements Control {
  readonly state: State | undefined;
  readonly chooser: Chooser | undefined;
  overwroteState = false;
  /** Each asks the GPU for the word of a guard that this run has passed unchecked. */
  readonly #deferred: (() => Promise<void>)[] = [];
  readonly #program: Program;
  readonly #descriptor: Program["descriptor"];
  readonly #registers: Program["registers"];
  readonly #slots: Program["slots"];
  readonly #routines: Partial<Routines>;

  constructor(program: Program, routines: Partial<Routines>, state: State | undefined, chooser: Chooser | undefined) {
    this.state = state;
    this.chooser = chooser;
    this.#program = program;
    this.#descriptor = program.descriptor;
    this.#registers = program.registers;
    this.#slots = program.slots;
    this.#routines = routines;
  }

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

  compile(step: ControlStep): Action {
    const { get } = this.#registers;
    switch (step.op) {
      case "routine":
        return this.#routine(step);
      case "copy":
        return this.#copy(step);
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
        const nonZero = this.#program.compile(step.nonZero);
        const zero = this.#program.compile(step.zero);
        return () => (get(step.condition) ? nonZero() : zero());
      }
      case "while":
        return repeat(() => get(step.condition), this.#program.compile(step.body));
    }
  }

  #guard(step: Guard): Action {
    const tensor = this.#descriptor.tensors[step.tensor];
    const device = this.#slots.deviceOf(tensor);
    return () => {
      const shown = step.shown.map(this.#registers.get);
      const judge = ([word]: TypedArray) => {
        if (word !== NO_FAULT) throw this.#program.refusal(step, [word as number, ...shown]);
      };
      if (!step.deferred) return this.#whenRead(tensor, 1, judge);
      this.#deferred.push(async () => judge(await device.read(tensor, 1)));
    };
  }

  #routine(step: RoutineCall): Action {
    const { host } = this.#slots;
    const routine = this.#routines[step.routine];
    const view = host.view?.bind(host);
    if (!routine || !view) throw new Error(`the bundle lacks the routine ${step.routine}`);
    const operands = (list: RoutineCall["inputs"]) =>
      list.map((operand) => {
        const shape = operand.shape.map(this.#registers.get);
        return { data: view(this.#descriptor.tensors[operand.tensor], elementCount(shape)), shape };
      });
    const groups = step.custom?.groups ?? 0;
    const start = () => routine(operands(step.inputs), operands(step.outputs), step, this.#registers.get(groups));
    const program = this.#program;
    return () => (program.times ? program.timed(program.times, step.id, 0, host, start) : start());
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
}
