"""Writes a model of about 2 GB to a folder, with what NumPy computes from it. The layouts are:

inside   one tensor, in a file just under protobuf's limit of 2 GiB
outside  many tensors in a data file, at offsets from past 2 GiB to past 4 GiB
"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

DEPTH = 8192
random = np.random.default_rng(0)
x = random.random((1, DEPTH), np.float32) - 0.5


def write_weight(file, columns):
    """Gives the product of x and the weight, which is never whole in memory."""
    product = np.zeros((1, columns))
    for first in range(0, DEPTH, 256):
        rows = random.random((256, columns), np.float32) - 0.5
        file.write(rows.tobytes())
        product += x[:, first : first + 256] @ rows
    return product.astype(np.float32)


def model_of(nodes, weights):
    source = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", DEPTH])
    result = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "large", [source], [result], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]).SerializeToString()


def opened_field(number, head, bytes_to_come):
    """The start of a protobuf field that holds `head`, and then more bytes."""
    length = len(head) + bytes_to_come
    digits = [length >> shift & 127 | 128 for shift in range(0, length.bit_length(), 7)]
    return bytes([number << 3 | 2, *digits[:-1], digits[-1] & 127]) + head


def inside(folder):
    columns = 2**31 // (4 * DEPTH) - 1
    size = 4 * DEPTH * columns
    tensor = TensorProto(name="w", dims=[DEPTH, columns], data_type=TensorProto.FLOAT).SerializeToString()
    tensor += opened_field(TensorProto.RAW_DATA_FIELD_NUMBER, b"", size)
    graph = opened_field(onnx.GraphProto.INITIALIZER_FIELD_NUMBER, tensor, size)
    with (folder / "model.onnx").open("wb") as file:
        # Protobuf merges a second graph field into the first.
        file.write(model_of([helper.make_node("MatMul", ["x", "w"], ["y"])], []))
        file.write(opened_field(onnx.ModelProto.GRAPH_FIELD_NUMBER, graph, size))
        return write_weight(file, columns)


def outside(folder):
    count, columns = 17, 4096
    weights, products = [], []
    with (folder / "weights.bin").open("wb") as file:
        file.seek(2**31 + 4)
        for n in range(count):
            weight = TensorProto(
                name=f"w{n}", dims=[DEPTH, columns], data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL
            )
            weight.external_data.add(key="location", value="weights.bin")
            weight.external_data.add(key="offset", value=str(file.tell()))
            weights.append(weight)
            products.append(write_weight(file, columns))
    nodes = [helper.make_node("MatMul", ["x", f"w{n}"], [f"p{n}"]) for n in range(count)]
    nodes.append(helper.make_node("Concat", [f"p{n}" for n in range(count)], ["y"], axis=1))
    (folder / "model.onnx").write_bytes(model_of(nodes, weights))
    return np.concatenate(products, axis=1)


folder = Path(sys.argv[2])
y = {"inside": inside, "outside": outside}[sys.argv[1]](folder)
for name, array in {"input_0": x, "output_0": y}.items():
    onnx.save_tensor(numpy_helper.from_array(array), folder / f"{name}.pb")
