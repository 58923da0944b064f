"""Writes a model of 500 MB to a folder, with what NumPy computes from it.

Two of its weights are too large to hold twice, and one is tied. The rest are stored in the other ways that ONNX has.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

random = np.random.default_rng(0)


def weight(*shape):
    return (random.random(shape, np.float32) - 0.5) / 8


table, wide, listed, outside = weight(40_000, 1024), weight(1024, 80_001), weight(1024, 1024), weight(1024, 1024)
ids = np.array([0, 8191, 8192, 39_999])
hidden = table[ids] @ listed @ outside.T

folder = Path(sys.argv[1])
(folder / "outside.bin").write_bytes(b"head" + outside.tobytes())
external = TensorProto(
    name="outside", dims=outside.shape, data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL
)
external.external_data.add(key="location", value="outside.bin")
external.external_data.add(key="offset", value="4")
graph = helper.make_graph(
    [
        helper.make_node("Gather", ["table", "ids"], ["embedded"]),
        helper.make_node(
            "Constant", [], ["listed"], value=helper.make_tensor("", TensorProto.FLOAT, listed.shape, listed)
        ),
        helper.make_node("MatMul", ["embedded", "listed"], ["mixed"]),
        helper.make_node("Gemm", ["mixed", "outside"], ["hidden"], transB=1),
        helper.make_node("Gemm", ["hidden", "table"], ["tied"], transB=1),
        helper.make_node("MatMul", ["hidden", "wide"], ["scores"]),
    ],
    "large",
    [helper.make_tensor_value_info("ids", TensorProto.INT64, ["n"])],
    [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("tied", "scores")],
    [numpy_helper.from_array(table, "table"), numpy_helper.from_array(wide, "wide"), external],
)
(folder / "model.onnx").write_bytes(
    helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]).SerializeToString()
)

for name, array in {"input_0": ids, "output_0": hidden @ table.T, "output_1": hidden @ wide}.items():
    onnx.save_tensor(numpy_helper.from_array(array), folder / f"{name}.pb")
