"""TFLite models, named tflite@NAME, with what LiteRT's interpreter computes.

TensorFlow and MediaPipe each pin other versions of what this environment has, so each gets one of its own.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

from ..recipe import INT8_TOLERANCE
from ..reference import write_sets
from ..sources import python_apart

HERE = Path(__file__).parent
MEDIAPIPE = ["mediapipe==0.10.21"]
LITERT = ["ai-edge-litert==2.4.1", "pillow"]
TENSORFLOW = ["tensorflow-cpu==2.22.1", "numpy==2.4.6", *LITERT]
# A share of the largest output. For 8-bit codes it is two steps.
TOLERANCES = {"int8": 0.01, "uint8": 0.01, "dynamic": INT8_TOLERANCE}
FLOAT_TOLERANCE = 1e-3


def _run(environment: str, requirements: list[str], script: str, *arguments: object) -> None:
    command = [python_apart(environment, requirements), "-B", "-P", str(HERE / script), *map(str, arguments)]
    subprocess.run(command, check=True, stdout=sys.stderr)


def make_tflite(name: str, folder: Path) -> None:
    """Writes model.tflite, portrait.png, and the data sets."""
    _run("mediapipe", MEDIAPIPE, "from_mediapipe.py", name, folder)
    if not (folder / "model.tflite").exists():
        _run("tensorflow", TENSORFLOW, "from_keras.py", name, folder)
    # LiteRT lacks its operators, so it comes with MediaPipe's landmarks instead.
    if name == "face_landmark_with_attention":
        return
    _run("litert", LITERT, "interpret.py", folder)
    sets = []
    for file in sorted(folder.glob("set_*.npz")):
        with np.load(file) as arrays:
            sides = [{key[1:]: arrays[key] for key in arrays if key[0] == mark} for mark in "<>"]
        sets.append((sides[0], sides[1]))
        file.unlink()
    write_sets(folder, sets, TOLERANCES.get(name.rpartition("-")[2], FLOAT_TOLERANCE))
