"""Llamas with seeded 4-bit weights, laid out as onnxruntime-genai's builder does it.

They need neither a network nor PyTorch, so the machine with the GPU can make them.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from .generation import generate

BLOCK = 32
HEAD = 64
CONTEXT = 4096
PROMPT_LENGTHS = (128, 2048)
CHECKED_TOKENS = 8
# The standard deviation of uniform codes from 0 to 15.
CODE_DEVIATION = 4.61


@dataclass(frozen=True)
class Sizes:
    layers: int
    width: int
    hidden: int
    shared_heads: int
    vocabulary: int


# Those of SmolLM2-135M and of Llama 3.2 1B.
SIZES = {"gpu-llama-135m": Sizes(30, 576, 1536, 3, 49152), "gpu-llama-1b": Sizes(16, 2048, 8192, 8, 128256)}


class _Writer:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.random = np.random.default_rng(1)

    def constant(self, values: NDArray[Any]) -> str:
        self.weights.append(numpy_helper.from_array(values, f"weight{len(self.weights)}"))
        return str(self.weights[-1].name)

    def add(self, kind: str, inputs: list[str], outputs: list[str] | None = None, **attributes: Any) -> str:
        outputs = outputs or [f"value{len(self.nodes)}"]
        domain, _, kind = kind.rpartition(":")
        self.nodes.append(helper.make_node(kind, inputs, outputs, outputs[0], domain=domain, **attributes))
        return outputs[0]

    def table(self, depth: int, columns: int) -> list[str]:
        """Codes and scales. The scales have both signs, so that the codes' mean of 7.5 biases nothing."""
        codes = self.random.integers(0, 256, (columns, depth // BLOCK, BLOCK // 2), np.uint8)
        scales = self.random.standard_normal((columns, depth // BLOCK), np.float32) / (CODE_DEVIATION * depth**0.5)
        return [self.constant(codes), self.constant(scales.astype(np.float32))]

    def product(self, x: str, depth: int, columns: int, table: list[str] | None = None) -> str:
        operands = [x, *(table or self.table(depth, columns))]
        return self.add("com.microsoft:MatMulNBits", operands, K=depth, N=columns, bits=4, block_size=BLOCK)

    def norm(self, x: str, width: int) -> str:
        gain = self.constant(self.random.uniform(0.5, 1.5, width).astype(np.float32))
        return self.add("SimplifiedLayerNormalization", [x, gain], epsilon=1e-5)


def _add_layer(writer: _Writer, x: str, layer: int, sizes: Sizes, shared: list[str]) -> str:
    width, hidden = sizes.width, sizes.hidden
    packed = writer.product(writer.norm(x, width), width, width + 2 * sizes.shared_heads * HEAD)
    attended = writer.add(
        "com.microsoft:GroupQueryAttention",
        [packed, "", "", f"past_key_values.{layer}.key", f"past_key_values.{layer}.value", *shared],
        [f"attended{layer}", f"present.{layer}.key", f"present.{layer}.value"],
        num_heads=width // HEAD,
        kv_num_heads=sizes.shared_heads,
        do_rotary=1,
    )
    x = writer.add("Add", [x, writer.product(attended, width, width)])
    normed = writer.norm(x, width)
    gate = writer.product(normed, width, hidden)
    opened = writer.add("Mul", [gate, writer.add("Sigmoid", [gate])])
    gated = writer.add("Mul", [opened, writer.product(normed, width, hidden)])
    return writer.add("Add", [x, writer.product(gated, hidden, width)])


def _attention_inputs(writer: _Writer) -> list[str]:
    """The lengths and the rotation's tables, which all layers share."""
    one = writer.constant(np.array([1]))
    last = writer.add("Sub", [writer.add("ReduceSum", ["attention_mask", one], keepdims=0), one])
    total = writer.add("Gather", [writer.add("Shape", ["attention_mask"]), writer.constant(np.array(1))])
    angles = np.outer(np.arange(CONTEXT), 1e5 ** -(np.arange(0, HEAD, 2) / HEAD))
    lengths = [writer.add("Cast", [length], to=TensorProto.INT32) for length in (last, total)]
    return lengths + [writer.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]


def _model(sizes: Sizes) -> onnx.ModelProto:
    writer = _Writer()
    tied = writer.table(sizes.width, sizes.vocabulary)
    rows = writer.add("Reshape", [tied[0], writer.constant(np.array([sizes.vocabulary, sizes.width // 2]))])
    x = writer.add("com.microsoft:GatherBlockQuantized", [rows, "input_ids", tied[1]], bits=4, block_size=BLOCK)
    shared = _attention_inputs(writer)
    for layer in range(sizes.layers):
        x = _add_layer(writer, x, layer, sizes, shared)
    logits = writer.product(writer.norm(x, sizes.width), sizes.width, sizes.vocabulary, tied)
    writer.add("Identity", [logits], ["logits"])

    def caches(prefix: str, length: str) -> list[onnx.ValueInfoProto]:
        names = [f"{prefix}.{layer}.{kind}" for layer in range(sizes.layers) for kind in ("key", "value")]
        shape: list[int | str] = ["batch", sizes.shared_heads, length, HEAD]
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in names]

    inputs = [
        helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "length"]),
        helper.make_tensor_value_info("attention_mask", TensorProto.INT64, ["batch", "total"]),
        *caches("past_key_values", "before"),
    ]
    outputs = [
        helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", "length", sizes.vocabulary]),
        *caches("present", "total"),
    ]
    graph = helper.make_graph(writer.nodes, "llama", inputs, outputs, writer.weights)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def make_llama(sizes: Sizes, folder: Path) -> None:
    """Writes a folder for --task generate, and prompts.json with the start of ONNX Runtime's answers."""
    path = folder / "model.onnx"
    onnx.save(_model(sizes), path)
    random = np.random.default_rng(2)
    prompts = [random.integers(0, sizes.vocabulary, length).tolist() for length in PROMPT_LENGTHS]
    answers = [generate(path, prompt, count=CHECKED_TOKENS, threads=0).generation for prompt in prompts]
    words = {"type": "BPE", "vocab": {f"<{token}>": token for token in range(sizes.vocabulary)}, "merges": []}
    unused = dict.fromkeys(("normalizer", "pre_tokenizer", "post_processor"))
    heads = {"num_attention_heads": sizes.width // HEAD, "num_key_value_heads": sizes.shared_heads}
    layers = {"num_hidden_layers": sizes.layers, "hidden_size": sizes.width, **heads}
    files = {
        "prompts.json": [asdict(answer) for answer in answers if answer],
        "config.json": {**layers, "max_position_embeddings": CONTEXT, "eos_token_id": []},
        "tokenizer.json": {"model": words, "decoder": {"type": "Fuse"}, "added_tokens": [], **unused},
    }
    for name, contents in files.items():
        (folder / name).write_text(json.dumps(contents))
