"""Greedy decoding under ONNX Runtime, for a decoder with the input and output names of Hugging Face's exports."""

from pathlib import Path

import numpy as np

from .recipe import Feed, Generation, Samples
from .reference import open_session, run

GREEDY_TOKENS = 32


def _following(feed: Feed, present: Feed, token: int, position: int) -> Feed:
    step: Feed = {
        "input_ids": np.array([[token]], np.int64),
        "attention_mask": np.ones((1, position + 1), np.int64),
        "position_ids": np.array([[position]], np.int64),
        "cache_position": np.array([position], np.int64),
        "use_cache_branch": np.array([True]),
    }
    # A merged decoder gives an empty tensor for a cache that has not changed.
    step |= {name.replace("present", "past_key_values"): cache for name, cache in present.items() if cache.size}
    return {name: step.get(name, value) for name, value in feed.items()}


def generate(
    path: Path, prompt: list[int], context: Feed | None = None, count: int = GREEDY_TOKENS, threads: int = 1
) -> Samples:
    """Gives the first two steps and the last. `context` is what every step takes, such as an encoder's output."""
    session = open_session(path, threads)
    first: Feed = {
        "input_ids": np.array([prompt], np.int64),
        "attention_mask": np.ones((1, len(prompt)), np.int64),
        "position_ids": np.arange(len(prompt), dtype=np.int64)[None],
        "cache_position": np.arange(len(prompt), dtype=np.int64),
        "use_cache_branch": np.array([False]),
        **(context or {}),
    }
    for port in session.get_inputs():
        if port.name.startswith("past_key_values"):
            first[port.name] = np.zeros((1, port.shape[1], 0, port.shape[3]), np.float32)
    feeds = [{port.name: first[port.name] for port in session.get_inputs()}]
    tokens: list[int] = []
    while len(tokens) < count:
        outputs = run(session, feeds[-1])
        tokens.append(int(outputs.pop("logits")[0, -1].argmax()))
        feeds.append(_following(feeds[-1], outputs, tokens[-1], len(prompt) + len(tokens) - 1))
    return Samples([feeds[0], feeds[1], feeds[-2]], Generation(prompt, tokens))
