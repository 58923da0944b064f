"""Exports each FAMILY that onnxruntime-genai's builder knows to FAMILY-genai."""

import runpy
import sys
from importlib.metadata import distribution
from pathlib import Path

# The builder does not know GPT-2 or T5, and fails on Gemma 3's configuration as transformers 5 reads it.
FAMILIES = ("llama", "qwen2", "qwen3", "phi", "phi3")


def main(folder: Path) -> None:
    # The builder is a script, which runs here so that PyTorch is imported once.
    builder = Path(str(distribution("onnxruntime-genai").locate_file("onnxruntime_genai/models/builder.py")))
    sys.path.insert(0, str(builder.parent))
    for family in FAMILIES:
        places = ["-i", folder / family, "-o", folder / f"{family}-genai", "-c", folder / "scratch"]
        sys.argv[1:] = [*map(str, places), "-p", "fp32", "-e", "cpu", "--extra_options", "hf_token=false"]
        runpy.run_path(str(builder), run_name="__main__")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
