"""Speech models."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers

from .export import export
from .recipe import Feed, Samples
from .reference import open_session, run
from .samples import vowel
from .sources import from_hub, from_pypi

WHISPER = "openai/whisper-tiny"


def silero_vad(path: Path) -> Samples:
    from_pypi("silero-vad==6.3", "silero_vad/data/silero_vad.onnx", path)

    def chunk(batch: int, samples: int, rate: int) -> Feed:
        state = np.random.default_rng(0).normal(0, 0.1, (2, batch, 128)).astype(np.float32)
        return {"input": vowel(batch, samples, rate), "state": state, "sr": np.array(rate, np.int64)}

    # Each sample rate takes its own branch of the graph.
    return Samples([chunk(1, 576, 16000), chunk(2, 576, 16000), chunk(1, 288, 8000)])


def spectrogram() -> Feed:
    extractor = transformers.WhisperFeatureExtractor()
    return {"input_features": extractor(vowel(1, 48000), sampling_rate=16000, return_tensors="np").input_features}


def whisper_encoder(path: Path) -> Samples:
    feed = spectrogram()
    export(
        transformers.WhisperModel.from_pretrained(WHISPER).encoder,
        path,
        feed,
        ["last_hidden_state"],
        exporter="dynamo",
        call=lambda module, inputs: module(**inputs).last_hidden_state,
    )
    return Samples([feed])


def _next_token_logits(module: Any, inputs: dict[str, Any]) -> Any:
    # Without a mask, transformers looks for packed sequences, with an operator that TorchScript cannot export.
    mask = torch.ones_like(inputs["input_ids"])
    return module.proj_out(module.model.decoder(**inputs, attention_mask=mask, use_cache=False)[0])


def whisper_decoder(path: Path) -> Samples:
    heard = np.random.default_rng(0).normal(0, 1, (1, 1500, 384)).astype(np.float32)
    tokens = np.array([[50258, 50259, 50359, 50363, 2425, 1002, 13]], np.int64)
    feeds: list[Feed] = [{"input_ids": tokens[:, :length], "encoder_hidden_states": heard} for length in (4, 1, 7)]
    export(
        transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER, attn_implementation="eager"),
        path,
        feeds[0],
        ["logits"],
        exporter="torchscript",
        call=_next_token_logits,
        dynamic={"input_ids": {1: "length"}, "logits": {1: "length"}},
    )
    return Samples(feeds)


def piper(path: Path) -> Samples:
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    settings = path.with_name("voice.json")
    from_hub("rhasspy/piper-voices", voice, path)
    from_hub("rhasspy/piper-voices", f"{voice}.json", settings)
    id_of = json.loads(settings.read_text())["phoneme_id_map"]

    def utterance(phonemes: str) -> Feed:
        ids = [id_of[phoneme][0] for phoneme in "_".join(f"^{phonemes}$")]
        return {
            "input": np.array([ids], np.int64),
            "input_lengths": np.array([len(ids)], np.int64),
            # With both noise scales at zero, the graph's random draws do not reach the output.
            "scales": np.array([0, 1, 0], np.float32),
        }

    return Samples([utterance("həloʊ wɜld"), utterance("jɛs")])


def kokoro(path: Path) -> Samples:
    """As published, but for the phases of one spectrum, which become an input that holds ONNX Runtime's.

    Two of that spectrum's bins are real, and rounding decides whether their phase is pi or -pi.
    """
    phases = "/decoder/decoder/generator/Where_1_output_0"
    from_hub("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx", path)
    feed: Feed = {
        # "Hello" in its phonemes, between two pads, in a made-up voice.
        "input_ids": np.array([[0, 50, 83, 54, 156, 57, 135, 0]], np.int64),
        "style": np.random.default_rng(0).normal(0, 0.1, (1, 256)).astype(np.float32),
        "speed": np.array([1.5], np.float32),
    }
    model = onnx.load(path)
    port = onnx.helper.make_tensor_value_info(phases, onnx.TensorProto.FLOAT, [1, 11, "frames"])
    model.graph.output.append(port)
    onnx.save(model, path)
    feed[phases] = run(open_session(path), feed)[phases]
    model.graph.output.pop()
    model.graph.input.append(port)
    model.graph.node.remove(next(node for node in model.graph.node if phases in node.output))
    onnx.save(model, path)
    return Samples([feed])
