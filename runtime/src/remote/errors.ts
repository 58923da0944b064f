/** Errors leave a worker as strings, since Safari before 17 cannot clone an Error, nor any browser every `cause`. */

import { messageOf } from "../platform.ts";

export interface PlainError {
  name: string;
  message: string;
  stack?: string;
}

export function toPlain(error: unknown): PlainError {
  const { name = "Error", stack }: Partial<Error> = Object(error);
  return { name: String(name), message: String(messageOf(error)), ...(stack && { stack: String(stack) }) };
}

export function fromPlain({ message, ...details }: PlainError): Error {
  const type = [TypeError, RangeError].find(({ name }) => name === details.name) ?? Error;
  return Object.assign(new type(message), details);
}
