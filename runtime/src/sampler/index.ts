/** The piece that chooses a decoder's next token on WebGPU, in the pass that computes its logits. */

import { type Choice, type OpenChooser, REACH } from "../choice.ts";
import type { Descriptor, Port } from "../descriptor.ts";
import type { DispatchCommand } from "../webgpu/commands.ts";
import type { Extension } from "../webgpu/index.ts";
import { COPY_DST, UNIFORM } from "../webgpu/usage.ts";
import { WORD_BYTES } from "../words.ts";
import { SHADER } from "./shader.ts";

const SETTINGS_WORDS = 8;
const CHOSEN_BYTES = 2 * WORD_BYTES;
/** Factors stay within this of 1, so that a float32 holds them. */
const LARGEST = 1e30;

function tensorOnGpu({ tensors, slots }: Descriptor, ports: Port[], name: string) {
  const tensor = tensors[ports.find((port) => port.name === name)?.tensor ?? -1];
  return tensor && "slot" in tensor && !slots[tensor.slot].host ? tensor : undefined;
}

/** As the shader's struct Settings. */
function settingsOf({ key, topK, topP, temperature, repetitionPenalty }: Choice, vocabulary: number): Uint32Array {
  const inRange = (factor: number) => Math.min(Math.max(factor, 1 / LARGEST), LARGEST);
  const words = new Uint32Array(SETTINGS_WORDS);
  words.set([vocabulary, key, topK < vocabulary ? topK : 0]);
  const reach = temperature && inRange(temperature) * REACH;
  new Float32Array(words.buffer).set([topP, 1 / inRange(temperature), reach, inRange(repetitionPenalty)], 3);
  return words;
}

const openChooser: OpenChooser = async (descriptor, { extension }) => {
  const { gpu, queue, bufferOf } = extension as Extension;
  const tokens = tensorOnGpu(descriptor, descriptor.inputs, "input_ids");
  const logits = tensorOnGpu(descriptor, descriptor.outputs, "logits");
  const vocabulary = descriptor.outputs[0].shape[2];
  if (!tokens || !logits || typeof vocabulary !== "number") return undefined;

  const { device } = gpu;
  const seenWords = Math.ceil(vocabulary / 32);
  const settings = gpu.createBuffer(SETTINGS_WORDS * WORD_BYTES, UNIFORM | COPY_DST);
  const seen = gpu.createTensor(seenWords * WORD_BYTES, "the tokens so far");
  const chosen = gpu.createTensor(CHOSEN_BYTES, "the chosen token");
  const module = device.createShaderModule({ code: SHADER });
  const pipeline = await device.createComputePipelineAsync({ layout: "auto", compute: { module } });
  let bound: { source: GPUBuffer; command: DispatchCommand } | undefined;

  const commandFor = (source: GPUBuffer): DispatchCommand => {
    const entries = [settings, source, seen, chosen].map((buffer, binding) => ({ binding, resource: { buffer } }));
    let group: GPUBindGroup | undefined;
    const bindings = () => {
      group ??= device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
      return group;
    };
    return { pipeline, bindings, grid: [1, 1] };
  };
  return {
    begin(choice) {
      queue.write(settings, 0, settingsOf(choice, vocabulary));
      if (!choice.history) return queue.add([chosen, 0, bufferOf(tokens), 0, WORD_BYTES]);
      const bits = new Uint32Array(seenWords);
      for (const id of choice.history) bits[id >> 5] |= 1 << (id & 31);
      queue.write(seen, 0, bits);
    },
    choose({ history }) {
      const source = bufferOf(logits);
      if (bound?.source !== source) bound = { source, command: commandFor(source) };
      // The queue encodes a run that repeats ahead of time. That is wasted where runs overlap, so those never repeat.
      queue.add(history ? bound.command : { ...bound.command });
      return queue.read(chosen, CHOSEN_BYTES).then((words) => new Int32Array(words));
    },
  };
};

export default openChooser;
