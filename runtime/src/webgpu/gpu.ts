/** A GPUDevice as one model uses it: its buffers, its errors and its loss. */

import type { DeviceContext } from "../device.ts";
import { roundUp } from "../dtypes.ts";
import { QUAD_BYTES } from "./layout.ts";
import { COPY_DST, COPY_SRC, STORAGE } from "./usage.ts";

/** Kernels count elements in 32-bit integers, and buffers' bytes in unsigned ones. */
const MOST_TENSOR_BYTES = 2 ** 32 - QUAD_BYTES;
/** How long a failure waits to learn whether the device's loss was its cause. */
const LOSS_NOTICE_MS = 100;
const OPTIONAL_FEATURES: GPUFeatureName[] = ["timestamp-query", "shader-f16"];

export async function requestDevice(adapter: GPUAdapter): Promise<GPUDevice> {
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  return adapter.requestDevice({
    requiredLimits: { maxBufferSize, maxStorageBufferBindingSize },
    requiredFeatures: OPTIONAL_FEATURES.filter((feature) => adapter.features.has(feature)),
  });
}

/** A caller's device outlives the model, so its promise may hold on to nothing but this listener. */
function listenForLoss(device: GPUDevice, listener: { lost?: (reason: string) => void }): void {
  device.lost.then(({ message, reason }) => listener.lost?.(message || reason));
}

export class Gpu {
  readonly device: GPUDevice;
  readonly mostTensorBytes: number;
  readonly #isOwn: boolean;
  readonly #listener: { lost?: (reason: string) => void };
  readonly #buffers = new Set<GPUBuffer>();
  readonly #needsPrompting = /Firefox/.test(`${globalThis.navigator?.userAgent}`);
  #verdicts: Promise<GPUError | null>[] = [];

  static async open({ options, probe, lost }: DeviceContext): Promise<Gpu> {
    const device = (options.device as GPUDevice | undefined) ?? (await requestDevice(probe.adapter as GPUAdapter));
    return new Gpu(device, !options.device, lost);
  }

  private constructor(device: GPUDevice, isOwn: boolean, lost: (reason: string) => void) {
    this.device = device;
    const { maxBufferSize, maxStorageBufferBindingSize } = device.limits;
    const most = Math.min(maxBufferSize, maxStorageBufferBindingSize, MOST_TENSOR_BYTES);
    this.mostTensorBytes = most - (most % QUAD_BYTES);
    this.#isOwn = isOwn;
    this.#listener = { lost };
    listenForLoss(device, this.#listener);
  }

  /** Keeps the errors of `work` for `check`. No scope stays open across an await, as others may share the device. */
  watch<Result>(filter: GPUErrorFilter, work: () => Result): Result {
    this.device.pushErrorScope(filter);
    try {
      return work();
    } finally {
      this.#verdicts.push(this.device.popErrorScope().catch(() => null));
    }
  }

  /** Rejects if anything watched since the last `forgetErrors` has failed. */
  async check(): Promise<void> {
    const verdict = Promise.all(this.#verdicts).then((errors) => errors.find(Boolean) ?? null);
    this.#verdicts = [verdict];
    const error = await verdict;
    if (error) throw new Error(`the GPU refused the work: ${error.message}`);
  }

  forgetErrors(): void {
    this.#verdicts = [];
  }

  /** Resolves late enough for a loss of the device, if there was one, to be reported first. */
  async noticeLoss(): Promise<void> {
    await Promise.race([this.device.lost, new Promise((resolve) => setTimeout(resolve, LOSS_NOTICE_MS))]);
  }

  /** Firefox looks for finished work only every 100 ms, and at each submit (Mozilla's bug 1870699). */
  waitFor<Result>(work: Promise<Result>): Promise<Result> {
    if (!this.#needsPrompting) return work;
    const timer = setInterval(() => this.device.queue.submit([]), 1);
    return work.finally(() => clearInterval(timer));
  }

  createBuffer(size: number, usage: number): GPUBuffer {
    const create = () => this.device.createBuffer({ size, usage });
    const buffer = this.watch("validation", () => this.watch("out-of-memory", create));
    this.#buffers.add(buffer);
    return buffer;
  }

  /** A buffer that a kernel can bind whole. */
  createTensor(bytes: number, what: string): GPUBuffer {
    const most = this.mostTensorBytes;
    const size = roundUp(bytes || 1, QUAD_BYTES);
    if (size > most) throw new RangeError(`${what} of ${bytes} bytes is past this GPU's limit of ${most} a binding`);
    return this.createBuffer(size, STORAGE | COPY_SRC | COPY_DST);
  }

  /** From now on the buffer is the caller's to destroy. */
  disown(buffer: GPUBuffer): void {
    this.#buffers.delete(buffer);
  }

  destroy(buffer: GPUBuffer): void {
    this.disown(buffer);
    buffer.destroy();
  }

  memoryBytes(): number {
    return [...this.#buffers].reduce((sum, buffer) => sum + buffer.size, 0);
  }

  dispose(): void {
    delete this.#listener.lost;
    for (const buffer of this.#buffers) this.destroy(buffer);
    if (this.#isOwn) this.device.destroy();
  }
}
