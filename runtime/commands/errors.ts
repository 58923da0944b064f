/** Whose fault a failure is. The values are the exit codes, as in transpiler/support/error.h. */
export const Fault = { usage: 2, model: 3, tool: 4, internal: 70 } as const;

/** A failure that the user can act on. Any other error that reaches the command line is a bug. */
export class CommandError extends Error {
  readonly exitCode: number;

  constructor(exitCode: number, message: string) {
    super(message);
    this.exitCode = exitCode;
  }
}

export const usageError = (message: string) => new CommandError(Fault.usage, message);
export const toolError = (message: string) => new CommandError(Fault.tool, message);

/** Says where an error about the user's data arose, unless it says so itself. */
export function about<Result>(subject: string, action: () => Result): Result {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof CommandError)) throw error;
    throw usageError(error.message.includes(subject) ? error.message : `${subject}: ${error.message}`);
  }
}
