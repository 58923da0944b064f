"""What cli/record.cpp asks for, and how to refuse it with the program's exit codes."""

import sys
from dataclasses import dataclass
from typing import NoReturn, TypedDict

USAGE, MODEL, TOOL = 2, 3, 4


def fail(code: int, message: str) -> NoReturn:
    print(message)
    sys.exit(code)


class Given(TypedDict):
    """An --input as it was typed, with a .npy file of its numbers or else the reason why there is none."""

    word: str
    numbers: str
    problem: str


@dataclass(frozen=True)
class Request:
    model: str
    is_tflite: bool
    signature: str
    folder: str
    reply: str
    sets: int | None
    given: dict[str, Given]
    shapes: dict[str, list[int]]
    dims: dict[str, int]
    states: list[str]
