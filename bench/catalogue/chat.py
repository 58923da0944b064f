"""A chat model with 4-bit weights, as onnxruntime-genai's builder writes it."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import onnx
from tokenizers import Tokenizer

from .generation import generate
from .recipe import Samples
from .samples import SENTENCE
from .sources import from_hub, python_with

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The lengths that scripts/bench-decoding can time.
PROMPT_LENGTHS = (64, 128, 1024, 2048)
CHECKED_TOKENS = 8


def _build(python: str, repository: str, path: Path) -> None:
    # The builder imports onnx first, which needs this environment's C++ library to be loaded already.
    start = "import torch, runpy; runpy.run_module('onnxruntime_genai.models.builder', run_name='__main__')"
    with tempfile.TemporaryDirectory() as downloads:
        options = ["-m", repository, "-o", str(path.parent), "-c", downloads, "-p", "int4", "-e", "cpu"]
        subprocess.run(
            [python, "-c", start, *options, "--extra_options", "hf_token=false"], check=True, stdout=sys.stderr
        )


def _make_self_contained(path: Path) -> None:
    """Moves the weights into the file and states the size of a head, as the catalogue's other decoders do."""
    head_size = json.loads(path.with_name("genai_config.json").read_text())["model"]["decoder"]["head_size"]
    model = onnx.load(path)
    for port in (*model.graph.input, *model.graph.output, *model.graph.value_info):
        for dimension in port.type.tensor_type.shape.dim:
            if dimension.dim_param == "kv_cache_dim":
                dimension.dim_value = head_size
    onnx.save(model, path)
    path.with_name(f"{path.name}.data").unlink()


def _record_prompts(path: Path, tokenizer: Tokenizer) -> None:
    """A sentence that repeats goes on, for a few tokens, so surely that no engine's rounding changes them."""
    repeated = tokenizer.encode(" ".join([SENTENCE] * max(PROMPT_LENGTHS))).ids
    prompts = []
    for length in PROMPT_LENGTHS:
        generation = generate(path, repeated[:length]).generation
        assert generation
        tokens = generation.tokens[:CHECKED_TOKENS]
        texts = {"promptText": tokenizer.decode(generation.prompt), "text": tokenizer.decode(tokens)}
        prompts.append({"prompt": generation.prompt, "tokens": tokens, **texts})
    path.with_name("prompts.json").write_text(json.dumps(prompts))


def smollm2_q4(path: Path) -> Samples:
    python = python_with("genai", ["onnxruntime-genai==0.18.0", "onnx_ir", "gguf==0.19.0"])
    _build(python, SMOLLM2, path)
    _make_self_contained(path)
    from_hub(SMOLLM2, "config.json", path.with_name("config.json"))
    subprocess.run([python, "-m", "catalogue.gguf_file", str(path)], check=True, stdout=sys.stderr)
    tokenizer = Tokenizer.from_file(str(path.with_name("tokenizer.json")))
    _record_prompts(path, tokenizer)
    return generate(path, tokenizer.encode(SENTENCE).ids)
