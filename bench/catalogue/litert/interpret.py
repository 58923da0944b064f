"""Usage: interpret.py FOLDER. Runs its model.tflite in LiteRT, and writes each set of tensors as set_N.npz.

An input's key is its name after "<", and an output's after ">".
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray
from PIL import Image

RANDOM = np.random.default_rng(0)
TOKEN_IDS = 100


def sample_for(port: dict[str, Any], picture: Image.Image) -> NDArray[Any]:
    shape = port["shape"]
    if len(shape) == 4 and shape[3] == 3:
        values = np.asarray(picture.resize((shape[2], shape[1])), np.float32)[None] / 255
    elif port["dtype"] in (np.int32, np.int64):
        values = RANDOM.integers(0, TOKEN_IDS, shape)
    else:
        values = RANDOM.uniform(-1, 1, shape)
    scale, zero = port["quantization"]
    if scale:
        limits = np.iinfo(port["dtype"])
        values = np.clip(np.round(values / scale) + zero, limits.min, limits.max)
    return values.astype(port["dtype"])


def main(folder: Path) -> None:
    portrait = Image.open(folder / "portrait.png")
    for number, picture in enumerate([portrait, portrait.crop((110, 70, 420, 380))]):
        interpreter = Interpreter(str(folder / "model.tflite"), num_threads=1)
        inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
        names = {port["index"]: port["name"] for port in inputs + outputs}
        if interpreter.get_signature_list():
            runner = Interpreter(str(folder / "model.tflite")).get_signature_runner()
            ports = [*runner.get_input_details().items(), *runner.get_output_details().items()]
            names = {port["index"]: name for name, port in ports}
        interpreter.allocate_tensors()
        arrays = {}
        for port in inputs:
            arrays["<" + names[port["index"]]] = sample = sample_for(port, picture)
            interpreter.set_tensor(port["index"], sample)
        interpreter.invoke()
        arrays |= {">" + names[port["index"]]: interpreter.get_tensor(port["index"]) for port in outputs}
        np.savez(folder / f"set_{number}.npz", allow_pickle=False, **arrays)


main(Path(sys.argv[1]))
