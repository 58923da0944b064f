"""Writes model.gguf, for llama.cpp, with the very codes of a 4-bit Llama from onnxruntime-genai's builder."""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import onnx
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]


def _q4_0(weights: dict[str, NDArray[Any]], name: str) -> Bytes:
    """A block is a float16 scale and 16 bytes. ONNX pairs neighbouring codes in a byte, and ggml those 16 apart."""
    pairs, scales = weights[f"{name}.MatMul.weight_Q4"], weights[f"{name}.MatMul.weight_scales"]
    rows, blocks, _ = pairs.shape
    codes = np.stack([pairs & 15, pairs >> 4], -1).reshape(rows, blocks, 32)
    halves = scales.astype(np.float16).reshape(rows, blocks, 1).view(np.uint8)
    return np.concatenate([halves, codes[..., :16] | codes[..., 16:] << 4], -1).reshape(rows, -1)


def _interleaved(rows: Bytes, head_size: int) -> Bytes:
    """ggml rotates neighbouring pairs, and the model a head's two halves."""
    return rows.reshape(-1, 2, head_size // 2, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)


def _add_sizes(writer: Any, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def _add_tokenizer(writer: Any, tokenizer: dict[str, Any]) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])


def _add_weights(writer: Any, config: dict[str, Any], weights: dict[str, NDArray[Any]]) -> None:
    layers, width = config["num_hidden_layers"], config["hidden_size"]
    head_size = width // config["num_attention_heads"]
    # The output layer is tied to this table.
    matrices = {"token_embd": _q4_0(weights, "lm_head")}
    norms = {"output_norm": f"model.layers.{layers}.final_norm_layernorm"}
    for layer in range(layers):
        source, block = f"model.layers.{layer}", f"blk.{layer}"
        ends = [width, width + head_size * config["num_key_value_heads"]]
        query, key, value = np.split(_q4_0(weights, f"{source}.attn.qkv_proj"), ends)
        matrices[f"{block}.attn_q"] = _interleaved(query, head_size)
        matrices[f"{block}.attn_k"] = _interleaved(key, head_size)
        matrices[f"{block}.attn_v"] = value
        matrices[f"{block}.attn_output"] = _q4_0(weights, f"{source}.attn.o_proj")
        matrices |= {f"{block}.ffn_{x}": _q4_0(weights, f"{source}.mlp.{x}_proj") for x in ("gate", "up", "down")}
        norms[f"{block}.attn_norm"] = f"{source}.input_layernorm"
        norms[f"{block}.ffn_norm"] = f"{source}.post_attention_layernorm"
    for name, matrix in matrices.items():
        writer.add_tensor(f"{name}.weight", matrix, raw_dtype=gguf.GGMLQuantizationType.Q4_0)
    for name, source in norms.items():
        writer.add_tensor(f"{name}.weight", weights[f"{source}.weight"])


def main(model: Path) -> None:
    config = json.loads(model.with_name("config.json").read_text())
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in onnx.load(model).graph.initializer}
    writer = gguf.GGUFWriter(model.with_suffix(".gguf"), "llama")
    _add_sizes(writer, config)
    _add_tokenizer(writer, json.loads(model.with_name("tokenizer.json").read_text()))
    _add_weights(writer, config, weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
