"""What cli/record.cpp asks for, and how to refuse it with the program's exit codes."""

import sys
from dataclasses import dataclass
from typing import NoReturn

USAGE, MODEL, TOOL = 2, 3, 4


def fail(code: int, message: str) -> NoReturn:
    print(message)
    sys.exit(code)


@dataclass(frozen=True)
class Request:
    model: str
    folder: str
    reply: str
    sets: int | None
    files: dict[str, str]
    shapes: dict[str, list[int]]
    dims: dict[str, int]
    states: list[str]
