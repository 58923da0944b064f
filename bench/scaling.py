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


class Draft:
    """A graph from the input "x", whose values all have the shape [n, width]."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def weight(self, rank: int) -> str:
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(self.random.standard_normal([self.width] * rank, np.float32), name))
        return name

    def node(self, operator: str, *inputs: str, axis: int | None = None) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, axis=axis))
        return name

    def branches(self, count: int) -> list[str]:
        return [self.node("Relu", self.node("MatMul", "x", self.weight(2))) for _ in range(count)]


def residual(draft: Draft, nodes: int) -> list[str]:
    """Blocks one after another, each with weights of its own."""
    value = "x"
    for _ in range(nodes // 4):
        dense = draft.node("Add", draft.node("MatMul", value, draft.weight(2)), draft.weight(1))
        value = draft.node("Add", value, draft.node("Tanh", dense))
    return [value]


def elementwise(draft: Draft, nodes: int) -> list[str]:
    """One long formula."""
    value = "x"
    for _ in range(nodes // 2):
        value = draft.node("Tanh", draft.node("Mul", value, draft.weight(1)))
    return [value]


def concat(draft: Draft, nodes: int) -> list[str]:
    """Products side by side, joined by one node."""
    return [draft.node("Concat", *draft.branches(nodes // 2), axis=1)]


def total(draft: Draft, nodes: int) -> list[str]:
    """Products side by side, summed by one node."""
    return [draft.node("Sum", *draft.branches(nodes // 2))]


def outputs(draft: Draft, nodes: int) -> list[str]:
    """Products side by side, each an output."""
    return draft.branches(nodes // 2)


SHAPES = {shape.__name__: shape for shape in (residual, elementwise, concat, total, outputs)}
# A shape, its nodes, and their width.
SIZES = [(shape, nodes, 16) for shape in SHAPES for nodes in (3000, 30000)] + [
    ("residual", nodes, 1024) for nodes in (48, 480)
]


def write_model(shape: str, nodes: int, width: int, path: Path) -> None:
    draft = Draft(width)
    results = [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in SHAPES[shape](draft, nodes)
    ]
    source = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", width])
    graph = helper.make_graph(draft.nodes, shape, [source], results, draft.weights)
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
    parser.add_argument("--shape", choices=SHAPES, help="measure only this shape of graph")
    arguments = parser.parse_args()
    backends = arguments.backend
    program = os.environ["WEBKILN"]
    # This builds the program, if it is out of date, before anything is timed.
    measure([program, "--version"])
    print("| Graph | Nodes | Weights | Processor time | Peak memory |\n|---|---|---|---|---|")
    for shape, nodes, width in SIZES:
        if arguments.shape not in (None, shape):
            continue
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model.onnx")
            # A child's peak starts at its parent's, so this process must stay small.
            with multiprocessing.Pool(1) as pool:
                pool.apply(write_model, (shape, nodes, width, model))
            seconds, peak = measure([program, "compile", str(model), "-o", f"{folder}/bundle", "--backend", backends])
            size = model.stat().st_size / 1e6
        print(f"| {shape} | {nodes:,} | {size:.1f} MB | {seconds:.1f} s | {peak:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
