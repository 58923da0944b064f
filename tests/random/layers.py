"""Steps that networks are commonly made of. Each takes a graph and a float value, and returns a float value."""

import numpy as np
from graph import need

RAGGED = (1, 2, 3, 4, 5, 7, 8, 9, 12, 16, 17, 24, 31, 32, 33, 40, 64)


def axis_of(g, x):
    need(x.rank > 0)
    return g.between(-x.rank, x.rank - 1)


def peer(g, x):
    """Another value of the same shape: one that the graph has computed, if there is one."""
    known = [g.values[name] for node in g.nodes for name in node.output]
    alike = [value for value in known if value.shapes == x.shapes and value.arrays[0].dtype == np.float32]
    return g.choice(*alike) if alike and g.chance(0.8) else g.input(x.shapes)


def broadcast_operand(g, x):
    kept = [g.chance() for _ in range(g.between(0, x.rank))]
    first = x.rank - len(kept)
    shapes = [tuple(n if keep else 1 for n, keep in zip(shape[first:], kept, strict=True)) for shape in x.shapes]
    return g.weights(shapes[0]) if len(set(shapes)) == 1 else g.input(shapes)


def activation(g, x):
    kind = g.choice("Relu", "Relu", "Sigmoid", "Tanh", "HardSwish", "LeakyRelu", "Gelu", "Erf", "Abs", "Neg", "other")
    if kind != "other":
        return g.add(kind, x)
    if g.chance():
        return g.add("Clip", x, g.constant(g.choice(0, -1)), g.constant(g.choice(0.5, 6)))
    return g.add("Mul", x, g.add("Sigmoid", x)) if g.chance() else g.add(g.choice("Exp", "Softplus", "Elu", "Sin"), x)


def arithmetic(g, x):
    operands = [x, peer(g, x) if g.chance() else broadcast_operand(g, x)]
    g.random.shuffle(operands)
    kind = g.choice("Add", "Add", "Mul", "Mul", "Sub", "Div", "Max", "Min")
    if kind == "Div":
        operands[1] = g.add("Add", g.add("Abs", operands[1]), g.constant(1))
    return g.add(kind, *operands)


def where(g, x):
    mask = g.add("Greater", broadcast_operand(g, x), g.constant(0))
    return g.add("Where", mask, x, peer(g, x) if g.chance() else g.constant(-2))


def finish(g, x):
    """What commonly follows a product, and is fused into it."""
    for step in g.random.choices([arithmetic, activation], k=g.between(0, 3)):
        x = step(g, x)
    return x


