"""A TFLite model on LiteRT's interpreter, with the methods of ONNX Runtime's session that `record` uses."""

import sys
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
from request import MODEL, TOOL, Request, fail

try:
    from ai_edge_litert.interpreter import Interpreter
except ImportError:
    fail(TOOL, f"{sys.executable} lacks LiteRT\n  get it with: pip install ai-edge-litert")

VERSION = version("ai-edge-litert")
Array = np.ndarray[Any, Any]


@dataclass(frozen=True)
class Port:
    name: str
    type: str
    shape: list[int | str]


def port_of(name: str, details: dict[str, Any]) -> Port:
    """Open extents get the names that `compile` gives them."""
    extents = details["shape_signature"].tolist()
    labels = ["batch" if axis == 0 and len(extents) >= 3 else axis for axis in range(len(extents))]
    dtype = np.dtype(details["dtype"]).name
    kind = {"float32": "float", "float64": "double"}.get(dtype, dtype)
    return Port(
        name, f"tensor({kind})", [n if n >= 0 else f"{name}_{label}" for n, label in zip(extents, labels, strict=True)]
    )


class Session:
    def __init__(self, request: Request) -> None:
        try:
            self.interpreter = Interpreter(request.model)
            keys = list(self.interpreter.get_signature_list())
            key = request.signature or (keys[0] if len(keys) == 1 else "serving_default")
            self.runner = self.interpreter.get_signature_runner(key) if keys else None
            if self.runner is None:
                self.interpreter.allocate_tensors()
        except (RuntimeError, ValueError) as error:
            fail(MODEL, f"LiteRT cannot load the model: {error}")
        self.inputs, self.outputs = self._details("get_input_details"), self._details("get_output_details")

    def _details(self, method: str) -> dict[str, dict[str, Any]]:
        if self.runner is not None:
            return dict(getattr(self.runner, method)())
        return {details["name"]: details for details in getattr(self.interpreter, method)()}

    def get_inputs(self) -> list[Port]:
        return [port_of(*entry) for entry in self.inputs.items()]

    def get_outputs(self) -> list[Port]:
        return [port_of(*entry) for entry in self.outputs.items()]

    def run(self, _names: None, inputs: dict[str, Array]) -> list[Array]:
        # A bundle starts each run of a recurrent layer from zeros.
        self.interpreter.reset_all_variables()
        if self.runner is not None:
            outputs = self.runner(**inputs)
            return [outputs[name] for name in self.outputs]
        for name, values in inputs.items():
            self.interpreter.resize_tensor_input(self.inputs[name]["index"], values.shape)
        self.interpreter.allocate_tensors()
        for name, values in inputs.items():
            self.interpreter.set_tensor(self.inputs[name]["index"], values)
        self.interpreter.invoke()
        return [self.interpreter.get_tensor(details["index"]) for details in self.outputs.values()]
