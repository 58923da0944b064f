"""Text models."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.float16 import convert_float_to_float16
from tokenizers import Tokenizer

from .export import export
from .generation import generate
from .recipe import Feed, Samples
from .samples import SENTENCE
from .sources import from_hub, from_pypi

MINILM = "Xenova/all-MiniLM-L6-v2"
DISTILGPT2 = "distilbert/distilgpt2"


def _tokenizer(repository: str, model: Path) -> Tokenizer:
    """Also leaves tokenizer.json beside the model, for the examples."""
    path = model.with_name("tokenizer.json")
    from_hub(repository, path.name, path)
    return Tokenizer.from_file(str(path))


def _sentences(tokenizer: Tokenizer, batch: int, length: int) -> Feed:
    """The first row is full, and each later one has more padding."""
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length)
    words = SENTENCE.split() * length
    rows = tokenizer.encode_batch([" ".join(words[row : row + length // (2 * row + 1)]) for row in range(batch)])
    return {
        "input_ids": np.array([row.ids for row in rows], np.int64),
        "attention_mask": np.array([row.attention_mask for row in rows], np.int64),
        "token_type_ids": np.array([row.type_ids for row in rows], np.int64),
    }


def minilm(file: str, path: Path) -> Samples:
    from_hub(MINILM, file, path)
    tokenizer = _tokenizer(MINILM, path)
    return Samples([_sentences(tokenizer, *size) for size in [(1, 128), (1, 7), (3, 33), (2, 16)]])


def minilm_float16(path: Path) -> Samples:
    samples = minilm("onnx/model.onnx", path)
    onnx.save(convert_float_to_float16(onnx.load(path), keep_io_types=True), path)
    return samples


def _cache_names(prefix: str, layers: int) -> list[str]:
    return [f"{prefix}.{layer}.{part}" for layer in range(layers) for part in ("key", "value")]


def _decode_step(module: Any, inputs: dict[str, Any]) -> tuple[Any, ...]:
    past = [inputs.pop(name) for name in _cache_names("past_key_values", module.config.n_layer)]
    cache = transformers.DynamicCache()
    for layer in range(module.config.n_layer):
        cache.update(past[2 * layer][:, :, :0], past[2 * layer + 1][:, :, :0], layer)
        cache.layers[layer].keys, cache.layers[layer].values = past[2 * layer : 2 * layer + 2]
    logits = module(**inputs, past_key_values=cache, use_cache=True).logits
    return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))


def _export_decoder(module: Any, path: Path) -> None:
    config = module.config
    cache = np.zeros((1, config.n_head, 2, config.n_embd // config.n_head), np.float32)
    feed: Feed = {
        "input_ids": np.array([[1, 2, 3]], np.int64),
        "attention_mask": np.ones((1, 5), np.int64),
        "position_ids": np.array([[2, 3, 4]], np.int64),
        **{name: cache.copy() for name in _cache_names("past_key_values", config.n_layer)},
    }
    present = _cache_names("present", config.n_layer)
    dynamic = {name: {0: "batch", 2: "past_length"} for name in feed}
    dynamic |= {name: {0: "batch", 2: "total_length"} for name in present}
    dynamic |= {name: {0: "batch", 1: "length"} for name in ("input_ids", "position_ids", "logits")}
    dynamic["attention_mask"] = {0: "batch", 1: "total_length"}
    export(module, path, feed, ["logits", *present], exporter="torchscript", call=_decode_step, dynamic=dynamic)


def greedy_samples(module: Any, prompt: list[int], path: Path) -> Samples:
    """Exports a GPT-2, and decodes from the prompt."""
    _export_decoder(module, path)
    return generate(path, prompt)


def distilgpt2(path: Path, *, int8: bool = False) -> Samples:
    """One graph for the prompt and for each later token, with the names that Hugging Face's exports use."""
    module = transformers.AutoModelForCausalLM.from_pretrained(DISTILGPT2, attn_implementation="eager")
    if int8:
        with tempfile.TemporaryDirectory() as scratch:
            _export_decoder(module, Path(scratch, path.name))
            quantize_dynamic(Path(scratch, path.name), path, weight_type=QuantType.QInt8)
    else:
        _export_decoder(module, path)
    prompt = _tokenizer(DISTILGPT2, path).encode("The oldest pottery in the world was found in").ids
    return generate(path, prompt)


def magika(path: Path) -> Samples:
    from_pypi("magika==1.0.3", "magika/models/standard_v3_3/model.onnx", path)
    prose = np.resize(np.frombuffer(SENTENCE.encode(), np.uint8), (1, 2048))
    noise = np.random.default_rng(0).integers(0, 256, (3, 2048))
    return Samples([{"bytes": rows.astype(np.int32)} for rows in (prose, noise)])
