"""The model on ONNX Runtime."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from categories import TEXT_SUFFIXES, keys_of, outline
from request import MODEL, TOOL, fail

Array = np.ndarray[Any, Any]
Tensors = dict[str, Array]

VERSION: str = onnxruntime.__version__
# Operators that earlier releases get wrong, each with the first release that is known to be right.
RIGHT_SINCE = {"TreeEnsembleClassifier": (1, 32)}


def operators_in(nodes: Iterable[onnx.NodeProto]) -> Iterator[str]:
    for node in nodes:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators_in(attribute.g.node)


def require_right_version(model: onnx.ModelProto) -> None:
    installed = tuple(int(part) for part in re.findall(r"\d+", VERSION)[:2])
    for operator in operators_in(node for body in [model.graph, *model.functions] for node in body.node):
        if installed < RIGHT_SINCE.get(operator, installed):
            needed = ".".join(map(str, RIGHT_SINCE[operator]))
            fail(
                TOOL,
                f"ONNX Runtime {VERSION} gives wrong values for {operator}, so record needs {needed} or later\n"
                f"  get it with: {sys.executable} -m pip install 'onnxruntime>={needed}'",
            )


def open_session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    try:
        model = outline(str(path))
        require_right_version(model)
        source = model.SerializeToString() if path.suffix in TEXT_SUFFIXES else str(path)
        return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        fail(MODEL, f"ONNX Runtime cannot load {path}: {error}")


def dtype_of(port: onnxruntime.NodeArg) -> np.dtype[Any]:
    name = re.fullmatch(r"tensor\((\w+)\)", port.type)
    if name is None:
        fail(MODEL, f'input "{port.name}" is a {port.type}, not a tensor')
    return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.DataType.Value(name[1].upper())))


def run(session: onnxruntime.InferenceSession, inputs: Tensors, path: str) -> Tensors:
    outputs = {port.name: values for port, values in zip(session.get_outputs(), session.run(None, inputs), strict=True)}
    for name, values in outputs.items():
        if isinstance(values, np.ndarray):
            continue
        keys = keys_of(path, name)
        if not keys:
            fail(MODEL, f'output "{name}" is not a tensor')
        outputs[name] = np.array([[row[key] for key in keys] for row in values], np.float32).reshape(-1, len(keys))
    return outputs
