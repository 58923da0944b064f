"""Compiles the same models with another build of webkiln and with this one, and shows what differs in their kernels,
descriptors and weights. A change that should alter nothing must show no difference."""

import argparse
import difflib
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from run import STEPS, generate

RANDOM_GRAPHS = 24
# What the random graphs leave out, as names of ONNX's conformance cases.
CASES = (
    "attention_4d_gqa_causal",
    "convinteger_with_padding",
    "dft",
    "gathernd_example_float32",
    "gridsample_bicubic",
    "lstm_with_peepholes",
    "matmulinteger",
    "nonmaxsuppression_two_classes",
    "qlinearconv",
    "roialign_aligned_true",
    "scan9_sum",
    "unique_sorted_with_axis",
)


def usual_models(folder):
    models = {name: Path(os.environ["WEBKILN_ONNX_CASES"], "node", f"test_{name}", "model.onnx") for name in CASES}
    for seed in range(RANDOM_GRAPHS):
        generate(seed, 12, list(STEPS.values()), folder / str(seed))
        models[f"random graph {seed}"] = folder / str(seed) / "model.onnx"
    return models


def products_of(program, model, backends):
    """The lines of each generated file, by a name that does not depend on its contents."""
    with tempfile.TemporaryDirectory() as scratch:
        bundle, sources = Path(scratch, "bundle"), Path(scratch, "sources")
        words = ["compile", model, "-o", bundle, "--backend", backends, "--emit-source", sources, "--json"]
        result = subprocess.run([program, *words], capture_output=True, text=True, check=False)
        if result.returncode != 0:
            sys.exit(f"{program} could not compile {model}\n{result.stderr}")
        weights = sorted(hashlib.sha256(path.read_bytes()).hexdigest() for path in bundle.glob("weights.*"))
        products = {"weights": weights}
        for backend in json.loads(result.stdout)["backends"]:
            name = backend["name"]
            file = next(file["name"] for file in backend["files"] if file["role"] == "descriptor")
            descriptor = json.loads((bundle / file).read_text())
            products[f"{name} descriptor"] = json.dumps(descriptor, indent=1, sort_keys=True).splitlines()
            texts = sorted(path.read_text() for path in (sources / name).rglob("*") if path.is_file())
            products[f"{name} kernels"] = "\n".join(texts).splitlines()
        # A kernel is named by a hash of its text, which is compared itself, so two builds may hash differently.
        return {name: [re.sub(r"_[0-9a-f]{4,}\b", "", line) for line in lines] for name, lines in products.items()}


def main():
    parser = argparse.ArgumentParser(prog="scripts/compare-builds", description=__doc__)
    parser.add_argument("other", help="the other build's program, such as scripts/webkiln in a second clone")
    parser.add_argument("models", nargs="*", type=Path, help="in place of three dozen small ones")
    parser.add_argument("--backend", default="js,wasm,webgpu,webgl", metavar="LIST")
    parser.add_argument("--diff", action="store_true", help="print the lines that differ")
    arguments = parser.parse_intermixed_args()

    changed = 0
    with tempfile.TemporaryDirectory() as scratch:
        models = {str(path): path for path in arguments.models} or usual_models(Path(scratch))
        for name, model in models.items():
            old, new = (products_of(it, model, arguments.backend) for it in (arguments.other, os.environ["WEBKILN"]))
            parts = [part for part in new if old[part] != new[part]]
            if not parts:
                continue
            changed += 1
            print(f"{name}: {', '.join(parts)}", flush=True)
            for part in parts if arguments.diff else []:
                print(*difflib.unified_diff(old[part], new[part], f"other {part}", part, lineterm=""), sep="\n")
    print(f"{changed} of {len(models)} models differ")
    return 1 if changed else 0


if __name__ == "__main__":
    sys.exit(main())
