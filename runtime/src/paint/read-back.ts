const sharing = new WeakMap<GPUDevice, boolean>();

/**
 * Chromium's software adapter, as CI has it, mostly cannot share images with the rest of the browser. Using a canvas
 * then loses the device. Importing a frame fails for the same reason, but harmlessly.
 */
export function canUseCanvas(device: GPUDevice): boolean {
  if (!device.adapterInfo?.isFallbackAdapter) return true;
  if (!sharing.has(device)) {
    let frame: VideoFrame | undefined;
    try {
      frame = new VideoFrame(new Uint8Array(4), { format: "RGBA", codedWidth: 1, codedHeight: 1, timestamp: 0 });
      sharing.set(device, Boolean(device.importExternalTexture({ source: frame })));
    } catch {
      sharing.set(device, false);
    }
    frame?.close();
  }
  return sharing.get(device) as boolean;
}

export async function readBack(
  device: GPUDevice,
  elements: GPUBuffer,
  isFloat: boolean,
): Promise<Float32Array | Int32Array> {
  const staging = device.createBuffer({
    size: elements.size,
    usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST,
  });
  try {
    device.pushErrorScope("validation");
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(elements, 0, staging, 0, elements.size);
    device.queue.submit([encoder.finish()]);
    const [error] = await Promise.all([device.popErrorScope(), staging.mapAsync(GPUMapMode.READ)]);
    if (error) throw new Error(`the GPU could not paint the tensor: ${error.message}`);
    return new (isFloat ? Float32Array : Int32Array)(staging.getMappedRange().slice(0));
  } finally {
    staging.destroy();
  }
}
