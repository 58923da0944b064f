/**
 * What the compiler asks of the place where it runs: the other side of host/javascript. Each call is synchronous, and
 * fails by throwing an error with one of Node's codes. Paths have forward slashes on every system.
 */
export interface System {
  portablePath(typed: string): string;
  status(path: string): { kind: "file" | "folder" | "other"; size: number; version: number };
  realPath(path: string): string;
  isOwnFolder(path: string): boolean;
  list(folder: string): string[];
  read(path: string): Uint8Array;
  readPart(path: string, offset: number, into: Uint8Array): void;
  /** `contents` are good only for the call. */
  write(path: string, contents: Uint8Array): void;
  makeFolder(path: string): void;
  /** Gives the folder's path: `prefix`, and some characters that make it new. */
  makeNewFolder(prefix: string): string;
  rename(from: string, to: string): void;
  /** A file or an empty folder. */
  remove(path: string): void;
  removeAll(path: string): void;

  /** Gives a handle, or null if another compile holds the folder and `waits` is false. */
  lock(folder: string, waits: boolean): number | null;
  unlock(handle: number): void;

  temporaryRoot(): string;
  cacheRoot(): string | null;
  variable(name: string): string | null;
  linuxProcessor(): "x64" | "arm64" | "";
  findProgram(name: string): string | null;
  run(program: string, words: string[]): { status: number; output: string; errors: string };
  /** The program and the first arguments that run the package's command. */
  nodeCommand(): string[] | null;
}

export const systemError = (code: string, path: string): Error =>
  Object.assign(new Error(`${code}: ${path}`), { code, syscall: "webkiln" });

/** Calls `hear` with each path that the compiler looks for and does not find, and then looks once more. */
export function withSecondLook(system: System, hear: (path: string) => void): System {
  const twice =
    <Result>(look: (path: string) => Result) =>
    (path: string): Result => {
      try {
        return look(path);
      } catch (error) {
        if ((error as { code?: string }).code !== "ENOENT") throw error;
        hear(path);
        return look(path);
      }
    };
  return { ...system, status: twice(system.status), realPath: twice(system.realPath), read: twice(system.read) };
}
