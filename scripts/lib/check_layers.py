"""Checks that each C++ layer includes only what its `webkiln_layer` line in CMakeLists.txt lets it use.

All layers share one include root, so the compiler cannot see a wrong-way include of a header. Run it in the root.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Only a layer that names one of these libraries itself may include its headers.
PRIVATE_LIBRARIES = {"onnx/": "ONNX::onnx", "google/protobuf/": "protobuf::libprotobuf", "CLI/": "CLI11::CLI11"}

# The compiler reserves memory by the sizes that the kernels' library works in.
LIBRARY_SIZES = ("templates/cpu/sizes.h", "templates/cpu/scratch.h", "templates/cpu/block_layout.h")

# The compiler must run in a page, so only these layers may reach files, processes and the terminal.
SYSTEM_LAYERS = ("host", "cli")
SYSTEM_HEADERS = ("filesystem", "fstream", "iostream", "cstdio", "stdio.h", "fcntl.h", "unistd.h", "spawn.h", "sys/")
# It joins and compares the text of paths, and looks at no disk.
PATH_SOURCE = Path("transpiler/support/paths.cpp")


@dataclass(frozen=True)
class Layer:
    folder: str
    uses: list[str]


def read_layers(cmake: str) -> dict[str, Layer]:
    calls = (arguments.split() for arguments in re.findall(r"^webkiln_layer\(([^)]*)\)", cmake, re.MULTILINE))
    return {f"webkiln_{name}": Layer(folder, uses) for name, folder, *uses in calls}


def visible_folders(layer: Layer, layers: dict[str, Layer]) -> set[str]:
    return {f"{layer.folder}/"}.union(*(visible_folders(layers[name], layers) for name in layer.uses if name in layers))


def violations(layer: Layer, layers: dict[str, Layer]) -> Iterator[str]:
    visible = (*visible_folders(layer, layers), *LIBRARY_SIZES)
    hidden = tuple(prefix for prefix, library in PRIVATE_LIBRARIES.items() if library not in layer.uses)
    if layer.folder not in SYSTEM_LAYERS:
        hidden += SYSTEM_HEADERS
    for file in sorted(path for path in Path(layer.folder).rglob("*") if path.suffix in (".h", ".cpp")):
        for number, line in enumerate(file.read_text().splitlines(), 1):
            include = re.match(r'#include (["<])([^">]+)', line)
            if include is None:
                continue
            bracket, header = include.groups()
            allowed = header.startswith(visible) if bracket == '"' else not header.startswith(hidden)
            if not allowed and (file, header) != (PATH_SOURCE, "filesystem"):
                yield f"{file}:{number}: {layer.folder} may not include {header}"


def main() -> int:
    layers = read_layers(Path("CMakeLists.txt").read_text())
    found = [violation for layer in layers.values() for violation in violations(layer, layers)]
    if not layers:
        found.append("CMakeLists.txt declares no layers")
    for violation in found:
        print(violation, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
