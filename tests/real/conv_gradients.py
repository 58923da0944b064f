"""Prints, as JSON, seeded convolutions and the gradients that PyTorch's autograd gives for them."""

import json
import random
from typing import Any

import torch

CONVOLUTIONS = {1: torch.nn.functional.conv1d, 2: torch.nn.functional.conv2d, 3: torch.nn.functional.conv3d}
# The groups, and the input and output channels of each.
GROUPINGS = {
    "dense": (1, 8, 12),
    "ragged": (1, 3, 5),
    "grouped": (3, 2, 4),
    "depthwise": (4, 1, 1),
    "multiplied": (3, 1, 2),
}


def case(rank: int, grouping: str) -> dict[str, Any]:
    groups, inputs, outputs = GROUPINGS[grouping]

    def draw(low: int, high: int) -> list[int]:
        return [random.randint(low, high) for _ in range(rank)]

    sizes, strides, dilations, before, after = draw(1, 3), draw(1, 3), draw(1, 2), draw(0, 2), draw(0, 2)
    extents = [(size - 1) * gap + more for size, gap, more in zip(sizes, dilations, draw(2, 18 // rank), strict=True)]
    x = torch.randn(random.randint(1, 3), groups * inputs, *extents, requires_grad=True)
    w = torch.randn(groups * outputs, inputs, *sizes, requires_grad=True)
    b = torch.zeros(groups * outputs, requires_grad=True)
    # PyTorch's convolutions pad both ends alike, and its `pad` starts from the last axis.
    padded = torch.nn.functional.pad(x, [pad for axis in reversed(range(rank)) for pad in (before[axis], after[axis])])
    y = CONVOLUTIONS[rank](padded, w, b, stride=strides, dilation=dilations, groups=groups)
    dy = torch.randn_like(y)
    dx, dw, db = torch.autograd.grad(y, (x, w, b), dy)

    def listed(**tensors: torch.Tensor) -> dict[str, Any]:
        return {name: {"shape": value.shape, "data": value.flatten().tolist()} for name, value in tensors.items()}

    return {
        "name": f"{rank}-D, {grouping}",
        "attributes": {"group": groups, "strides": strides, "dilations": dilations, "pads": before + after},
        "inputs": listed(dy=dy, x=x, w=w),
        "outputs": listed(dx=dx, dw=dw, db=db),
    }


if __name__ == "__main__":
    random.seed(0)
    torch.manual_seed(0)
    print(json.dumps([case(rank, grouping) for rank in CONVOLUTIONS for grouping in GROUPINGS]))
