// A decoder's step on WebGPU: its dispatches, its cache, and the token that is chosen there.

import assert from "node:assert/strict";
import { test } from "node:test";
import { launchesOf } from "../kernels/report.mjs";
import { launchChromium } from "../runtime/support/browsers.mjs";
import { Site } from "../runtime/support/site.mjs";
import { closeBrowser, runOn } from "../support/backends.mjs";
import { random, recordedRuns } from "../support/onnx_runtime.mjs";
import { mismatch, noise, tabulate, tensor } from "../support/tensors.mjs";
import { descriptorOf } from "../webgpu/descriptor.mjs";
import { compileFolder, converse, counter, decoderText, TOKENIZER, writeFolder } from "./folders.mjs";
import { HEAD, llama, VOCABULARY } from "./llama.mjs";

const newVisitor = await launchChromium(["--enable-dawn-features=disable_workgroup_init"]);
const compileModel = (model, backends, options) =>
  compileFolder(writeFolder({ "model.onnx": model, "config.json": { eos_token_id: [] } }), backends, options);

async function inPage(t, { folder }, scenario, argument) {
  const { value, error } = await (await Site.start(t, folder)).run(await newVisitor(t), scenario, argument);
  assert.equal(error, undefined);
  return value;
}

/** Prompts and steps, up to a length at which attention splits its keys. */
function runsOf(model, layers) {
  let total = 0;
  const inputs = [9, 1, 3, 510, 1, 2].map((length) => {
    total += length;
    const ids = noise(length, total).map((x) => Math.floor(((x + 1) * VOCABULARY) / 2));
    const mask = { shape: [1, total], data: Array(total).fill(1) };
    return { input_ids: { shape: [1, length], data: ids }, attention_mask: mask };
  });
  for (const name of tabulate(layers, (n) => [`${n}.key`, `${n}.value`]).flat()) {
    inputs[0][`past_key_values.${name}`] = random(1, 2, 0, HEAD);
  }
  return recordedRuns(model.replaceAll('"present.', '"present_key_values.'), inputs);
}

for (const [cache, options, stored, atol] of [
  ["float", [], "float32", 1e-4],
  ["float", ["--precision", "f16"], "float16", 0.05],
  ["float16", [], "float16", 0.03],
]) {
  test(`a ${cache} cache${options.length ? " with --precision f16" : ""} is ${stored}, and its logits are right`, async (t) => {
    t.after(closeBrowser);
    const model = llama(1, cache);
    const bundle = await compileModel(model, ["webgpu", "wasm"], options);
    const { steps, tensors } = descriptorOf(bundle);
    const kept = new Set(steps.filter(({ keep }) => keep).map(({ slot }) => slot));
    assert.deepEqual(
      tensors.filter(({ slot }) => kept.has(slot)).map(({ dtype }) => dtype),
      [stored, stored],
    );
    // The values come straight from their product, and the keys from their rotation.
    for (const { backend, steps } of launchesOf(bundle)) {
      const ofAttention = steps.filter(({ origins = [] }) => origins.some((it) => /GroupQuery/.test(it.op)));
      assert.equal(steps.filter(({ kind }) => kind === "copy").length, 0, backend);
      assert.ok(
        ofAttention.some(({ kind }) => kind === "Gemm"),
        backend,
      );
    }
    const runs = runsOf(model, 1);
    const feeds = runs.map(({ inputs }) =>
      Object.fromEntries(Object.entries(inputs).map(([name, { shape, data }]) => [name, tensor("int64", shape, data)])),
    );
    for (const backend of ["webgpu", "wasm"]) {
      const results = await runOn(bundle.folder, backend, [...feeds, feeds[1]]);
      assert.match(
        results.pop().error,
        /attention_mask must be as long as the cache and the new tokens, 527, and not 10/,
      );
      for (const [at, { outputs, error }] of results.entries()) {
        const expected = tensor("float32", [1, 1, VOCABULARY], runs[at].outputs.logits.data.slice(-VOCABULARY));
        assert.equal(error ?? mismatch(outputs.logits, expected, { atol }), undefined, `${backend}, run ${at}`);
      }
    }
  });
}

/** Gives what the GPU is asked for during an answer, in order: each pass as its dispatches, and each finished read. */
async function watchAnswer() {
  const model = await (await import("/index.js")).load({ backend: "webgpu" });
  const events = [];
  const after = (type, name, note) => {
    const method = type.prototype[name];
    type.prototype[name] = function (...given) {
      note();
      return method.apply(this, given);
    };
  };
  await Array.fromAsync(model.generate([1, 2, 3, 4, 5, 6], { maxTokens: 2 }));
  after(GPUCommandEncoder, "beginComputePass", () => events.push(0));
  after(GPUComputePassEncoder, "dispatchWorkgroups", () => events[events.length - 1]++);
  after(GPUBuffer, "getMappedRange", () => events.push("read"));
  await Array.fromAsync(model.generate([1, 2, 3, 4, 5, 7], { maxTokens: 3 }));
  return events;
}

