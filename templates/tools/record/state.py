"""Runs a model as a bundle with --state does: from a fresh state, which each run hands to the next."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from inputs import Extent, make_inputs, named_extents, sized
from onnxruntime import InferenceSession, NodeArg
from reference import Tensors, dtype_of, run
from request import USAGE, Request, fail

# What exporters add to a name to tell the two ends of a state apart, as in h0 and hn, or cache_in and cache_out.
AFFIXES = re.compile(r"^(in|out|old|new|prev|next|initial|final)[_.]|[_.](in|out|old|new|prev|next)(?![a-z])|_?[nN]$")


@dataclass(frozen=True)
class Step:
    inputs: Tensors
    outputs: Tensors


def cache_pairs(inputs: list[NodeArg], outputs: list[NodeArg]) -> dict[str, str]:
    """The pairs of `--state auto`."""
    names = {port.name for port in outputs}
    return {
        port.name: port.name.replace(past, "present")
        for port in inputs
        for past in ("past", "past_key_values")
        if past in port.name and port.name.replace(past, "present") in names
    }


def named_pairs(inputs: list[NodeArg], outputs: list[NodeArg], words: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words:
        before, _, after = word.partition("=")
        named = any(port.name == before for port in inputs) and any(port.name == after for port in outputs)
        found = cache_pairs(inputs, outputs) if word == "auto" else {before: after} if named else {}
        if not found:
            fail(USAGE, f"--state {word} names no input and output of the model\n  write it as auto or INPUT=OUTPUT")
        pairs |= found
    return pairs


def guessed_pairs(inputs: list[NodeArg], outputs: list[NodeArg]) -> dict[str, str]:
    def stems(port: NodeArg) -> set[str]:
        return {port.name, AFFIXES.sub("", port.name), re.sub(r"_?0$", "", port.name)}

    alike = {
        before.name: after.name
        for before, after in itertools.product(inputs, outputs)
        if before.type == after.type and stems(before) & {AFFIXES.sub("", after.name)}
    }
    pairs = alike | cache_pairs(inputs, outputs)
    return pairs if len(pairs) < len(inputs) else {}


class Stepper:
    """`pairs` gives the output that feeds each input of the state.

    Carrying a pair that only looks like state does no harm: every set holds all the model's inputs, so it also suits a
    bundle without state.
    """

    def __init__(self, session: InferenceSession, request: Request) -> None:
        self.session, self.request = session, request
        inputs, outputs = session.get_inputs(), session.get_outputs()
        self.pairs = named_pairs(inputs, outputs, request.states) if request.states else guessed_pairs(inputs, outputs)
        for name in sorted(self.pairs.keys() & request.given.keys()):
            if request.states:
                fail(USAGE, f'"{name}" is state, which starts fresh, so --input cannot give it')
            self.pairs = {}

    def ports(self, of_state: bool) -> list[NodeArg]:
        return [port for port in self.session.get_inputs() if (port.name in self.pairs) == of_state]

    def step(self, seed: str, earlier: Step | None) -> Step:
        """Follows `earlier` where the state that it left fits these inputs, and otherwise starts afresh."""
        if self.pairs:
            step = (earlier and self.follow(earlier, seed)) or self.start(seed)
            if step:
                return step
            self.pairs = {}
        inputs = make_inputs(self.session.get_inputs(), self.request, seed)
        return Step(inputs, run(self.session, inputs, self.request.model))

    def run_with(self, state: Tensors, seed: str) -> Step:
        inputs = make_inputs(self.ports(of_state=False), self.request, seed, self.cached_length(state)) | state
        return Step(inputs, run(self.session, inputs, self.request.model))

    def cached_length(self, state: Tensors) -> int:
        shared = {label for port in self.ports(of_state=False) for label in port.shape if isinstance(label, str)}
        for port in self.ports(of_state=True):
            own = [axis for axis, label in enumerate(port.shape) if not isinstance(label, int) and label not in shared]
            if own:
                return int(state[port.name].shape[own[-1]])
        return 0

    def extents(self, seed: str, with_sizes: bool) -> dict[str, list[Extent]]:
        """The state's shapes, as far as the other inputs fix them, and --shape and --dim if `with_sizes`."""
        others = self.ports(of_state=False)
        known = named_extents(others, make_inputs(others, self.request, seed, cached=0))
        return {
            port.name: [
                known.get(extent, extent) for extent in (sized(port, self.request) if with_sizes else port.shape)
            ]
            for port in self.ports(of_state=True)
        }

    def follow(self, earlier: Step, seed: str) -> Step | None:
        state = {}
        for name, extents in self.extents(seed, with_sizes=not self.request.states).items():
            left = earlier.outputs.get(self.pairs[name])
            # An empty output is a placeholder for state that stays as it was.
            values = left if left is None or left.size else earlier.inputs.get(name)
            if values is None or values.ndim != len(extents):
                return None
            if any(isinstance(want, int) and want != has for want, has in zip(extents, values.shape, strict=True)):
                return None
            state[name] = values
        try:
            return self.run_with(state, seed)
        except Exception:  # ONNX Runtime's errors share no narrower base.
            return None

    def fresh_states(self, seed: str) -> Iterator[Tensors]:
        """Zeros. An open extent is 0 if the state grows along it, and else it is the batch of the other inputs."""
        others = make_inputs(self.ports(of_state=False), self.request, seed, cached=0)
        batch = next((values.shape[0] for values in others.values() if values.ndim), 1)
        for with_sizes in [True, False] if self.request.states else [True]:
            shapes = self.extents(seed, with_sizes)
            axes = {axis for shape in shapes.values() for axis, it in enumerate(shape) if not isinstance(it, int)}
            for choice in itertools.product([0, batch], repeat=len(axes)):
                chosen = dict(zip(sorted(axes), choice, strict=True))
                yield {
                    port.name: np.zeros(
                        [it if isinstance(it, int) else chosen[axis] for axis, it in enumerate(shapes[port.name])],
                        dtype_of(port),
                    )
                    for port in self.ports(of_state=True)
                }

    def start(self, seed: str) -> Step | None:
        """None if the pairs were guessed, and do not behave as state."""
        reason = "its outputs are empty, or grow from a state that is not"
        for state in self.fresh_states(seed):
            try:
                step = self.run_with(state, seed)
            except Exception as error:  # ONNX Runtime's errors share no narrower base.
                reason = str(error)
                continue
            ends = [(values, step.outputs[self.pairs[name]]) for name, values in state.items()]
            fits = all(after.shape == before.shape or before.size == 0 for before, after in ends)
            # Zeros that give zeros would test nothing.
            if fits and any(after.size if self.request.states else after.any() for _, after in ends):
                return step
        if self.request.states:
            fail(USAGE, f"the model does not run from a fresh state: {reason}\n  give the state's shape with --shape")
        return None
