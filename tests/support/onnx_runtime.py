"""Adds ONNX Runtime's outputs to the runs in a JSON file. It keeps each output "present..." for the input "past..."."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

options = onnxruntime.SessionOptions()
options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
options.intra_op_num_threads = 1
options.log_severity_level = 3
model = onnx.parser.parse_model(Path(sys.argv[1]).read_text())
session = onnxruntime.InferenceSession(model.SerializeToString(), options)
types = {port.name: onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type) for port in model.graph.input}
names = [port.name for port in model.graph.output]

feed, runs = {}, []
for inputs in json.loads(Path(sys.argv[2]).read_text()):
    feed |= {name: np.array(given["data"], types[name]).reshape(given["shape"]) for name, given in inputs.items()}
    outputs = dict(zip(names, session.run(names, feed), strict=True))
    feed |= {name.replace("present", "past"): outputs.pop(name) for name in names if name.startswith("present")}
    runs.append(
        {
            "inputs": {name: given for name, given in inputs.items() if not name.startswith("past")},
            "outputs": {
                name: {"shape": array.shape, "data": array.ravel().tolist()} for name, array in outputs.items()
            },
        }
    )
print(json.dumps(runs))
