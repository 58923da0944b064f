"""What ONNX Runtime does not tell of a classical model: its inputs' categories, and the order of its maps' keys."""

from pathlib import Path

import onnx
import onnx.parser

TEXT_SUFFIXES = (".onnxtxt", ".onnxtext", ".txt")
KEYS = ("cats_strings", "keys_strings", "classes_strings")


def outline(path: str) -> onnx.ModelProto:
    """The model, without any external data."""
    if path.endswith(TEXT_SUFFIXES):
        return onnx.parser.parse_model(Path(path).read_text())
    return onnx.load(path, format="protobuf", load_external_data=False)


def categories_of(path: str, name: str) -> list[str]:
    """Those of the encoders that the input reaches first."""
    reached, found = {name}, list[str]()
    for node in outline(path).graph.node:
        if reached.isdisjoint(node.input):
            continue
        keys = [key.decode() for attribute in node.attribute if attribute.name in KEYS for key in attribute.strings]
        found += keys
        reached.update([] if keys else node.output)
    return found or [""]


def keys_of(path: str, name: str) -> list[str | int]:
    """Those of the ZipMap that gives the output, if one does."""
    for node in reversed(outline(path).graph.node):
        if name in node.output and node.op_type == "ZipMap":
            return [key for it in node.attribute for key in [*(text.decode() for text in it.strings), *it.ints]]
        if name in node.output and node.op_type == "Identity":
            name = node.input[0]
    return []
