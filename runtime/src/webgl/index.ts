/** The WebGL2 backend. Each slot and each weight is a texture, and each dispatch a draw. */

import type { Tensor } from "../descriptor.ts";
import { type CreateDevice, forEachWeightPart } from "../device.ts";
import { fromWords, toWords, WORD_BYTES, wordsOf } from "../words.ts";
import { COPY_KERNEL, copyWords } from "./copy.ts";
import { Monitor } from "./monitor.ts";
import { Reader } from "./reader.ts";
import { createResident, textureIn } from "./resident.ts";
import { compileShaders } from "./shaders.ts";
import { longestSide, MOST_FLAT_WEIGHT_BYTES, mostTextureBytes, TEXEL_BYTES, Texture } from "./texture.ts";

const createDevice: CreateDevice = async ({ descriptor, probe, lost }) => {
  const { gl, renderer = "webgl2" } = probe;
  if (!gl) throw new Error("there is no WebGL2 context");
  const side = longestSide(gl);
  const newTexture = (bytes: number) => new Texture(gl, side, bytes);

  const slots: (Texture | undefined)[] = [];
  const weights: (Texture | undefined)[] = [];
  for (const tensor of descriptor.tensors) {
    if (!("weight" in tensor) || tensor.host) continue;
    const [, bytes] = descriptor.weights[tensor.weight];
    weights[tensor.weight] = new Texture(gl, side, bytes, bytes > MOST_FLAT_WEIGHT_BYTES);
  }
  const textures = () => [...slots, ...weights].filter((texture) => texture !== undefined);
  const textureOf = (tensor: Tensor): Texture => {
    const texture = "slot" in tensor ? slots[tensor.slot] : weights[tensor.weight];
    if (!texture) throw new Error("a tensor was used before it had a texture");
    return texture;
  };

  // A descriptor lists its shaders before its JavaScript kernels.
  const { shaders, ready } = compileShaders(gl, [...descriptor.kernels.filter(({ host }) => !host), COPY_KERNEL]);
  const copy = (from: Texture, to: Texture, at: number, count: number) =>
    copyWords(gl, shaders[shaders.length - 1], [from, to], at, count);
  const reader = new Reader(gl);
  const monitor = new Monitor(gl, lost);

  return {
    variant: renderer,
    gl,
    ready,
    mostSlotBytes: mostTextureBytes(side),
    memoryBytes: () => textures().reduce((sum, { bytes }) => sum + bytes, reader.bytes),
    receiveWeights(offset, data) {
      forEachWeightPart(descriptor, offset, data, (weight, at, part) =>
        weights[weight]?.upload(at / TEXEL_BYTES, part),
      );
    },
    allocate(slot, bytes, keep) {
      const old = slots[slot];
      const fresh = newTexture(bytes);
      if (old && keep) copy(old, fresh, 0, keep / WORD_BYTES);
      old?.dispose();
      slots[slot] = fresh;
    },
    bind(step) {
      let operands: Texture[] = [];
      return ({ meta, work, cost, changed }) => {
        if (changed) operands = step.operands.map((id) => textureOf(descriptor.tensors[id]));
        shaders[step.kernel].use(operands, work, meta);
        shaders[step.kernel].drawRows(operands[operands.length - 1], 0, work, cost);
      };
    },
    write(tensor, at, data) {
      const words = toWords(data);
      if (!at) return textureOf(tensor).upload(0, words);
      const staged = newTexture(words.byteLength);
      staged.upload(0, words);
      copy(staged, textureOf(tensor), at, words.length);
      staged.dispose();
    },
    async read(tensor, count, into) {
      const given = wordsOf(into);
      const words = given ?? new Uint32Array(count);
      await reader.read(textureOf(tensor), words, monitor.settle);
      return (given && into) ?? fromWords(words.buffer as ArrayBuffer, tensor.dtype);
    },
    writeBuffer(tensor, buffer, count) {
      if (count) copy(textureIn(gl, buffer), textureOf(tensor), 0, count);
    },
    readBuffer(tensor, count) {
      const buffer = createResident(gl, count * WORD_BYTES);
      if (count) copy(textureOf(tensor), textureIn(gl, buffer), 0, count);
      return buffer;
    },
    copy: (from, to, at, count) => copy(textureOf(from), textureOf(to), at, count),
    begin: monitor.reset,
    finish: monitor.settle,
    idle: monitor.settle,
    dispose() {
      for (const owned of [monitor, reader, ...shaders, ...textures()]) owned.dispose();
    },
  };
};

export default createDevice;
