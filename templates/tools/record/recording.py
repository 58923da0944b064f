"""Adds sets of data to the folder, and says what is in them."""

import itertools
import json
from pathlib import Path

import onnx
from inputs import CATEGORIES, ONES, filling
from onnxruntime import InferenceSession, NodeArg
from reference import VERSION, Array, Tensors, open_session
from request import USAGE, Request, fail
from state import Step, Stepper

# The first starts from a fresh state, and the third from a state that was itself updated.
SETS_WITH_STATE = 3


def save(folder: Path, side: str, tensors: Tensors) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for index, (name, values) in enumerate(tensors.items()):
        onnx.save_tensor(onnx.numpy_helper.from_array(values, name), folder / f"{side}_{index}.pb")


def load(folder: Path, side: str) -> Tensors:
    tensors = (onnx.load_tensor(path) for path in folder.glob(f"{side}_*.pb"))
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}


def require_known_names(ports: list[NodeArg], request: Request) -> None:
    names = [port.name for port in ports]
    labels = [extent for port in ports for extent in port.shape if isinstance(extent, str)]
    for given, known, kind in ([*request.given, *request.shapes], names, "input"), (request.dims, labels, "dimension"):
        for name in sorted(set(given) - set(known)):
            fail(USAGE, f'the model has no {kind} "{name}"\n  it has: {", ".join(known) or "none"}')


def describe(port: NodeArg, values: Array) -> dict[str, object]:
    about = {"name": port.name, "shape": values.shape}
    if filling(port) == CATEGORIES:
        return {**about, "dtype": "string", "strings": sorted(set(values.flat)) or [""], "values": CATEGORIES}
    return {**about, "dtype": values.dtype.name, "values": filling(port) if values.any() else "zeros"}


def open_reference(request: Request) -> tuple[InferenceSession, dict[str, str]]:
    """The session, and the version of what runs it."""
    if not request.is_tflite:
        return open_session(Path(request.model)), {"onnxRuntime": VERSION}
    # Only those who record TFLite models need the package.
    import litert

    return litert.Session(request), {"liteRt": litert.VERSION}


def record(request: Request) -> None:
    session, version = open_reference(request)
    ports = session.get_inputs()
    require_known_names(ports, request)
    stepper = Stepper(session, request)

    # New sets follow those that are there, so that each call can add one of the user's samples.
    sets: list[str] = []
    for index in itertools.count():
        target, previous = (Path(request.folder, f"test_data_set_{at}") for at in (index, index - 1))
        if target.exists():
            continue
        earlier = Step(load(previous, "input"), load(previous, "output")) if stepper.pairs else None
        step = stepper.step(target.name, earlier)
        save(target, "output", step.outputs)
        save(target, "input", {port.name: step.inputs[port.name] for port in ports})
        sets.append(target.name)
        invented = [port for port in stepper.ports(of_state=False) if port.name not in request.given]
        varies = any(filling(port) != ONES for port in invented)
        if len(sets) >= (request.sets or (SETS_WITH_STATE if stepper.pairs and varies else 1)):
            break

    reply = {
        "sets": sets,
        **version,
        "madeUp": [describe(port, step.inputs[port.name]) for port in invented],
        "state": [{"input": before, "output": after} for before, after in stepper.pairs.items()],
    }
    Path(request.reply).write_text(json.dumps(reply))
