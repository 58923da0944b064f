"""Fetches or exports the models that the cache lacks, and prints each one's folder."""

import argparse
import json
import sys
import warnings
from functools import partial
from pathlib import Path

from .seeded_llama import SIZES, make_llama
from .store import build, build_folder, folder_of

GROUPS: dict[str, list[str]] = json.loads(Path(__file__).with_name("groups.json").read_text())
ONNX_MODELS = sorted({name for group in GROUPS.values() for name in group if "@" not in name})
NAMES = f"""A model is one of {", ".join(ONNX_MODELS)};
a group ({", ".join(GROUPS)}); or any architecture with seeded weights, as timm@regnety_008, torchvision@googlenet or
transformers@roberta. Add @dynamo to an architecture to export it with torch.export in place of TorchScript.
The name decoders gives tiny language models of several families, in folders for --task generate.
{" and ".join(SIZES)} are such folders too, with seeded 4-bit weights.
The group tasks has published models in folders for the other tasks, and pipelines gives some of scikit-learn.
TFLite models are MediaPipe's, as tflite@face_landmark, or converted from Keras, as tflite@mobilenetv2-int8.
Human's TensorFlow.js models, as human@blazeface, and their groups take a command of their own."""


def prepare(name: str) -> None:
    print(f"preparing {name}", file=sys.stderr)
    # PyTorch takes seconds to import, and neither a cached model nor a seeded Llama needs it.
    if name in SIZES:
        build_folder(name, partial(make_llama, SIZES[name]))
    elif name.startswith(("embed-", "classify-", "transcribe-", "library-")):
        from .tasks import make_task_model

        build_folder(name, partial(make_task_model, name))
    elif name.startswith("tflite@"):
        from .litert import make_tflite

        build_folder(name, partial(make_tflite, name.removeprefix("tflite@")))
    elif name == "pipelines":
        from .tasks import make_pipelines

        build_folder(name, make_pipelines)
    elif name == "decoders":
        from .decoders import make_decoders

        build_folder(name, make_decoders)
    else:
        from .recipes import recipe_for

        build(name, recipe_for(name))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/models", description=__doc__, epilog=NAMES)
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument("--force", action="store_true", help="prepare them even if they are cached")
    arguments = parser.parse_args()
    # Tracing warns about every Python condition in a model.
    warnings.simplefilter("ignore")
    failures = 0
    for name in (name for model in arguments.models for name in GROUPS.get(model, [model])):
        try:
            if arguments.force or not folder_of(name).exists():
                prepare(name)
            print(folder_of(name))
        except Exception as error:  # One architecture that will not export should not stop the rest.
            failures += 1
            print(f"cannot prepare {name}: {type(error).__name__}: {error}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