def window(g, x, dilated=True):
    need(3 <= x.rank <= 5 and min(min(shape[2:]) for shape in x.shapes) > 0)
    axes = x.rank - 2
    sizes = [g.choice(1, 1, 2, 3, 3, 3, 5)] * axes if g.chance(0.7) else [g.between(1, 4) for _ in range(axes)]
    strides = [g.choice(1, 1, 2)] * axes if g.chance(0.8) else [g.between(1, 3) for _ in range(axes)]
    dilations = [g.between(1, 2) if dilated and g.chance(0.2) else 1 for _ in range(axes)]
    pads = [size // 2 if g.chance(0.8) else g.between(0, size - 1) for size in sizes * 2]
    for axis in range(axes):
        need(min(x.extents(axis + 2)) + pads[axis] + pads[axis + axes] > (sizes[axis] - 1) * dilations[axis])
    return {"kernel_shape": sizes, "strides": strides, "dilations": dilations, "pads": pads}


def grouping(g, channels):
    groups = g.choice(1, 1, channels, g.choice(*(n for n in range(1, channels + 1) if channels % n == 0)))
    return groups, g.choice(*RAGGED) if groups == 1 else g.choice(1, 1, 1, 2, 3, 8)


def conv(g, x):
    attributes = window(g, x)
    if max(attributes["dilations"]) == 1 and g.chance(0.1):
        del attributes["pads"]
        attributes["auto_pad"] = g.choice("SAME_UPPER", "SAME_LOWER")
    groups, filters = grouping(g, x.fixed(1))
    shape = (groups * filters, x.fixed(1) // groups, *attributes["kernel_shape"])
    bias = g.weights(shape[:1]) if g.chance(0.7) else None
    y = g.add("Conv", x, g.weights(shape, np.prod(shape[1:])), bias, group=groups, **attributes)
    return finish(g, batch_norm(g, y) if g.chance(0.3) else y)


def conv_transpose(g, x):
    attributes = window(g, x)
    groups, filters = grouping(g, x.fixed(1))
    weights = g.weights((x.fixed(1), filters, *attributes["kernel_shape"]), x.fixed(1))
    extra = [g.between(0, stride - 1) for stride in attributes["strides"]]
    bias = g.weights((groups * filters,)) if g.chance() else None
    return finish(g, g.add("ConvTranspose", x, weights, bias, group=groups, output_padding=extra, **attributes))


def pool(g, x):
    attributes = window(g, x, dilated=False)
    if g.chance(0.2):
        return g.add(g.choice("GlobalAveragePool", "GlobalMaxPool"), x)
    if g.chance():
        return g.add("MaxPool", x, ceil_mode=g.between(0, 1), **attributes)
    return g.add("AveragePool", x, count_include_pad=g.between(0, 1), **attributes)


def squeeze_and_excite(g, x):
    need(x.rank == 4 and min(min(shape[2:]) for shape in x.shapes) > 0)
    channels = x.fixed(1)
    gate = g.add("Conv", g.add("GlobalAveragePool", x), g.weights((channels, channels, 1, 1), channels))
    return g.add("Mul", x, g.add("HardSigmoid", gate))


def batch_norm(g, x):
    need(x.rank >= 2)
    shape = (x.fixed(1),)
    variance = g.constant(np.abs(g.noise(shape)) + 0.5)
    return g.add("BatchNormalization", x, g.weights(shape), g.weights(shape), g.weights(shape), variance)


def norm(g, x):
    need(x.rank >= 2 and all(0 not in shape[1:] for shape in x.shapes))
    kind = g.choice("layer", "layer", "written", "rms", "instance", "group")
    if kind == "group":
        need(x.rank >= 3 and 0 not in x.extents(0))
        groups = g.choice(*(n for n in range(1, x.fixed(1) + 1) if x.fixed(1) % n == 0))
        rows = g.add("Reshape", x, g.integers([0, groups, -1]), exact=True)
        normal = g.add("InstanceNormalization", rows, g.weights((groups,)), g.weights((groups,)), epsilon=0.01)
        return g.add("Reshape", normal, g.add("Shape", x), exact=True)
    if kind == "instance":
        need(x.rank >= 3)
        return g.add("InstanceNormalization", x, g.weights((x.fixed(1),)), g.weights((x.fixed(1),)), epsilon=0.01)
    if kind == "layer":
        shape = [x.fixed(axis) for axis in range(g.choice(-1, -1, -1, -2), 0)]
        bias = g.weights(shape) if g.chance(0.8) else None
        return g.add("LayerNormalization", x, g.weights(shape), bias, axis=-len(shape), epsilon=0.01)
    axes = g.integers([g.choice(-1, -1, 1)])
    centred = x if kind == "rms" else g.add("Sub", x, g.add("ReduceMean", x, axes))
    variance = g.add("ReduceMean", g.add("Pow", centred, g.constant(2)), axes)
    return g.add("Div", centred, g.add("Sqrt", g.add("Add", variance, g.constant(0.01))))


def linear(g, x, width):
    need(x.rank > 0)
    y = g.add("MatMul", x, g.weights((x.fixed(-1), width), x.fixed(-1)))
    return g.add("Add", y, g.weights((width,))) if g.chance(0.7) else y


def dense(g, x):
    if x.rank == 2 and g.chance():
        flipped, width = g.between(0, 1), g.choice(*RAGGED)
        depth = x.fixed(1 - flipped)
        weights, bias = g.weights((width, depth), depth), g.weights(g.choice((width,), (1, width), (1,)))
        return finish(g, g.add("Gemm", x, weights, bias, transA=flipped, transB=1, alpha=g.choice(1.0, 0.5)))
    return finish(g, linear(g, x, g.choice(*RAGGED)))


def swap_last(g, x):
    return g.add("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2], exact=True)


def matmul(g, x):
    need(x.rank >= 2 and 0 not in x.extents(-1) + x.extents(-2))
    kind = g.choice("gram", "left", "batched")
    if kind == "gram":
        return g.add("Mul", g.add("MatMul", x, swap_last(g, peer(g, x))), g.constant(0.1))
    if kind == "left":
        return finish(g, g.add("MatMul", g.weights((g.choice(*RAGGED), x.fixed(-2)), x.fixed(-2)), x))
    batch = [x.fixed(axis) if g.chance() else 1 for axis in range(g.between(0, x.rank - 2), x.rank - 2)]
    return finish(g, g.add("MatMul", x, g.weights((*batch, x.fixed(-1), g.choice(*RAGGED)), x.fixed(-1))))


def attention(g, x):
    need(x.rank == 3 and 0 not in x.extents(1))
    heads, depth = g.between(1, 4), g.choice(3, 4, 8, 16, 20)
    lengths = x.extents(1) if g.chance(0.6) else g.choice([1] * 3, [13] * 3, [2, 37, 9])
    memory_shapes = [(batch, length, x.fixed(2)) for batch, length in zip(x.extents(0), lengths, strict=True)]
    memory = x if lengths == x.extents(1) else g.input(memory_shapes)

    def split_heads(source, order):
        split = g.add("Reshape", linear(g, source, heads * depth), g.integers([0, 0, heads, depth]))
        return g.add("Transpose", split, perm=order)

    scores = g.add("MatMul", split_heads(x, [0, 2, 1, 3]), split_heads(memory, [0, 2, 3, 1]))
    scores = g.add("Div", scores, g.constant(depth**0.5))
    if g.chance(0.6):
        scores = g.choice(arithmetic, where)(g, scores)
    mixed = g.add("MatMul", g.add("Softmax", scores), split_heads(memory, [0, 2, 1, 3]))
    if g.chance(0.2):
        return mixed
    return g.add("Reshape", g.add("Transpose", mixed, perm=[0, 2, 1, 3]), g.integers([0, 0, heads * depth]))


def softmax(g, x):
    return g.add(g.choice("Softmax", "Softmax", "LogSoftmax"), x, axis=axis_of(g, x))


def reduction(g, x):
    axes = sorted({axis_of(g, x) % x.rank for _ in range(g.between(1, 2))})
    need(all(0 not in shape for shape in x.shapes))
    kind = g.choice("ReduceSum", "ReduceMean", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2")
    if g.chance():
        return g.add("Sub", x, g.add(kind, x, g.integers(axes)))
    return g.add(kind, x, g.integers(axes), keepdims=g.between(0, 1))


def quantized(g, x):
    need(x.rank > 0)
    depth, width = x.fixed(-1), g.choice(*RAGGED)
    stored = g.constant(g.numbers.integers(-127, 128, (depth, width)), np.int8)
    scales = g.constant(g.numbers.uniform(0.5, 1, width) / (64 * depth**0.5))
    zeros = g.constant(g.numbers.integers(-9, 9, width), np.int8) if g.chance() else None
    return finish(g, g.add("MatMul", x, g.add("DequantizeLinear", stored, scales, zeros, axis=1)))


WEIGHTS = {
    activation: 3,
    arithmetic: 4,
    where: 1,
    conv: 10,
    conv_transpose: 2,
    pool: 4,
    squeeze_and_excite: 1,
    batch_norm: 1,
    norm: 4,
    dense: 5,
    matmul: 3,
    attention: 5,
    softmax: 2,
    reduction: 2,
    quantized: 1,
}
