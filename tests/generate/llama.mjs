// A small Llama, as onnxruntime-genai's builder lays it out.

import { weights } from "../support/onnx_runtime.mjs";
import { tabulate } from "../support/tensors.mjs";

export const [VOCABULARY, HEAD, POSITIONS] = [48, 16, 640];
const [WIDTH, HIDDEN] = [64, 96];

/** `cache` is the type that the model declares its caches in. */
export function llama(layers, cache = "float") {
  const each = (write) => tabulate(layers, write);
  const caches = (name, length) =>
    each((n) => ["key", "value"].map((kind) => `${cache}[b,2,${length},${HEAD}] "${name}.${n}.${kind}"`));
  const angles = tabulate((POSITIONS * HEAD) / 2, (at) => Math.floor(at / 8) * 0.4 ** (at % 8));
  const table = (name, wave) => `float[${POSITIONS},8] ${name} = {${angles.map((angle) => wave(angle).toFixed(5))}}`;
  const toCache = `Cast<to = ${cache === "float" ? 1 : 10}>`;
  const layer = (n) => `
    normed${n} = SimplifiedLayerNormalization(x${n}, gain)
    packed${n} = MatMul(normed${n}, qkv${n}) narrow${n} = ${toCache}(packed${n})
    mixed${n}, "present.${n}.key", "present.${n}.value" = com.microsoft.GroupQueryAttention
      <num_heads = 4, kv_num_heads = 2, do_rotary = 1>
      (narrow${n}, , , "past_key_values.${n}.key", "past_key_values.${n}.value", last32, total32, cos, sin)
    wide${n} = Cast<to = 1>(mixed${n}) out${n} = MatMul(wide${n}, o${n})
    again${n}, , , sum${n} = com.microsoft.SkipSimplifiedLayerNormalization(x${n}, out${n}, gain)
    g${n} = MatMul(again${n}, gate${n}) s${n} = Sigmoid(g${n}) opened${n} = Mul(g${n}, s${n})
    u${n} = MatMul(again${n}, up${n}) gated${n} = Mul(opened${n}, u${n})
    d${n} = MatMul(gated${n}, down${n}) x${n + 1} = Add(sum${n}, d${n})`;
  const matrices = (n) =>
    weights({
      [`qkv${n}`]: [WIDTH, 2 * WIDTH],
      [`o${n}`]: [WIDTH, WIDTH],
      [`gate${n}`]: [WIDTH, HIDDEN],
      [`up${n}`]: [WIDTH, HIDDEN],
      [`down${n}`]: [HIDDEN, WIDTH],
    });
  return `<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
    llama (int64[b,n] input_ids, int64[b,total] attention_mask, ${caches("past_key_values", "before")})
      => (float[b,n,${VOCABULARY}] logits, ${caches("present", "total")})
      <${each(matrices)}, ${weights({ words: [VOCABULARY, WIDTH], head: [WIDTH, VOCABULARY] })},
       ${weights({ gain: [WIDTH] }, { size: 2 })}, ${table("cosines", Math.cos)}, ${table("sines", Math.sin)},
       int64 one = {1}, int64[1] axis = {1}> {
    counts = ReduceSum(attention_mask, axis) last = Sub(counts, one) last32 = Cast<to = 6>(last)
    extents = Shape(attention_mask) total = Gather(extents, one) total32 = Cast<to = 6>(total)
    cos = ${toCache}(cosines) sin = ${toCache}(sines)
    x0 = Gather(words, input_ids)
    ${each(layer).join("")}
    final = SimplifiedLayerNormalization(x${layers}, gain)
    logits = MatMul(final, head)
  }`;
}
