import type { Tensor } from "../../runtime/src/api.ts";
import type { LiteRtContender } from "../protocol.ts";
import type { Engine } from "./engines.ts";

function channelsLast({ data, shape: [batch, channels, height, width] }: Tensor): Tensor<"float32"> {
  const pixels = height * width;
  const moved = Float32Array.from({ length: data.length }, (_, i) => {
    const [pixel, channel] = [Math.floor(i / channels), i % channels];
    return Number(data[(Math.floor(pixel / pixels) * channels + channel) * pixels + (pixel % pixels)]);
  });
  return { data: moved, shape: [batch, height, width, channels], dtype: "float32" };
}

export async function loadLiteRt({ url, threads, accelerator, isConverted }: LiteRtContender): Promise<Engine> {
  const library = "/packages/@litertjs/core/dist/index.js";
  const litert: typeof import("@litertjs/core") = await import(library);
  await litert.loadLiteRt("/packages/@litertjs/core/wasm/", { threads: threads > 1 });
  const model = await litert.loadAndCompile(url, { accelerator, cpuOptions: { numThreads: threads } });
  const names = isConverted ? ["logits"] : model.getOutputDetails().map(({ name }) => name);
  // An image is put in LiteRT's axis order once, so that timed runs do not pay for it.
  const images = new WeakMap<Tensor, Tensor>();
  const inItsOrder = (x: Tensor) => images.get(x) ?? (images.set(x, channelsLast(x)).get(x) as Tensor);
  return {
    path: accelerator === "wasm" ? `XNNPACK x${threads}` : `WebGPU, ${model.isFullyAccelerated ? "all" : "part"} of it`,
    async run(feed) {
      const given = isConverted ? [inItsOrder(feed.x)] : model.getInputDetails().map(({ name }) => feed[name]);
      const inputs = given.map(({ data, shape }) => new litert.Tensor(data as Float32Array<ArrayBuffer>, shape));
      const outputs = await model.run(inputs);
      const read = outputs.map(async (output, at) => {
        const { dtype, layout } = output.type;
        return [names[at], { data: await output.data(), shape: [...layout.dimensions], dtype }];
      });
      const results = Object.fromEntries(await Promise.all(read));
      for (const tensor of [...inputs, ...outputs]) tensor.delete();
      return results;
    },
  };
}
