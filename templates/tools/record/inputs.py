"""A run's inputs: those that the user gave, and made-up ones for the rest."""

import numpy as np
import onnx
from categories import categories_of
from onnxruntime import NodeArg
from reference import Array, Tensors, dtype_of
from request import USAGE, Request, fail

# An open extent is a dimension's name, or None.
Extent = int | str | None

NOISE, CODES, ONES, CATEGORIES = "normal noise", "numbers from 1 to 99", "ones", "the model's categories"


def sized(port: NodeArg, request: Request) -> list[Extent]:
    """The port's shape, with what --shape and --dim say of it."""
    chosen = request.shapes.get(port.name, [-1] * len(port.shape))
    if len(chosen) != len(port.shape):
        fail(USAGE, f'input "{port.name}" is {port.shape}, which --shape {chosen} does not fit')
    return [
        request.dims.get(own, own) if extent < 0 else extent for own, extent in zip(port.shape, chosen, strict=True)
    ]


def named_extents(ports: list[NodeArg], tensors: Tensors) -> dict[Extent, int]:
    """The dimensions that these tensors fix."""
    return {
        label: extent
        for port in ports
        if port.name in tensors
        for label, extent in zip(port.shape, tensors[port.name].shape, strict=False)
        if isinstance(label, str)
    }


def strings_in(word: str) -> Array:
    """Those of a .npy or .pb file, or else the word itself."""
    if word.endswith(".pb"):
        return onnx.numpy_helper.to_array(onnx.load_tensor(word))
    values: Array = np.load(word) if word.endswith(".npy") else np.array(word)
    if values.dtype.kind not in "SU":
        fail(USAGE, f"{word} holds numbers, where strings are needed")
    return (np.char.decode(values, "utf-8") if values.dtype.kind == "S" else values).astype(object)


def given(port: NodeArg, request: Request) -> Array:
    source, is_text = request.given[port.name], filling(port) == CATEGORIES
    if source["problem"] and not is_text:
        fail(USAGE, source["problem"])
    values: Array = strings_in(source["word"]) if is_text else np.load(source["numbers"])
    if values.ndim == 0:
        values = values.reshape([1] * len(port.shape))
    with np.errstate(invalid="ignore", over="ignore"):
        held = values.astype(dtype_of(port))
    if held.dtype.kind != "f" and (held != values).any():
        fail(USAGE, f'input "{port.name}": {held.dtype} cannot hold {values[held != values][0]}')
    return held


def filling(port: NodeArg) -> str:
    """One is a valid mask, index, length and divisor. Token ids and pixels vary, as real ones do."""
    if dtype_of(port).kind == "f":
        return NOISE
    if dtype_of(port).kind == "O":
        return CATEGORIES
    return CODES if dtype_of(port) in (np.uint8, np.int8) or "input_ids" in port.name else ONES


def made_up(port: NodeArg, extents: list[Extent], random: np.random.Generator, path: str) -> Array:
    shape = [extent for extent in extents if isinstance(extent, int)]
    if shape != extents:
        fail(USAGE, f'input "{port.name}" is {port.shape}\n  set its open extents with --shape or --dim')
    if filling(port) == CATEGORIES:
        return np.asarray(random.choice(categories_of(path, port.name), shape)).astype(object)
    if filling(port) == NOISE:
        return np.asarray(random.standard_normal(shape), dtype_of(port))
    return np.asarray(random.integers(1, 100 if filling(port) == CODES else 2, shape), dtype_of(port))


def make_inputs(ports: list[NodeArg], request: Request, seed: str, cached: int | None = None) -> Tensors:
    """`cached` is the length of a decoder's cache, with which its mask and its choice of branch must agree."""
    random = np.random.default_rng(list(seed.encode()))
    inputs = {port.name: given(port, request) for port in ports if port.name in request.given}
    missing = [port for port in ports if port.name not in inputs]
    masks = [port for port in missing if cached is not None and port.name == "attention_mask" and port.shape]
    for port in [port for port in missing if port not in masks] + masks:
        known = named_extents(ports, inputs)
        extents = [known.get(extent, extent) for extent in sized(port, request)]
        tokens = [values.shape[1] for values in inputs.values() if values.ndim > 1]
        if cached is not None and port in masks and tokens and not isinstance(extents[-1], int):
            extents[-1] = cached + tokens[0]
        inputs[port.name] = made_up(port, extents, random, request.model)
        if cached is not None and port.name == "use_cache_branch":
            inputs[port.name].fill(cached > 0)
    return inputs
