"""Shows how the processor time and the peak memory of `webkiln compile` grow with a model's nodes and its weights."""

import argparse
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

NODES_A_BLOCK = 4
# Blocks, and their width.
SIZES = [(250, 16), (2500, 16), (12, 1024), (120, 1024)]


def write_chain(blocks: int, width: int, path: Path) -> None:
    """Residual blocks, each with weights of its own."""
    random = np.random.default_rng(0)
    nodes, weights = [], []
    for i in range(blocks):
        weights.append(numpy_helper.from_array(random.standard_normal((width, width), np.float32), f"w{i}"))
        weights.append(numpy_helper.from_array(random.standard_normal(width, np.float32), f"b{i}"))
        nodes += [
            helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"product{i}"]),
            helper.make_node("Add", [f"product{i}", f"b{i}"], [f"sum{i}"]),
            helper.make_node("Tanh", [f"sum{i}"], [f"change{i}"]),
            helper.make_node("Add", [f"x{i}", f"change{i}"], [f"x{i + 1}"]),
        ]
    first, last = (helper.make_tensor_value_info(f"x{i}", onnx.TensorProto.FLOAT, ["n", width]) for i in (0, blocks))
    graph = helper.make_graph(nodes, "chain", [first], [last], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), path)


def measure(command: list[str]) -> tuple[float, float]:
    """Processor seconds and peak megabytes, the C++ compiler's included."""
    silence = (os.POSIX_SPAWN_OPEN, sys.stdout.fileno(), os.devnull, os.O_WRONLY, 0)
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ, file_actions=[silence]), 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-compile", description=__doc__)
    parser.add_argument("--backend", default="webgpu,webgl,wasm,js", metavar="LIST")
    backends = parser.parse_args().backend
    program = os.environ["WEBKILN"]
    # This builds the program, if it is out of date, before anything is timed.
    measure([program, "--version"])
    print("| Nodes | Weights | Processor time | Peak memory |\n|---|---|---|---|")
    for blocks, width in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model.onnx")
            # A child's peak starts at its parent's, so this process must stay small.
            with multiprocessing.Pool(1) as pool:
                pool.apply(write_chain, (blocks, width, model))
            seconds, peak = measure([program, "compile", str(model), "-o", f"{folder}/bundle", "--backend", backends])
            size = model.stat().st_size / 1e6
        print(f"| {blocks * NODES_A_BLOCK:,} | {size:.1f} MB | {seconds:.1f} s | {peak:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
