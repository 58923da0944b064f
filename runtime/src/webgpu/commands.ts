/** What a run asks of the GPU, kept as plain objects until it is submitted. */

export interface DispatchCommand {
  pipeline: GPUComputePipeline;
  /** Is called while errors are being watched for. */
  bindings(): GPUBindGroup;
  grid: [number, number];
}

/** The arguments of `copyBufferToBuffer`. */
export type CopyCommand = [from: GPUBuffer, fromOffset: number, to: GPUBuffer, toOffset: number, bytes: number];

export type Command = DispatchCommand | CopyCommand;

/** Any dispatch is taken to touch it. */
export const touches = (command: Command, buffer: GPUBuffer): boolean =>
  !Array.isArray(command) || command.includes(buffer);

export function sameCommands(first: Command[], second: Command[]): boolean {
  const same = (a: Command, b: Command) =>
    a === b || (Array.isArray(a) && Array.isArray(b) && a.every((argument, at) => argument === b[at]));
  return first.length === second.length && first.every((command, at) => same(command, second[at]));
}

/** Cuts the commands of a submit into parts, each of which is submitted by itself. */
export type Batching = (commands: Command[]) => Command[][];

const FEWEST_SPLIT_COMMANDS = 20;

/** A submit takes the driver over a microsecond a command. So the GPU gets a head to work on during the rest. */
export function headFirst(commands: Command[]): Command[][] {
  const head = Math.ceil(commands.length / 6);
  return commands.length < FEWEST_SPLIT_COMMANDS ? [commands] : [commands.slice(0, head), commands.slice(head)];
}

/** Dispatches in a row share one pass. */
export function encode(encoder: GPUCommandEncoder, commands: Command[], settings?: GPUComputePassDescriptor): void {
  let pass: GPUComputePassEncoder | undefined;
  let pipeline: GPUComputePipeline | undefined;
  for (const command of commands) {
    if (Array.isArray(command)) {
      pass?.end();
      pass = pipeline = undefined;
      encoder.copyBufferToBuffer(...command);
      continue;
    }
    pass ??= encoder.beginComputePass(settings);
    if (pipeline !== command.pipeline) pass.setPipeline(command.pipeline);
    pipeline = command.pipeline;
    pass.setBindGroup(0, command.bindings());
    pass.dispatchWorkgroups(command.grid[0], command.grid[1]);
  }
  pass?.end();
}
