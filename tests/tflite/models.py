"""Builds TFLite files from operators side by side, and records what LiteRT's interpreter gives for them."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from flatbuffers import flexbuffers

CASES = {}
RANDOM = np.random.default_rng(0)
# Each model is run once with each of these values for its named dimensions.
SIZES = [{"n": 2, "h": 7, "w": 6}, {"n": 1, "h": 4, "w": 9}]


def draw(*shape, dtype=np.float32, low=None, high=None):
    if np.issubdtype(dtype, np.floating):
        return RANDOM.uniform(-1 if low is None else low, 1 if high is None else high, shape).astype(dtype)
    if dtype is bool:
        return RANDOM.random(shape) < 0.5
    low = np.iinfo(dtype).min if low is None else low
    return RANDOM.integers(low, np.iinfo(dtype).max if high is None else high, shape, dtype=dtype, endpoint=True)


def ints(*values):
    return np.array(values, np.int32)


@dataclass
class Kind:
    """A tensor's type, and its scales and zero points if it has any."""

    dtype: type = np.float32
    scale: object = None
    zero: object = 0
    axis: int = 0


FLOAT, INT, LONG, BOOL = Kind(), Kind(np.int32), Kind(np.int64), Kind(bool)


@dataclass
class Tensor:
    index: int
    kind: Kind


def options(table, **fields):
    made = getattr(schema, f"{table}OptionsT")()
    for name, value in fields.items():
        assert hasattr(made, name), name
        setattr(made, name, value)
    return made


class Graph:
    def __init__(self, model):
        self.model, self.index = model, len(model.graphs)
        model.graphs.append(self)
        self.table = schema.SubGraphT()
        self.table.tensors, self.table.operators, self.table.inputs, self.table.outputs = [], [], [], []
        self.feeds = {}

    def tensor(self, name, kind, shape=(), data=None, /, **fields):
        table = schema.TensorT()
        table.name = f"{name}_{len(self.table.tensors)}"
        table.type = getattr(schema.TensorType, np.dtype(kind.dtype).name.upper())
        table.shape = [1 if isinstance(extent, str) else extent for extent in shape]
        if any(isinstance(extent, str) for extent in shape):
            table.shapeSignature = [-1 if isinstance(extent, str) else extent for extent in shape]
        if kind.scale is not None:
            table.quantization = schema.QuantizationParametersT()
            table.quantization.scale = np.atleast_1d(kind.scale).astype(np.float32)
            table.quantization.zeroPoint = np.broadcast_to(np.int64(kind.zero), table.quantization.scale.shape).copy()
            table.quantization.quantizedDimension = kind.axis
        if data is not None:
            table.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT())
            self.model.buffers[-1].data = np.frombuffer(data.tobytes(), np.uint8)
        vars(table).update(fields)
        self.table.tensors.append(table)
        return Tensor(len(self.table.tensors) - 1, kind)

    def input(self, *shape, kind=FLOAT, values=None, **bounds):
        made = self.tensor("input", kind, shape)
        self.table.inputs.append(made.index)
        self.feeds[made.index] = (shape, kind, values, bounds)
        return made

    def constant(self, data, kind=None, **fields):
        data = np.asarray(data)
        return self.tensor("constant", kind or Kind(data.dtype), data.shape, data, **fields)

    def add(self, operator, *operands, gives=None, shape=(), using=None, custom=None, compared=True, version=1):
        """An operand is a Tensor, an array or None. `gives` is a Kind or a list of them; by default, the first input's.

        `shape` is the declared shape of the output, which LiteRT's faster kernels want before they take a node.
        """
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, operator, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode, code.version = min(code.builtinCode, 127), version
        node = schema.OperatorT()
        if code.builtinCode == schema.BuiltinOperator.CUSTOM:
            code.customCode = operator
            node.customOptions = list(flexbuffers.Dumps(custom) if isinstance(custom, dict) else custom or b"")
        node.opcodeIndex = len(self.model.codes)
        self.model.codes.append(code)
        inputs = [x if x is None or isinstance(x, Tensor) else self.constant(x) for x in operands]
        kinds = gives if isinstance(gives, list) else [gives or inputs[0].kind]
        outputs = [self.tensor(operator, kind, shape) for kind in kinds]
        node.inputs, node.outputs = [x.index if x else -1 for x in inputs], [y.index for y in outputs]
        if using:
            name = type(using).__name__[:-1]
            if hasattr(schema.BuiltinOptions, name):
                node.builtinOptions, node.builtinOptionsType = using, getattr(schema.BuiltinOptions, name)
            else:
                node.builtinOptions2, node.builtinOptions2Type = using, getattr(schema.BuiltinOptions2, name)
        self.table.operators.append(node)
        if compared:
            self.table.outputs += node.outputs
        return outputs if isinstance(gives, list) else outputs[0]

    def step(self, *arguments, **settings):
        """Adds a node whose result is no output."""
        return self.add(*arguments, compared=False, **settings)

    def gives(self, *tensors):
        self.table.outputs = [tensor.index for tensor in tensors]


class Model:
    def __init__(self):
        self.graphs, self.codes, self.buffers, self.signatures = [], [], [schema.BufferT()], []

    def sign(self, key, graph, inputs, outputs):
        def ports(names, indices):
            made = [schema.TensorMapT() for _ in names]
            for port, name, index in zip(made, names, indices, strict=True):
                port.name, port.tensorIndex = name, index
            return made

        signature = schema.SignatureDefT()
        signature.signatureKey, signature.subgraphIndex = key, graph.index
        signature.inputs, signature.outputs = ports(inputs, graph.table.inputs), ports(outputs, graph.table.outputs)
        self.signatures.append(signature)

    def to_bytes(self):
        table = schema.ModelT()
        table.version, table.operatorCodes, table.buffers = 3, self.codes, self.buffers
        table.subgraphs, table.signatureDefs = [graph.table for graph in self.graphs], self.signatures
        builder = flatbuffers.Builder()
        builder.Finish(table.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def record(self, folder):
        folder.mkdir()
        (folder / "model.tflite").write_bytes(self.to_bytes())
        for number, sizes in enumerate(SIZES):
            interpreter = Interpreter(model_content=self.to_bytes(), num_threads=1)
            feeds = {}
            for index, (declared, kind, values, bounds) in self.graphs[0].feeds.items():
                shape = [sizes.get(extent, extent) for extent in declared]
                feeds[index] = draw(*shape, dtype=kind.dtype, **bounds) if values is None else values
                interpreter.resize_tensor_input(index, shape)
            interpreter.allocate_tensors()
            for index, data in feeds.items():
                interpreter.set_tensor(index, data)
            interpreter.invoke()
            results = [interpreter.get_tensor(index) for index in self.graphs[0].table.outputs]
            data = folder / f"test_data_set_{number}"
            data.mkdir()
            for side, arrays in ("input", feeds.values()), ("output", results):
                for position, array in enumerate(arrays):
                    np.save(data / f"{side}_{position}.npy", array)


def case(atol=1e-5, rtol=1e-4):
    def register(build):
        CASES[build.__name__] = (build, {"atol": atol, "rtol": rtol})

    return register


def record_all():
    for name, (build, tolerance) in CASES.items():
        graph = Graph(Model())
        build(graph)
        folder = Path(sys.argv[1]) / name
        graph.model.record(folder)
        (folder / "tolerance.json").write_text(json.dumps(tolerance))
