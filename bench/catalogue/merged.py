"""Merged decoders as Optimum exports them: one If chooses between the prompt's graph and that of later tokens."""

import tempfile
from pathlib import Path

import numpy as np
import transformers

from .audio import WHISPER, spectrogram
from .generation import generate
from .recipe import Feed, Samples
from .reference import open_session, run
from .sources import export_with_optimum

T5 = "google-t5/t5-small"


def _export_and_encode(repository: str, task: str, source: Feed, path: Path) -> Feed:
    """Writes the decoder, and gives what the encoder makes of `source`."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        export_with_optimum(repository, f"{task}-with-past", Path(scratch))
        Path(scratch, "decoder_model_merged.onnx").rename(path)
        encoded = run(open_session(Path(scratch, "encoder_model.onnx")), source)
    return {"encoder_hidden_states": encoded["last_hidden_state"]}


def t5(path: Path) -> Samples:
    task = "translate English to German: The oldest pottery in the world was found in a cave, and nobody knows who "
    task += "made it, what they kept in it, or why they left it behind."
    ids = np.array([transformers.AutoTokenizer.from_pretrained(T5).encode(task)], np.int64)
    mask = np.ones_like(ids)
    context = _export_and_encode(T5, "text2text-generation", {"input_ids": ids, "attention_mask": mask}, path)
    return generate(path, [0], context | {"encoder_attention_mask": mask})


def whisper(path: Path) -> Samples:
    context = _export_and_encode(WHISPER, "automatic-speech-recognition", spectrogram(), path)
    # Start of transcript, English, transcribe, no timestamps.
    return generate(path, [50258, 50259, 50359, 50363], context)
