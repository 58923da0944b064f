"""The cache of models, one folder each."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from .recipe import Recipe
from .reference import record


def folder_of(name: str) -> Path:
    return Path(os.environ["WEBKILN_CACHE"]) / "models" / name


def build_folder(name: str, fill: Callable[[Path], None]) -> None:
    """Makes the model's folder, which appears whole or not at all."""
    folder = folder_of(name)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        partial = Path(scratch, name)
        partial.mkdir()
        fill(partial)
        shutil.rmtree(folder, ignore_errors=True)
        partial.rename(folder)


def build(name: str, recipe: Recipe) -> None:
    def fill(folder: Path) -> None:
        model = folder / "model.onnx"
        record(model, recipe.make(model), recipe.tolerance)

    build_folder(name, fill)