test("a token is one pass with five dispatches a layer, queued before the last token is read", async (t) => {
  const [one, three] = [1, 3].map((layers) => compileModel(llama(layers), ["webgpu"]));
  const [count] = await inPage(t, await one, watchAnswer);
  const events = await inPage(t, await three, watchAnswer);
  assert.deepEqual(events.slice(0, 3), [count + 10, count + 10, "read"]);
  assert.deepEqual(
    events.filter((event) => event !== "read"),
    Array(3).fill(count + 10),
  );
});

test("the GPU draws the tokens that the CPU does", async (t) => {
  // Each token is followed by one of four rows of logits, which have ties, and tokens that can never come.
  const size = 9001;
  const logit = (x, at) => (at % 97 === 0 ? "-inf" : (Math.round(x ** 3 * 4096) / 512).toString());
  const table = tabulate(4, (row) => noise(size, row + 1).map(logit));
  const model = decoderText(table, { rows: "Mod(input_ids, four)" }).replace("int64[1] axis", "int64 four = {4}, $&");
  const vocab = Object.fromEntries(tabulate(size, (id) => [`<${id}>`, id]));
  const tokenizer = { ...TOKENIZER, model: { type: "BPE", vocab, merges: [] } };
  const files = { "model.onnx": model, "tokenizer.json": tokenizer, "config.json": { eos_token_id: [] } };
  const bundle = await compileFolder(writeFolder(files), ["webgpu", "wasm"]);
  const calls = [
    { temperature: 0 },
    { temperature: 0, repetitionPenalty: 1.3 },
    { temperature: 1 },
    { temperature: 0.05, repetitionPenalty: 0.9 },
    { temperature: 3, topK: 5 },
    { temperature: 2, topK: 700, topP: 0.3 },
    { temperature: 0.7, topP: 0.6 },
    { temperature: 1e-60, topP: 0 },
    { temperature: 1e60, topK: Number.MAX_SAFE_INTEGER },
  ].map((options, seed) => [[5, 6], { ...options, seed, maxTokens: 12 }]);
  const answers = (backend, worker) => inPage(t, bundle, converse, { url: "/index.js", backend, worker, calls });
  const onCpu = await answers("wasm");
  assert.ok(new Set(onCpu.map(({ text }) => text)).size >= calls.length - 1);
  assert.deepEqual(await answers("webgpu"), onCpu);
  assert.deepEqual(await answers("webgpu", true), onCpu);
});

test("logits that are not finite are an error, and the model stays usable", async (t) => {
  const table = [
    [0, "nan", 0, 0],
    [0, 0, "inf", 0],
    ["-inf", "-inf", "-inf", "-inf"],
    [0, 0, 0, 1],
  ];
  const outcomes = await inPage(t, await compileModel(decoderText(table, {}), ["webgpu"]), async () => {
    const model = await (await import("/index.js")).load({ backend: "webgpu" });
    const found = [];
    for (const token of [3, 0, 1, 2, 3]) {
      const answer = Array.fromAsync(model.generate([token], { maxTokens: 3, temperature: 0.01 }));
      found.push(await answer.then((tokens) => `${tokens.map(({ id }) => id)}`, String));
    }
    return found;
  });
  const refusal = (logit) => `Error: the model gave the logit ${logit}, so no token can be chosen`;
  assert.deepEqual(outcomes, ["3,3,3", ...[NaN, Infinity, -Infinity].map(refusal), "3,3,3"]);
});

test("an answer goes on after its GPU device is lost, also with a token under way", async (t) => {
  const bundle = await compileModel(counter(), ["webgpu"]);
  const answerLosingAt = (lostAt) =>
    inPage(
      t,
      bundle,
      async (lostAt) => {
        const model = await (await import("/index.js")).load({ backend: "webgpu" });
        const counts = [];
        for await (const { id } of model.generate([7, 7, 7], { maxTokens: 5 })) {
          if (counts.push(id) !== lostAt) continue;
          model.device.destroy();
          await model.device.lost;
        }
        return `${counts}`;
      },
      lostAt,
    );
  assert.equal(await answerLosingAt(1), "3,4,1,1,1");
  assert.match(await answerLosingAt(2), /^3,1,(5,1|1,6),1$/);
});

test("an answer that is left, with a token under way, leaves a cache that the next one uses", async (t) => {
  const counts = await inPage(t, await compileModel(counter(), ["webgpu"]), async () => {
    const model = await (await import("/index.js")).load({ backend: "webgpu" });
    const take = async (prompt, count) => {
      const ids = [];
      for await (const { id } of model.generate(prompt)) if (ids.push(id) === count) break;
      return ids;
    };
    return [await take([7, 7, 7], 3), await take([7, 7, 7, 3, 1, 1, 9, 9], 2), await take([7, 7, 7, 3, 5, 5, 5], 2)];
  });
  assert.deepEqual(counts.flat(), [3, 1, 1, 2, 1, 3, 1]);
});
