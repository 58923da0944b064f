/** What the runtime needs of Node, whose own typings would leak into code that must also run in a page. */
interface NodeProcess {
  versions?: { node?: string };
  platform: string;
  arch: string;
  cwd(): string;
  dlopen(module: { exports: object }, path: string): void;
}

/** Undefined outside Node. */
export const nodeProcess = (): NodeProcess => (globalThis as unknown as { process: NodeProcess }).process;

/** Electron's pages have `process` too, but workers and files work there as in a browser. */
export const isNode = (): boolean => Boolean(nodeProcess()?.versions?.node) && typeof location === "undefined";

export const messageOf = (error: unknown): string => (error as Error | undefined)?.message ?? String(error);

/** Asks twice, because Chromium answers null to a request that is pending while its GPU process starts over. */
export async function requestAdapter(gpu: GPU): Promise<GPUAdapter | null> {
  const ask = () => gpu.requestAdapter({ powerPreference: "high-performance" });
  return (await ask()) ?? ask();
}
