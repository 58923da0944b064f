"""Writes models that are odd as files. Each computes a function that a test can work out by hand."""

import io
import sys
import zipfile
from pathlib import Path

import numpy as np
from models import Graph, Kind, Model, options, schema

FOLDER = Path(sys.argv[1])


def function(operator, model=None):
    g = Graph(model or Model())
    g.add(operator, g.input("n", 2))
    return g


def write(name, g):
    (FOLDER / f"{name}.tflite").write_bytes(g.model.to_bytes())


def archive(members, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as opened:
        for name, data in members.items():
            opened.writestr(name, data)
    return file.getvalue()


def scaled(weights, kind=None, **fields):
    g = Graph(Model())
    g.add("MUL", g.input(1, 2), g.constant(weights, kind, **fields), using=options("Mul"))
    return g


write("plain", function("NEG"))
write("scaled", scaled(np.float32([2, 3])))
write("short", scaled(np.float32([2, 3]), shape=[3]))
write("huge", scaled(np.float32([2, 3]), shape=[65536, 65536]))
write("bad-scale", scaled(np.int8([2, 3]), Kind(np.int8, np.nan)))

g = function("NEG")
g.model.sign("negate", g, ["number"], ["negative"])
write("signed", g)
g.model.sign("square", function("SQUARE", g.model), ["side"], ["area"])
write("two-signatures", g)

g = Graph(Model())
x = g.input(2)
g.add("UNIQUE", g.step("FlexErf", g.step("SVDF", g.step("SVDF", x))))
g.add("ASSIGN_VARIABLE", x, gives=[])
write("unsupported", g)

g = Graph(Model())
g.add("NEG", g.input(2))
g.table.tensors[0].type = schema.TensorType.STRING
write("strings", g)

g = Graph(Model())
g.add("IF", g.input(1, kind=Kind(bool)), using=options("If"))
write("recursive", g)

g = function("NEG")
g.table.operators[0].inputs = [7]
write("stray-index", g)

g = Graph(Model())
g.add("Halve", g.input(1, 2), custom={"by": 2.0})
write("custom", g)

negate, square = (function(name).model.to_bytes() for name in ("NEG", "SQUARE"))
inner = archive({"square.tflite": square})
# MediaPipe's own start with two zeros.
(FOLDER / "two.task").write_bytes(b"\0\0" + archive({"negate.tflite": negate, "notes.txt": "", "inner.task": inner}))
(FOLDER / "one.task").write_bytes(inner)
(FOLDER / "deflated.task").write_bytes(archive({"square.tflite": square}, zipfile.ZIP_DEFLATED))
# Its metadata makes a model a zip archive too.
(FOLDER / "labelled.tflite").write_bytes(negate + archive({"labels.txt": "cat"}))
