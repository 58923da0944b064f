"""Tiny seeded language models, in folders as Optimum and onnxruntime-genai's builder write them.

Each FAMILY.json beside them has a conversation, and the answers that transformers gives.
"""

import subprocess
import sys
from pathlib import Path

from ..sources import python_with

EXPORTERS = {"optimum": ["optimum-onnx==0.1.0"], "genai": ["onnxruntime-genai==0.18.0", "onnx_ir"]}


def make_decoders(folder: Path) -> None:
    for name, requirements in EXPORTERS.items():
        python = python_with(name, requirements)
        subprocess.run([python, "-m", f"{__name__}.{name}", folder], check=True, stdout=sys.stderr)
