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

/** Has `download` supply each file under `folder` that is found missing, once. Its argument counts from `folder`. */
export function withDownloads(system: System, folder: string, download: (name: string) => void): System {
  const asked = new Set<string>();
  // The compiler tries whether the model is a folder, which is no reason to ask the server.
  function isUnderFile(path: string): boolean {
    try {
      return system.status(path.slice(0, path.lastIndexOf("/"))).kind === "file";
    } catch {
      return false;
    }
  }
  const downloading =
    <Result>(look: (path: string) => Result) =>
    (path: string): Result => {
      try {
        return look(path);
      } catch (error) {
        const isMissing = (error as { code?: string }).code === "ENOENT";
        if (!isMissing || !path.startsWith(folder) || asked.has(path) || isUnderFile(path)) throw error;
        asked.add(path);
        download(path.slice(folder.length));
        return look(path);
      }
    };
  const { status, realPath, read } = system;
  return { ...system, status: downloading(status), realPath: downloading(realPath), read: downloading(read) };
}
