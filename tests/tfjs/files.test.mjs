import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { runOn } from "../support/backends.mjs";
import { newFile, newFolder, webkiln } from "../support/program.mjs";
import { tabulate, tensor } from "../support/tensors.mjs";
import { compileModel, Graph, random, testModel } from "./graph-model.mjs";

const SIDE = 128;
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());
const contentsOf = (folder) => filesIn(folder).map((name) => [name, readFileSync(join(folder, name))]);

testModel(
  "quantised weights decode as in TensorFlow.js, across shards, and stay small",
  (g) => {
    const x = g.input("x", [2, SIDE]);
    const codes = (range) => tabulate(SIDE * SIDE, (i) => (i * 7919) % range);
    const matrix = (quantization, data) => g.weight({ dtype: "float32", shape: [SIDE, SIDE], quantization }, data);
    g.node("MatMul", [x, matrix({ dtype: "uint8", scale: 0.01, min: -1.3 }, Uint8Array.from(codes(256)))]);
    g.node("MatMul", [x, matrix({ dtype: "uint16", scale: 3e-5, min: -1 }, Uint16Array.from(codes(65536)))]);
    g.node("MatMul", [x, matrix({ dtype: "float16" }, Uint16Array.from(codes(0x3c00)))]);
    const quantization = { dtype: "uint8", scale: 1.01, min: -1 };
    g.node("Reshape", [x, g.weight({ dtype: "int32", shape: [2], quantization }, Uint8Array.of(0, 64))]);
  },
  [{ x: random([2, SIDE]) }],
  {
    shardSize: 10001,
    inspect({ folder }) {
      const shards = filesIn(folder).filter((name) => name.endsWith(".bin"));
      const bytes = shards.reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
      assert.ok(bytes >= 5 * SIDE * SIDE && bytes < 5.5 * SIDE * SIDE, `the weights take ${bytes} bytes`);
    },
  },
);

function denseModel() {
  const g = new Graph();
  const hidden = g.node("MatMul", [g.input("x", [-1, 32]), random([32, 20])], {}, "dense/MatMul");
  g.node("Add", [hidden, g.input("bias", [20])], {}, "Identity");
  g.node("TopKV2", [hidden, 2], {}, "top");
  return g;
}

test("ports have TensorFlow.js's names and order", async () => {
  const g = denseModel();
  g.signature = {
    inputs: { offset: { name: "bias:0" }, features: { name: "x:0" } },
    outputs: { second: { name: "top:1" }, first: { name: "Identity:0" } },
  };
  const { path, load } = g.write();
  const [bundle, model] = [await compileModel(path), load()];
  for (const side of ["inputs", "outputs"]) {
    const [ours, theirs] = [bundle[side], model[side]].map((ports) => ports.map(({ name }) => name));
    assert.deepEqual(ours, theirs);
  }
  assert.deepEqual(bundle.inputs[1].shape, ["x_0", 32]);
  assert.equal(bundle.outputs[0].dtype, "int32");
});

test("--output cuts at any node, and drops the inputs that it does not need", async () => {
  const options = ["--output", "dense/MatMul:0", "--output", "top:1", "--shape", "x=1x32"];
  const { folder, inputs } = await compileModel(denseModel().write().path, options);
  assert.deepEqual(inputs, [{ name: "x", dtype: "float32", shape: [1, 32] }]);
  const [{ outputs }] = await runOn(folder, "js", [
    {
      x: tensor(
        "float32",
        [1, 32],
        tabulate(32, (i) => i === 0),
      ),
    },
  ]);
  const firstRow = random([32, 20]).data.slice(0, 20);
  assert.deepEqual(outputs["dense/MatMul:0"].data, firstRow);
  assert.equal(outputs["top:1"].data[0], firstRow.indexOf(Math.max(...firstRow)));
});

test("a byte order mark and other whitespace give the same bundle", async () => {
  const { path } = denseModel().write();
  const source = readFileSync(path, "utf8");
  const expected = contentsOf((await compileModel(path)).folder);
  writeFileSync(path, `\ufeff\r\n\t ${source.replaceAll("\n", "\r\n")}\n\n`);
  assert.deepEqual(contentsOf((await compileModel(path)).folder), expected);
});

function refuses(name, makePath, message, status = 3) {
  test(`refuses ${name}`, async () => {
    const result = await webkiln(["compile", makePath(), "-o", join(newFolder(), "bundle"), "--backend", "js"]);
    assert.match(result.stderr, message);
    assert.equal(result.status, status);
  });
}

const withShards = (damage) => () => {
  const { folder, path } = denseModel().write(1024);
  damage((n) => join(folder, `shard${n}.bin`), path);
  return path;
};
const withNodes = (add) => () => {
  const g = denseModel();
  add(g);
  return g.write().path;
};
const edit = (path, from, to) => writeFileSync(path, readFileSync(path, "utf8").replace(from, to));

