"""Inputs that resemble what the models are given in use."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from sklearn.datasets import load_sample_images

Floats = NDArray[np.float32]

SENTENCE = "A kiln fires soft clay into something hard, small and lasting."


def _planar(images: list[Image.Image]) -> Floats:
    pixels = np.stack([np.asarray(image) for image in images])
    return np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), dtype=np.float32) / np.float32(255)


def photographs(height: int, width: int) -> Floats:
    """scikit-learn's two photographs, a temple and a flower, normalised as for ImageNet."""
    pixels = _planar([Image.fromarray(image).resize((width, height)) for image in load_sample_images().images])
    mean = np.array([0.485, 0.456, 0.406], np.float32).reshape(3, 1, 1)
    deviation = np.array([0.229, 0.224, 0.225], np.float32).reshape(3, 1, 1)
    return (pixels - mean) / deviation


def printed_page(batch: int, height: int, width: int) -> Floats:
    """Lines of black text on white, from -1 to 1."""
    pages = [Image.new("RGB", (width, height), "white") for _ in range(batch)]
    for index, page in enumerate(pages):
        for line, top in enumerate(range(6, height - 32, 64)):
            text = " ".join(SENTENCE.split()[index + line :])
            ImageDraw.Draw(page).text((8, top), text, "black", ImageFont.load_default(28))
    return _planar(pages) * np.float32(2) - np.float32(1)


def vowel(batch: int, samples: int, rate: int = 16000) -> Floats:
    """A gliding tone with a voice's harmonics, over faint noise."""
    time = np.arange(samples) / rate
    phase = 2 * np.pi * (140 * time + 20 * time**2)
    tone = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 12))
    return np.asarray(0.2 * tone + np.random.default_rng(0).normal(0, 0.01, (batch, samples)), np.float32)
