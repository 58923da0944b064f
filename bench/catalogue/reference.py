"""Records what native ONNX Runtime computes, in the layout of ONNX's model zoo."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from .recipe import Feed, Generation, Samples


def open_session(model: Path, threads: int = 1) -> onnxruntime.InferenceSession:
    """0 threads are as many as there are cores."""
    options = onnxruntime.SessionOptions()
    # The higher levels swap in approximations, and the reference should be the graph as written.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def run(session: onnxruntime.InferenceSession, feed: Feed) -> Feed:
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, feed), strict=True))


def _write_tensors(folder: Path, kind: str, tensors: Feed) -> list[dict[str, Any]]:
    entries = []
    for index, (name, array) in enumerate(tensors.items()):
        path = folder / f"{kind}_{index}.pb"
        message = onnx.numpy_helper.from_array(array, name).SerializeToString()
        path.write_bytes(message)
        entries.append(
            {
                "name": name,
                "dtype": array.dtype.name,
                "shape": list(array.shape),
                "file": f"{folder.name}/{path.name}",
                # Lets a page read the elements without a protobuf parser.
                "offset": message.rindex(array.tobytes()),
            }
        )
    return entries


def write_sets(
    folder: Path, sets: list[tuple[Feed, Feed]], tolerance: float, generation: Generation | None = None
) -> None:
    """Writes each pair of inputs and outputs as test_data_set_N/, and info.json, which indexes them."""
    entries = []
    for index, (inputs, outputs) in enumerate(sets):
        for name, values in outputs.items():
            if not np.isfinite(values).all():
                raise ValueError(f'output "{name}" is not finite, so nothing can be checked against it')
        data = folder / f"test_data_set_{index}"
        data.mkdir()
        entries.append(
            {"inputs": _write_tensors(data, "input", inputs), "outputs": _write_tensors(data, "output", outputs)}
        )
    info = {"tolerance": tolerance, "sets": entries, "generation": generation and asdict(generation)}
    (folder / "info.json").write_text(json.dumps(info))


def record(model: Path, samples: Samples, tolerance: float) -> None:
    session = open_session(model)
    feeds = [{port.name: sample[port.name] for port in session.get_inputs()} for sample in samples.feeds]
    write_sets(model.parent, [(feed, run(session, feed)) for feed in feeds], tolerance, samples.generation)
