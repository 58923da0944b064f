"""Writes a very small decoder in the layouts that exporters use, and its greedy tokens under ONNX Runtime."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

VOCABULARY, HEAD, POSITIONS, ANSWER = 40, 16, 128, 6
HEADER = '<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>'
RANDOM = np.random.default_rng(1)
SHAPES = {
    "table": (VOCABULARY, 32),
    "places": (POSITIONS, 32),
    "wq": (32, 32),
    "wk": (32, HEAD),
    "wv": (32, HEAD),
    "gain": (32,),
    "head": (32, VOCABULARY),
}
ANGLES = np.outer(np.arange(POSITIONS), 100.0 ** -np.linspace(0, 1, HEAD // 2))
FLOATS = {name: RANDOM.normal(0, 0.5, shape) for name, shape in SHAPES.items()}
FLOATS |= {"cosines": np.cos(ANGLES), "sines": np.sin(ANGLES), "low": np.array(-1e9)}
INTEGERS = {"zero": 0, "one": 1, "axis": [1], "heads": [0, 0, -1, HEAD], "joined": [0, 0, -1]}

PROJECTIONS = "q = MatMul(x, wq) k = MatMul(x, wk) v = MatMul(x, wv)"
LOGITS = "sum = Add(x, attended) normed = LayerNormalization(sum, gain) {logits} = MatMul(normed, head)"
GROUPED = f"""
  x = Gather(table, input_ids) {PROJECTIONS}
  counts = ReduceSum(attention_mask, axis) lasts = Sub(counts, one) lasts32 = Cast<to = 6>(lasts)
  extents = Shape(attention_mask) total = Gather(extents, one) total32 = Cast<to = 6>(total)
  attended, "present.0.key", "present.0.value" = com.microsoft.GroupQueryAttention
    <num_heads = 2, kv_num_heads = 1, do_rotary = 1>
    (q, k, v, "past_key_values.0.key", "past_key_values.0.value", lasts32, total32, cosines, sines)
  {LOGITS.format(logits="logits")}"""


def written_out(outputs, has_past=True):
    logits, keys, values = outputs
    split = " ".join(f"{x}4 = Reshape({x}, heads) {x}h = Transpose<perm = [0, 2, 1, 3]>({x}4)" for x in "qkv")
    past = ['"past_key_values.0.key", ', '"past_key_values.0.value", '] if has_past else ["", ""]
    return f"""
  words = Gather(table, input_ids) where = Gather(places, position_ids) x = Add(words, where) {PROJECTIONS} {split}
  {keys} = Concat<axis = 2>({past[0]}kh) {values} = Concat<axis = 2>({past[1]}vh)
  kt = Transpose<perm = [0, 1, 3, 2]>({keys}) scores = MatMul(qh, kt)
  extents = Shape(attention_mask) total = Gather(extents, one) columns = Range(zero, total, one)
  rows = Transpose(position_ids) seen = LessOrEqual(columns, rows) masked = Where(seen, scores, low)
  weights = Softmax(masked) mixed = MatMul(weights, {values})
  back = Transpose<perm = [0, 2, 1, 3]>(mixed) attended = Reshape(back, joined)
  {LOGITS.format(logits=logits)}"""


def branch(name, has_past):
    outputs = [f"{name}_{part}" for part in ("logits", "keys", "values")]
    return f"{name} () => ({', '.join(outputs)}) {{ {written_out(outputs, has_past)} }}"


OUTPUTS = ["logits", '"present.0.key"', '"present.0.value"']
MERGED = f"""{", ".join(OUTPUTS)} = If(use_cache_branch)
  <then_branch = {branch("later", True)}, else_branch = {branch("first", False)}>"""
POSITION_IDS = ", int64[batch, length] position_ids"
# By layout: the file, the graph's nodes, its further inputs, and the cache's last extent.
LAYOUTS = {
    "genai": ("built.onnx", GROUPED, "", "kv_cache_dim"),
    "optimum": ("model.onnx", written_out(OUTPUTS), POSITION_IDS, HEAD),
    "merged": ("onnx/decoder_model_merged_q4.onnx", MERGED, POSITION_IDS + ", bool[1] use_cache_branch", HEAD),
}


def model_of(nodes, further, head):
    past = ", ".join(f'float[batch, 1, before, {head}] "past_key_values.0.{part}"' for part in ("key", "value"))
    present = ", ".join(f"float[batch, 1, total, {head}] {name}" for name in OUTPUTS[1:])
    model = onnx.parser.parse_model(f"""{HEADER}
      decoder (int64[batch, length] input_ids, int64[batch, total] attention_mask, {past}{further})
        => (float[batch, length, {VOCABULARY}] logits, {present}) {{ {nodes} }}""")
    for constants, dtype in ((FLOATS, np.float32), (INTEGERS, np.int64)):
        for name, values in constants.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(values, dtype), name))
    return model


def greedy(session, prompt):
    """Each step starts from an empty cache, so nothing here reuses or cuts one."""
    tokens = list(prompt)
    for _ in range(ANSWER):
        feed = {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, len(tokens)), np.int64),
            "position_ids": np.arange(len(tokens))[None],
            "use_cache_branch": np.array([False]),
        }
        empty = np.zeros((1, 1, 0, HEAD), np.float32)
        (logits,) = session.run(["logits"], {port.name: feed.get(port.name, empty) for port in session.get_inputs()})
        tokens.append(int(logits[0, -1].argmax()))
    return {"prompt": prompt, "ids": tokens[len(prompt) :]}


def main(root):
    onnxruntime.set_default_logger_severity(3)
    for layout, (file, *graph) in LAYOUTS.items():
        path = root / layout / file
        path.parent.mkdir(parents=True)
        onnx.save(model_of(*graph), path)
        session = onnxruntime.InferenceSession(path)
        first = greedy(session, RANDOM.integers(0, VOCABULARY, 70).tolist())
        history = first["prompt"] + first["ids"]
        later = [[*history, 3, 1, 4], [*history[:50], 2, 7], [*history[:50], 2, 7], [5]]
        (root / f"{layout}.json").write_text(json.dumps([first, *(greedy(session, prompt) for prompt in later)]))


main(Path(sys.argv[1]))
