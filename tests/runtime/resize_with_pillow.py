"""Writes pictures into a folder, and prints as JSON what Pillow makes of them for each case that it is given."""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

folder, cases = Path(sys.argv[1]), json.loads(sys.argv[2])
random = np.random.default_rng(0)
expected = []
for at, case in enumerate(cases):
    width, height = case["picture"]
    # Noise shows aliasing, and blocks of pure colours make the cubic overshoot.
    pixels = random.integers(0, 256, (height, width, 4), dtype=np.uint8)
    blocks = random.integers(0, 2, (height // 9 + 1, width // 9 + 1, 4), dtype=np.uint8) * 255
    pixels[: height // 2] = blocks.repeat(9, 0).repeat(9, 1)[: height // 2, :width]
    picture = Image.fromarray(pixels if case.get("translucent") else pixels[..., :3])
    picture.save(folder / f"{at}.png", compress_level=0)

    options = case["options"]
    background = tuple(options.get("background", (0, 0, 0)))
    opaque = Image.alpha_composite(Image.new("RGBA", picture.size, background), picture.convert("RGBA")).convert("RGB")
    left, top, *size = case.get("box", (0, 0, options["width"], options["height"]))
    result = Image.new("RGB", (options["width"], options["height"]), background)
    result.paste(opaque.resize(size, Image.Resampling[options.get("filter", "bicubic").upper()]), (left, top))
    expected.append(np.asarray(result).ravel().tolist())
print(json.dumps(expected))
