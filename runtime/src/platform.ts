/** What the runtime needs of Node, whose own typings would leak into code that must also run in a page. */
interface NodeProcess {
  versions?: { node?: string; nw?: string };
  /** Electron's kind of process. */
  type?: string;
  platform: string;
  arch: string;
  /** From Node 20.16. */
  getBuiltinModule?(name: "os"): { availableParallelism(): number };
  dlopen(module: { exports: object }, path: string): void;
}

/** Undefined outside Node. */
export const nodeProcess = (): NodeProcess => (globalThis as unknown as { process: NodeProcess }).process;

/**
 * Tests give Node a `location`, through jsdom. Pages get a `process` from polyfills, Electron and NW.js, but workers and
 * files work there as in any browser.
 */
export function isNode(): boolean {
  const { versions, type } = nodeProcess() ?? {};
  const isPlainNode = () => classOf(nodeProcess()) === "process" && !type && !versions?.nw;
  return Boolean(versions?.node) && (typeof location === "undefined" || isPlainNode());
}

/** A service worker cannot. */
export const canStartWorkers = (): boolean => isNode() || typeof Worker === "function";

/** Unlike `instanceof`, this also knows objects from another frame. */
export const classOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);

export const messageOf = (error: unknown): string => (error as Error | undefined)?.message ?? String(error);

/** Asks twice, because Chromium answers null to a request that is pending while its GPU process starts over. */
export async function requestAdapter(gpu: GPU): Promise<GPUAdapter | null> {
  const ask = () => gpu.requestAdapter({ powerPreference: "high-performance" });
  return (await ask()) ?? ask();
}
