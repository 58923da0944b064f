/** Brings one backend up: its files, its devices, the weights and the descriptor's `init`. */

import type { BackendName, LoadOptions } from "../api.ts";
import { type Descriptor, FORMAT } from "../descriptor.ts";
import type { CreateDevice, Device, DeviceContext, Probe } from "../device.ts";
import type { BackendFiles, Bundle, BundleFile } from "../manifest.ts";
import { Files } from "./files.ts";
import { warn } from "./log.ts";
import { probe, releaseProbe } from "./probe.ts";
import type { CreateControl } from "./program.ts";
import { Session } from "./session.ts";
import { downloadWeights, type Progress, totalBytes } from "./weights.ts";

type Role = keyof BackendFiles;

export interface OpenBackend {
  session: Session;
  /** Aborted, with the reason, when the device is lost. */
  lost: AbortSignal;
  close(): void;
}

/** The backend that is being opened, as the `control` piece sees it. */
export interface Opening {
  descriptor: Descriptor;
  device: Device;
  roles: BackendFiles;
  access: Pick<DeviceContext, "import">;
  bundle: Bundle;
  options: LoadOptions;
  progress: Progress;
  closed: AbortController;
  lost: AbortController;
  openBackend: typeof openBackend;
}

export type OpenControl = (opening: Opening) => Promise<CreateControl>;

/** Settles as `work` does, or rejects as soon as `signal` is aborted. */
export function unlessAborted<Result>(signal: AbortSignal, work: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Asks for every file that the backend will need, all at once, and hands them out by role. */
function requestFiles(files: Files, roles: BackendFiles, found: Probe) {
  const requests = new Map<Role, Promise<unknown>>();
  const fileOf = (role: Role) => {
    const file = roles[role];
    if (!file) throw new Error(`the bundle has no ${role} file`);
    return file;
  };
  const once = <Result>(role: Role, start: () => Promise<Result>) => {
    const request = (requests.get(role) as Promise<Result>) ?? start();
    requests.set(role, request);
    // Whoever needs the file hears of its failure.
    request.catch(() => {});
    return request;
  };
  const access: Pick<DeviceContext, "fetch" | "import" | "url"> = {
    url: (role) => files.url(fileOf(role)),
    fetch: (role) => once(role, () => files.bytes(fileOf(role) as BundleFile)),
    import: (role) => once(role, async () => (roles[role] ? files.module(fileOf(role)) : undefined)),
  };
  access.fetch("descriptor");
  for (const role of ["device", "host", "kernels", "control", "routines", "sampler"] as const) access.import(role);
  if (found.variant) access.fetch(found.variant);
  if ((found.threads ?? 1) > 1) access.import("pool");
  return access;
}

function parseDescriptor(data: Uint8Array): Descriptor {
  const descriptor: Descriptor = JSON.parse(new TextDecoder().decode(data));
  if (descriptor.format !== FORMAT) throw new Error(`the descriptor has format ${descriptor.format}, not ${FORMAT}`);
  return descriptor;
}

export async function openBackend(
  bundle: Bundle,
  backend: BackendName,
  options: LoadOptions,
  progress: Progress,
): Promise<OpenBackend> {
  const { manifest, importModule } = bundle;
  const roles = manifest.backends[backend];
  if (!roles)
    throw new Error(`the bundle was compiled without it; it has ${Object.keys(manifest.backends).join(", ")}`);
  const found = await probe(backend, manifest, options);

  const lost = new AbortController();
  const closed = new AbortController();
  const devices: Device[] = [];
  const close = () => {
    closed.abort(options.signal?.reason);
    for (const device of devices.splice(0)) device.dispose();
    releaseProbe(found);
  };
  const files = new Files(bundle, closed.signal);
  const access = requestFiles(files, roles, found);

  const openControl = async (descriptor: Descriptor, device: Device) => {
    const piece = await access.import<{ default: OpenControl }>("control");
    return piece?.default({ descriptor, device, roles, access, bundle, options, progress, closed, lost, openBackend });
  };

  const makeDevices = async () => {
    const descriptor = parseDescriptor(await access.fetch("descriptor"));
    const weightBytes = totalBytes(manifest.weights);
    const onLost = (reason: string) => lost.abort(new Error(`the ${backend} device was lost: ${reason}`));
    for (const role of ["device", "host"] as const) {
      const piece = await access.import<{ default: CreateDevice }>(role);
      closed.signal.throwIfAborted();
      const host = role === "host";
      const context = {
        ...access,
        descriptor,
        options,
        probe: found,
        weightBytes,
        host,
        importModule,
        warn,
        lost: onLost,
      };
      if (piece) devices.push(await piece.default(context));
    }
    const [device, host = device] = devices;
    const session = Promise.all([openControl(descriptor, device), device?.ready, host?.ready]).then(
      ([createControl]) => new Session(descriptor, device, host, createControl),
    );
    return { session };
  };

  const start = async () => {
    // A device that is made after the load has been given up must not outlive it.
    const made = makeDevices().finally(() => closed.signal.aborted && close());
    const weights = downloadWeights(
      files,
      manifest.weights,
      made.then(() => [...devices]),
      progress,
      options.cache !== false,
    );
    const [session] = await Promise.all([made.then(({ session }) => session), weights]);
    closed.signal.throwIfAborted();
    await session.initialize();
    return session;
  };

  try {
    const opening = unlessAborted(lost.signal, start());
    const session = await (options.signal ? unlessAborted(options.signal, opening) : opening);
    return { session, lost: lost.signal, close };
  } catch (error) {
    close();
    throw error;
  }
}
