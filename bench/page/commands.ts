/** Counts the dispatches and the compute passes that any WebGPU device encodes during `work`. */
export async function countCommands(work: () => Promise<unknown>): Promise<{ dispatches: number; passes: number }> {
  const { dispatchWorkgroups } = GPUComputePassEncoder.prototype;
  const passes = new Set<GPUComputePassEncoder>();
  let dispatches = 0;
  GPUComputePassEncoder.prototype.dispatchWorkgroups = function (this: GPUComputePassEncoder, ...grid) {
    dispatches++;
    passes.add(this);
    return dispatchWorkgroups.apply(this, grid);
  };
  await work();
  GPUComputePassEncoder.prototype.dispatchWorkgroups = dispatchWorkgroups;
  return { dispatches, passes: passes.size };
}
