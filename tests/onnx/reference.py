"""Builds one-node graphs side by side in a model, and records what ONNX Runtime gives for them."""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

MODELS = {}
RANDOM = np.random.default_rng(0)
DOMAINS = {"": "", "ms": "com.microsoft", "ml": "ai.onnx.ml"}
# Each model is run once with each of these values for its named dimensions.
SIZES = [
    {"n": 2, "h": 7, "w": 6, "s": 5, "p": 0, "total": 5},
    {"n": 1, "h": 4, "w": 9, "s": 1, "p": 3, "total": 4},
]


def draw(*shape, dtype=np.float32, low=None, high=None):
    if np.issubdtype(dtype, np.floating):
        return RANDOM.uniform(-1 if low is None else low, 1 if high is None else high, shape).astype(dtype)
    low = np.iinfo(dtype).min if low is None else low
    return RANDOM.integers(low, np.iinfo(dtype).max if high is None else high, shape, dtype=dtype, endpoint=True)


def ints(*values):
    return np.array(values, np.int64)


class Input:
    """An input of the model: random, or `fill(sizes)` broadcast to its shape."""

    def __init__(self, *shape, fill=None, **options):
        self.shape, self.fill, self.options = shape, fill, options
        self.dtype = np.dtype(options.get("dtype", np.float32))

    def data(self, sizes):
        shape = [sizes.get(extent, extent) for extent in self.shape]
        if self.fill:
            return np.broadcast_to(np.array(self.fill(sizes), self.dtype), shape).copy()
        return draw(*shape, **self.options)


def tokens(width=8, **options):
    return Input("n", "s", width, **options)


class Model:
    def __init__(self, opset=21):
        self.opset, self.nodes, self.inputs, self.constants = opset, [], {}, []
        # For each output of the model, the value that ONNX Runtime computes for it.
        self.expected = {}

    def add(self, operator, *operands, outputs=1, compared=True, same_as=None, **attributes):
        """An operand is an Input, an array, another node's output, or None. "ms.X" is X of DOMAINS["ms"].

        ONNX Runtime does not run a node that is the `same_as` another, which is named by its first output.
        """
        name = f"{operator}_{len(self.nodes)}"
        names = [self._name(operand, f"{name}_in{i}") for i, operand in enumerate(operands)]
        results = [f"{name}_out{i}" for i in range(outputs)]
        prefix, _, kind = operator.rpartition(".")
        self.nodes.append(helper.make_node(kind, names, results, name, domain=DOMAINS[prefix], **attributes))
        if compared:
            self.expected |= {result: (same_as or result)[:-1] + result[-1] for result in results}
        return results[0]

    def share(self, operand):
        """Names an Input, so that several nodes get the same numbers."""
        return self._name(operand, f"shared_{len(self.inputs)}")

    def _name(self, operand, name):
        if operand is None or isinstance(operand, str):
            return operand or ""
        if isinstance(operand, Input):
            self.inputs[name] = operand
        else:
            self.constants.append(numpy_helper.from_array(np.asarray(operand), name))
        return name

    def _proto(self, nodes, outputs):
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.inputs.items()
        ]
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid(DOMAINS["ms"], 1)]
        opsets.append(helper.make_opsetid(DOMAINS["ml"], 3))
        ports = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(nodes, "cases", declared, ports, self.constants)
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def record(self, folder: Path):
        folder.mkdir()
        onnx.save(self._proto(self.nodes, self.expected), folder / "model.onnx")
        runnable = [node for node in self.nodes if self.expected.get(node.output[0], node.output[0]) == node.output[0]]
        outputs = list(dict.fromkeys(self.expected.values()))
        model = self._proto(runnable, outputs)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        for number, sizes in enumerate(SIZES):
            feeds = {name: x.data(sizes) for name, x in self.inputs.items()}
            computed = dict(zip(outputs, session.run(None, feeds), strict=True))
            results = {name: computed[source] for name, source in self.expected.items()}
            data = folder / f"test_data_set_{number}"
            data.mkdir()
            for kind, tensors in ("input", feeds), ("output", results):
                for i, (name, array) in enumerate(tensors.items()):
                    onnx.save_tensor(numpy_helper.from_array(array, name), data / f"{kind}_{i}.pb")


def case(opset=21):
    def register(build):
        MODELS[build.__name__] = (build, opset)

    return register


def record_all():
    for name, (build, opset) in MODELS.items():
        model = Model(opset)
        build(model)
        model.record(Path(sys.argv[1]) / name)
