/** Runs webkiln.wasm, which is the native program's C++ on a `System`. It occupies its thread until it ends. */

import { deflate } from "pako";
import { CommandError, Fault } from "../../runtime/commands/errors.ts";
import { messageOf } from "../../runtime/src/platform.ts";
import type { Progress } from "../api.ts";
import type { System } from "./system.ts";

export interface Listener {
  print(isError: boolean, text: string): void;
  progress(progress: Progress): void;
}

interface Exports {
  memory: WebAssembly.Memory;
  _initialize(): void;
  webkiln_main(): number;
}

interface Measured {
  bytes: Uint8Array;
  size: number;
}

type Methods = Record<string, (...values: never[]) => unknown>;

function methodsFor(words: string[], system: System, listener: Listener): Methods {
  const progress: Progress = { stage: "starting", writtenBytes: 0 };
  // The summary counts the files that backends share, such as index.js, for each of them.
  const measured: Measured[] = [];
  return {
    ...system,
    words: () => words,
    print: listener.print,
    zlibSize(contents: Uint8Array) {
      const isSame = ({ bytes }: Measured) =>
        bytes.length === contents.length && bytes.every((byte, at) => byte === contents[at]);
      const size = measured.find(isSame)?.size ?? deflate(contents, { legacyHash: true }).length;
      measured.push({ bytes: contents.slice(), size });
      return size;
    },
    reportStage(stage: Progress["stage"]) {
      Object.assign(progress, { stage, writtenBytes: 0 });
      listener.progress({ ...progress });
    },
    write(path: string, contents: Uint8Array) {
      system.write(path, contents);
      progress.writtenBytes += contents.length;
      if (progress.stage === "writing") listener.progress({ ...progress });
    },
  };
}

/** The imports that host/javascript/call.cpp declares. */
function callsInto(methods: Methods, memory: () => WebAssembly.Memory): WebAssembly.ModuleImports {
  const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
  // An address past 2 GiB arrives as a negative number.
  const view = (address: number, length: number) => new Uint8Array(memory().buffer, address >>> 0, length >>> 0);
  let reply: Uint8Array = new Uint8Array();
  return {
    call(request: number, length: number, bytes: number, count: number): boolean {
      const [name, ...values] = JSON.parse(decoder.decode(view(request, length)));
      try {
        const result = methods[name](...([...values, view(bytes, count)] as never[]));
        reply = result instanceof Uint8Array ? result : encoder.encode(JSON.stringify(result ?? null));
        return true;
      } catch (error) {
        const { code } = error as { code?: unknown };
        if (typeof code !== "string") throw error;
        reply = encoder.encode(code);
        return false;
      }
    },
    replyLength: () => reply.length,
    takeReply: (into: number) => view(into, reply.length).set(reply),
  };
}

/** The C library's own imports, which nothing that works has any use for. */
function unusedImports(module: WebAssembly.Module): WebAssembly.Imports {
  const imports: WebAssembly.Imports = {};
  for (const { module: group, name } of WebAssembly.Module.imports(module)) {
    imports[group] ??= {};
    imports[group][name] = () => {
      if (name === "proc_exit") throw new Error("the compiler aborted");
      // Success, with the results left as they are: no variables, and nowhere to write.
      return name.startsWith("environ_") ? 0 : 52;
    };
  }
  return imports;
}

function describeCrash(error: unknown): CommandError {
  if (error instanceof CommandError) return error;
  const advice = "compile it with webkiln's native program";
  // Firefox has a name of its own for a full stack.
  if (/call stack|too much recursion/i.test(messageOf(error))) {
    return new CommandError(Fault.model, `the model nests too deeply for this JavaScript engine's stack\n  ${advice}`);
  }
  if (/allocation failed|out of memory|cannot allocate/i.test(messageOf(error))) {
    return new CommandError(Fault.model, `out of memory: the model needs more than there is here\n  ${advice}`);
  }
  return new CommandError(Fault.internal, `a bug in webkiln: ${messageOf(error)}`);
}

/** Gives the exit code. If the program could not report its own failure, this throws a CommandError. */
export async function runProgram(
  module: WebAssembly.Module,
  words: string[],
  system: System,
  listener: Listener,
): Promise<number> {
  try {
    const webkiln = callsInto(methodsFor(words, system, listener), () => program.memory);
    const instance = await WebAssembly.instantiate(module, { ...unusedImports(module), webkiln });
    const program = instance.exports as unknown as Exports;
    program._initialize();
    return program.webkiln_main();
  } catch (error) {
    throw describeCrash(error);
  }
}
