"""Writes ONNX's conformance cases as files, a folder for each suite. Usage: write_conformance_cases.py FOLDER"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# The last release that has the suites exported from PyTorch, which are the only cases of most early opsets.
RELEASE_WITH_PYTORCH_SUITES = "onnx==1.22.0"


def copy_pytorch_suites(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"]
        subprocess.run([*install, "--no-deps", "--target", scratch, RELEASE_WITH_PYTORCH_SUITES], check=True)
        for suite in ["node", "pytorch-converted", "pytorch-operator"]:
            shutil.copytree(Path(scratch, "onnx/backend/test/data", suite), folder / suite)


if __name__ == "__main__":
    copy_pytorch_suites(Path(sys.argv[1]))
