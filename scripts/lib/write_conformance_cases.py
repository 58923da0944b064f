"""Writes ONNX's conformance cases as files, a folder for each suite. Usage: write_conformance_cases.py FOLDER"""

import copy
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

# The last release that has the suites exported from PyTorch, which are the only cases of most early opsets.
RELEASE_WITH_PYTORCH_SUITES = "onnx==1.22.0"
# Cases that expect something else than the runtimes which models come from. They get ONNX Runtime's outputs.
DISPUTED = {
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "It counts as padding what a last window of `ceil_mode` covers past the pads. ONNX Runtime and PyTorch do not."
    ),
}


def write_tensors(folder: Path, side: str, ports: Sequence[onnx.ValueInfoProto], values: Sequence[Any]) -> None:
    """Leaves out sequences and optionals, since no test reads them."""
    for position, (port, value) in enumerate(zip(ports, values, strict=False)):
        if port.type.HasField("tensor_type"):
            is_proto = isinstance(value, onnx.TensorProto)
            tensor = value if is_proto else numpy_helper.from_array(np.asarray(value), port.name)
            onnx.save_tensor(tensor, folder / f"{side}_{position}.pb")


def with_defaults(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model with every default attribute spelled out, as ONNX Runtime's optimiser saves it."""
    result = copy.deepcopy(model)
    versions = {opset.domain: opset.version for opset in model.opset_import}
    for node in result.graph.node:
        given = {attribute.name for attribute in node.attribute}
        declared = onnx.defs.get_schema(node.op_type, versions[node.domain], node.domain).attributes
        defaults = (attribute.default_value for name, attribute in declared.items() if name not in given)
        node.attribute.extend(default for default in defaults if default.type)
    return result


def run_onnx_runtime(model: onnx.ModelProto, inputs: Sequence[Any]) -> Sequence[Any]:
    feed = {port.name: value for port, value in zip(model.graph.input, inputs, strict=True)}
    return list(onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed))


def write_node_suite(folder: Path) -> None:
    # Cases overflow and divide by zero on purpose.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        cases = load_model_tests(kind="node")
    for case in cases:
        assert case.model and case.data_sets
        for number, (inputs, outputs) in enumerate(case.data_sets):
            data_set = folder / case.name / f"test_data_set_{number}"
            data_set.mkdir(parents=True, exist_ok=True)
            write_tensors(data_set, "input", case.model.graph.input, inputs)
            expected = run_onnx_runtime(case.model, inputs) if case.name in DISPUTED else outputs
            write_tensors(data_set, "output", case.model.graph.output, expected)
        onnx.save(case.model, folder / case.name / "model.onnx")
        if (spelled_out := with_defaults(case.model)) != case.model:
            onnx.save(spelled_out, folder / case.name / "with_defaults.onnx")
    for name, reason in DISPUTED.items():
        (folder / name / "disputed.txt").write_text(reason)


def copy_pytorch_suites(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"]
        subprocess.run([*install, "--no-deps", "--target", scratch, RELEASE_WITH_PYTORCH_SUITES], check=True)
        for suite in ["pytorch-converted", "pytorch-operator"]:
            shutil.copytree(Path(scratch, "onnx/backend/test/data", suite), folder / suite)


if __name__ == "__main__":
    write_node_suite(Path(sys.argv[1], "node"))
    copy_pytorch_suites(Path(sys.argv[1]))