refuses(
  "UTF-16",
  withShards((_, path) => writeFileSync(path, `\ufeff${readFileSync(path, "utf8")}`, "utf16le")),
  /is UTF-16 text; save it as UTF-8/,
);
refuses(
  "a missing shard",
  withShards((shard) => rmSync(shard(2))),
  /"shard2.bin" is missing/,
  2,
);
refuses(
  "a short shard",
  withShards((shard) => truncateSync(shard(2), 1000)),
  /"shard2.bin" \(1000 bytes\) is trunc/,
);
refuses(
  "a short last shard",
  withShards((shard) => truncateSync(shard(3), 9)),
  /"shard3.bin" \(9 bytes\) is trunc/,
);
refuses(
  "a shard elsewhere",
  withShards((_, path) => edit(path, "shard1", "../shard1")),
  /outside the model's folder/,
);
refuses(
  "truncated JSON",
  withShards((_, path) => truncateSync(path, 300)),
  /is truncated, or is not valid JSON/,
);
refuses(
  "an unlisted weight",
  withShards((_, path) => edit(path, /"weight_1"(?=,\s*"dtype")/, '"w"')),
  /"weight_1".*no entry/,
);
refuses("other JSON", () => newFile("package.json", "{}"), /not a TensorFlow.js graph model/);
refuses(
  "a layers model",
  () => newFile("model.json", '{"format": "layers-model", "modelTopology": {"model_config": {}}}'),
  /layers model.*--input_format=tfjs_layers_model/s,
);
refuses("a SavedModel", () => dirname(newFile("saved_model.pb", "")), /SavedModel.*--input_format=tf_saved_model/s);
refuses(
  "its .pb file",
  () => newFile("saved_model.pb", "\x08\x01\x12\x02\x0a\x00"),
  /SavedModel.*tensorflowjs_converter/s,
);
refuses("an HDF5 file", () => newFile("m.h5", Buffer.from("\x89HDF\r\n\x1a\n\0", "latin1")), /--input_format=keras/);
refuses("a .keras file", () => newFile("m.keras", `${"PK\x03\x04".padEnd(30, "\0")}metadata.json`), /is a Keras model/);
refuses(
  "unsupported operators, all at once",
  withNodes((g) => g.node("RFFT", [g.node("Bincount", ["x"], {}, "count")], {}, "spectrum")),
  /2 unsupported operators.*Bincount: node "count".*RFFT: node "spectrum"/s,
);
refuses(
  "a cycle",
  withNodes((g) => g.node("Neg", [g.node("Neg", ["self"], {}, "self")])),
  /"self".*cycle/,
);
refuses(
  "a function that calls itself",
  withNodes((g) => {
    const call = (graph, x) => graph.node("PartitionedCall", [x], { f: { func: { name: "again" } } });
    g.define("again", ["a"], (f) => [call(f, "a")]);
    call(g, "x");
  }),
  /does one call itself/,
);
refuses(
  "an index outside its axis",
  withNodes((g) => g.node("StridedSlice", ["bias", [20], [21], [1]], { shrink_axis_mask: 1 }, "pick")),
  /node "pick" \(StridedSlice\): the index 20 lies outside an axis of extent 20/,
);
refuses(
  "an attribute that no lowering reads",
  withNodes((g) => g.node("Relu", ["bias"], { max_value: 6, T: { type: "DT_FLOAT" }, _class: "a note" }, "capped")),
  /node "capped" \(Relu\): the attribute "max_value" is not supported/,
);
refuses(
  "a gather from a scalar",
  withNodes((g) => g.node("Gather", [g.scalar(1), 0], {}, "pick")),
  /node "pick" \(Gather\): input 0 has the shape \[\], but must have rank 1 or more/,
);

test("an image's open first axis is a batch, and plans take it as 1", async () => {
  const graph = new Graph();
  graph.node("Relu", [graph.input("x", [-1, 8, 8, 4])]);
  const { path } = graph.write();
  const [open, pinned] = await Promise.all([[], ["--dim", "x_batch=1"]].map((options) => compileModel(path, options)));
  assert.deepEqual(open.inputs[0].shape, ["x_batch", 8, 8, 4]);
  assert.equal(open.backends[0].peakLiveBytes, pinned.backends[0].peakLiveBytes);
});

test("compile takes the converter's folder for its model.json, and record says that it cannot", async () => {
  const graph = new Graph();
  graph.node("Relu", [graph.input("x", [2])], {}, "y");
  const { folder, path } = graph.write();
  assert.equal((await compileModel(folder)).outputs[0].name, "y");
  const { status, stderr } = await webkiln(["record", path, "-o", join(folder, "data")]);
  assert.equal(status, 2);
  assert.match(stderr, /cannot read the TensorFlow\.js model/);
});
