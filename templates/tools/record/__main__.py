"""`webkiln record`: runs a model on ONNX Runtime or LiteRT, and saves its tensors in the layout of ONNX's tests.

Its one argument is a Request, as JSON.
"""

import json
import sys

from request import TOOL, USAGE, Request, fail

try:
    from recording import record
except ImportError as missing:
    fail(TOOL, f"{sys.executable} lacks {missing.name}\n  get it with: pip install onnx onnxruntime")

try:
    record(Request(**json.loads(sys.argv[1])))
except Exception as error:  # The model has loaded, so what is left to go wrong is the user's inputs or folder.
    fail(USAGE, str(error))
