"""Writes the files that a fuzzer starts from. Usage: seeds.py FUZZER FOLDER"""

import copy
import io
import json
import math
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema

ROOT = Path(__file__).parents[2]
CASES = sorted(Path(os.environ["WEBKILN_ONNX_CASES"], "node").iterdir())
# Mutations of a larger file mostly land in its numbers.
LARGEST = 16384


def models():
    """ONNX's cases as they are, and with later inputs as constants, as shapes and axes are in real models."""
    for case in CASES:
        model = onnx.load(case / "model.onnx")
        yield model
        inputs = list(model.graph.input)
        if len(inputs) > 1 and all(port.type.HasField("tensor_type") for port in inputs):
            files = sorted(case.glob("test_data_set_0/input_*.pb"))
            model.graph.initializer.extend(onnx.load_tensor(file) for file in files[1:])
            del model.graph.input[1:]
            yield model


def arrays():
    for dtype in ["<f4", ">f4", "<f8", "<f2", "<i8", ">i2", "u1", "?"]:
        for shape, version in [((), 1), ((0, 2), 2), ((2, 3), 1), ((2, 1, 3), 3)]:
            for order in "CF":
                file = io.BytesIO()
                np.lib.format.write_array(file, np.ones(shape, dtype, order), (version, 0))
                yield file.getvalue()


def reports():
    program = os.environ.get("WEBKILN", ROOT / "scripts/webkiln")
    for name in ["test_relu", "test_if", "test_nonzero_example"]:
        with tempfile.TemporaryDirectory() as bundle:
            model = CASES[0].with_name(name) / "model.onnx"
            command = [program, "compile", model, "-o", bundle, "--backend", "js"]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            yield Path(bundle, "report.json").read_bytes()


def file_pair(document, companion):
    return json.dumps(document, separators=(",", ":")).encode() + b"\0" + companion


def stored_weights(folder, group):
    shards = io.BytesIO(b"".join((folder / path).read_bytes() for path in group["paths"]))
    for entry in group["weights"]:
        width = np.dtype(entry.get("quantization", entry)["dtype"]).itemsize
        yield entry, shards.read(width * math.prod(entry["shape"]))


def pieces_of_graph_model(folder):
    """The model cut at each of its outputs, so that one refusal hides little."""
    model = json.loads((folder / "model.json").read_text())
    topology = model["modelTopology"]
    weights = list(stored_weights(folder, model["weightsManifest"][0]))
    reads = {node["name"]: {edge.lstrip("^").partition(":")[0] for edge in node["input"]} for node in topology["node"]}
    in_functions = {node["name"] for function in topology["library"]["function"] for node in function["nodeDef"]}
    for output in sorted(reads.keys() - set().union(*reads.values())):
        needed = {output}
        while more := set().union(*(reads.get(name, ()) for name in needed)) - needed:
            needed |= more
        kept = [(entry, data) for entry, data in weights if entry["name"] in needed | in_functions]
        piece = model | {
            "modelTopology": topology | {"node": [node for node in topology["node"] if node["name"] in needed]},
            "weightsManifest": [{"paths": ["shard.bin"], "weights": [entry for entry, _ in kept]}],
        }
        yield file_pair(piece, b"".join(data for _, data in kept))


def graph_models():
    """The models of the TensorFlow.js tests."""
    with tempfile.TemporaryDirectory() as models:
        environment = os.environ | {"WEBKILN_SEED_FOLDER": models}
        for name in ["operators", "control-flow"]:
            command = ["node", ROOT / f"tests/tfjs/{name}.test.mjs"]
            subprocess.run(command, check=True, env=environment, stdout=subprocess.DEVNULL)
        return sorted(piece for folder in Path(models).iterdir() for piece in pieces_of_graph_model(folder))


def pieces_of_tflite_model(data):
    """A model for each operator, which has that operator's other inputs as its own."""
    whole = schema.ModelT.InitFromPackedBuf(data, 0)
    graph = whole.subgraphs[0]
    if len(whole.subgraphs) > 1 or any(tensor.type == schema.TensorType.COMPLEX64 for tensor in graph.tensors):
        yield data
        return
    for node in graph.operators:
        used = list(dict.fromkeys(index for index in [*node.inputs, *node.outputs] if index >= 0))
        tensors = [copy.copy(graph.tensors[index]) for index in used]
        buffers = [schema.BufferT(), *(whole.buffers[tensor.buffer] for tensor in tensors)]
        for position, tensor in enumerate(tensors):
            tensor.buffer = position + 1
        alone = copy.copy(node)
        alone.opcodeIndex = 0
        alone.inputs, alone.outputs = (
            [used.index(i) if i >= 0 else -1 for i in side] for side in (node.inputs, node.outputs)
        )
        inputs = [i for i in dict.fromkeys(alone.inputs) if i >= 0 and buffers[i + 1].data is None]
        subgraph = schema.SubGraphT(tensors, inputs, alone.outputs, [alone])
        builder = flatbuffers.Builder()
        piece = schema.ModelT(3, [whole.operatorCodes[node.opcodeIndex]], [subgraph], buffers=buffers)
        builder.Finish(piece.Pack(builder), b"TFL3")
        yield bytes(builder.Output())


def whole_tflite_models():
    with tempfile.TemporaryDirectory() as cases:
        for script in sorted(ROOT.glob("tests/tflite/*_cases.py")):
            subprocess.run([sys.executable, "-B", script, cases], check=True)
        return [model.read_bytes() for model in sorted(Path(cases).glob("*/model.tflite"))]


def tflite_models():
    for model in whole_tflite_models():
        yield model
        yield from (pieces := list(pieces_of_tflite_model(model)))
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as members:
            members.writestr(zipfile.ZipInfo("model.tflite"), pieces[0])
        yield archive.getvalue()


def uses_of_operators():
    """Models that between them use nearly every operator."""
    yield from (model.SerializeToString() for model in models())
    with tempfile.TemporaryDirectory() as cases:
        for script in sorted(ROOT.glob("tests/onnx/*_cases.py")):
            subprocess.run([sys.executable, "-B", script, cases], check=True)
        yield from (model.read_bytes() for model in sorted(Path(cases).glob("*/model.onnx")))
    yield from graph_models()
    yield from whole_tflite_models()


def manifests():
    folder = ROOT / "examples/custom-operators"
    manifest = json.loads((folder / "ops.json").read_text())
    for operator in manifest["ops"]:
        for target in operator.get("kernels", ()):
            operator["kernels"][target] = "kernel"
    return [file_pair(manifest, model.read_bytes()) for model in sorted(folder.glob("*.onnxtxt"))]


SEEDS = {
    "onnx": lambda: (model.SerializeToString() for model in models()),
    "onnx_text": lambda: (onnx.printer.to_text(model).encode() for model in models() if model.ByteSize() < LARGEST),
    "tensor_proto": lambda: (file.read_bytes() for case in CASES for file in case.glob("*/input_0.pb")),
    "tfjs": graph_models,
    "tflite": tflite_models,
    "manifest": manifests,
    "lowerings": uses_of_operators,
    "npy": arrays,
    "report": reports,
}

if __name__ == "__main__":
    fuzzer, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(dict.fromkeys(SEEDS[fuzzer]())):
        if len(seed) <= LARGEST or fuzzer == "lowerings":
            (folder / str(index)).write_bytes(seed)
