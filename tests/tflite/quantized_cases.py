"""Operators on quantised tensors. A tolerance counts steps, and 0 asks for LiteRT's very codes."""

import numpy as np
from models import FLOAT, INT, Kind, case, draw, ints, options, record_all

RELU, RELU6 = 1, 3


def weights_and_bias(g, source, shape, axis):
    """int8 weights have a scale for each channel, and uint8 weights one scale and a zero point."""
    if source.dtype is np.uint8:
        kind = Kind(np.uint8, np.float32(0.004), 117)
    else:
        kind = Kind(np.int8, draw(shape[axis], low=0.002, high=0.006), axis=axis)
    weights = g.constant(draw(*shape, dtype=kind.dtype, low=-127 if kind.dtype is np.int8 else 0), kind)
    if source.scale is None:
        return weights, draw(shape[axis])
    bias = draw(shape[axis], dtype=np.int32, low=-9000, high=9000)
    return weights, g.constant(bias, Kind(np.int32, np.float32(source.scale) * kind.scale))


def network(g, dtype):
    """An inverted residual block and a head. An error of one step in any layer would grow in the next."""
    offset = 128 if dtype is np.uint8 else 0

    def kind(scale, zero):
        return Kind(dtype, scale, zero + offset)

    def convolution(x, shape, gives, activation=0, stride=1):
        using = options("Conv2D", strideH=stride, strideW=stride, fusedActivationFunction=activation)
        return g.add(
            "CONV_2D", x, *weights_and_bias(g, x.kind, shape, 0), gives=gives, using=using, shape=(2, 9, 9, shape[0])
        )

    six = kind(6 / 255, -128)
    x = convolution(g.input(2, 18, 18, 3, kind=kind(0.0078, -1)), (16, 3, 3, 3), kind(0.031, 5), stride=2)
    wide = convolution(x, (48, 1, 1, 16), six, RELU6)
    using = options("DepthwiseConv2D", strideH=1, strideW=1, depthMultiplier=1, fusedActivationFunction=RELU6)
    operands = weights_and_bias(g, six, (1, 3, 3, 48), 3)
    wide = g.add("DEPTHWISE_CONV_2D", wide, *operands, gives=six, using=using, shape=(2, 9, 9, 48))
    narrow = convolution(wide, (16, 1, 1, 48), kind(0.073, -9))
    x = g.add("ADD", x, narrow, gives=kind(0.081, -3), using=options("Add"), shape=(2, 9, 9, 16))
    g.add(
        "SUB", x, narrow, gives=kind(0.05, 7), using=options("Sub", fusedActivationFunction=RELU), shape=(2, 9, 9, 16)
    )
    g.add("MUL", x, narrow, gives=kind(0.3, -20), using=options("Mul"), shape=(2, 9, 9, 16))
    x = g.add("PAD", x, ints(0, 0, 1, 0, 0, 1, 0, 0).reshape(4, 2), shape=(2, 10, 10, 16))
    pool = options("Pool2D", strideH=2, strideW=2, filterHeight=2, filterWidth=2)
    g.add("MAX_POOL_2D", x, using=pool, shape=(2, 5, 5, 16))
    x = g.add("RESHAPE", g.add("AVERAGE_POOL_2D", x, using=pool, shape=(2, 5, 5, 16)), ints(2, 400), shape=(2, 400))
    operands = weights_and_bias(g, x.kind, (10, 400), 0)
    g.add("FULLY_CONNECTED", x, *operands, gives=kind(0.37, 11), using=options("FullyConnected"), shape=(2, 10))


@case(atol=0, rtol=0)
def int8_network(g):
    network(g, np.int8)


@case(atol=0, rtol=0)
def uint8_network(g):
    network(g, np.uint8)


@case(atol=0, rtol=0)
def hard_swish(g):
    every_code = np.arange(-128, 128, dtype=np.int8)
    for scale, zero in (0.004, 20), (0.03, -40), (0.11, 3), (0.9, 0):
        x = g.input(256, kind=Kind(np.int8, scale, zero), values=every_code)
        g.add("HARD_SWISH", x, gives=Kind(np.int8, scale * 0.57, -110))


@case(atol=1, rtol=0)
def other_operators(g):
    kind, other, unit = Kind(np.int8, 0.04, -7), Kind(np.int8, 0.03, 9), Kind(np.int8, 1 / 256, -128)
    x = g.add("QUANTIZE", g.input("n", 4, 6, 8, low=-6, high=6), gives=kind)
    y = g.input(1, 4, 6, 8, kind=kind)
    g.add("QUANTIZE", y, gives=Kind(np.uint8, 0.04, 121))
    g.add("LOGISTIC", y, gives=unit)
    g.add("TANH", y, gives=Kind(np.int8, 1 / 128, 0))
    g.add("SOFTMAX", y, gives=unit, using=options("Softmax", beta=1))
    for name in "RELU6", "ABS":
        g.add(name, y, gives=other)
    g.add("LEAKY_RELU", y, gives=other, using=options("LeakyRelu", alpha=0.1))
    g.add("PRELU", y, g.constant(draw(1, 1, 8, dtype=np.int8), Kind(np.int8, 0.005, 3)), gives=other)
    g.add("MEAN", y, ints(1, 2), gives=Kind(np.int8, 0.01, 2), using=options("Reducer"))
    g.add("CONCATENATION", x, x, using=options("Concatenation", axis=3))
    g.add("TRANSPOSE", y, ints(0, 3, 1, 2))
    g.add("RESIZE_BILINEAR", y, ints(8, 9), using=options("ResizeBilinear", halfPixelCenters=True))
    g.add("RESIZE_NEAREST_NEIGHBOR", y, ints(8, 9), using=options("ResizeNearestNeighbor"))
    g.add("BATCH_MATMUL", y, y, gives=Kind(np.int8, 0.6, 1), using=options("BatchMatMul", adjY=True))
    weights, bias = weights_and_bias(g, kind, (3, 3, 3, 8), 0)
    using = options("TransposeConv", strideH=2, strideW=2)
    g.add("TRANSPOSE_CONV", ints(1, 8, 12, 3), weights, y, bias, gives=Kind(np.int8, 0.1, 0), using=using, version=3)
    table = g.constant(draw(9, 5, dtype=np.int8), kind)
    g.add("GATHER", table, g.input("w", kind=INT, low=0, high=8), using=options("Gather"))
    unlike = [g.input(2, 3, kind=Kind(np.uint8, scale, 100)) for scale in (0.02, 0.05)]
    g.add("CONCATENATION", *unlike, gives=Kind(np.uint8, 0.06, 90), using=options("Concatenation", axis=1))


@case(atol=1, rtol=0)
def sixteen_bit_activations(g):
    x = g.input(1, 5, 5, 4, kind=Kind(np.int16, 1e-4))
    weights, _ = weights_and_bias(g, x.kind, (6, 3, 3, 4), 0)
    bias = g.constant(draw(6, dtype=np.int64, low=-99999, high=99999), Kind(np.int64, 1e-4 * weights.kind.scale))
    g.add("CONV_2D", x, weights, bias, gives=Kind(np.int16, 2e-3), using=options("Conv2D", strideH=1, strideW=1))
    g.add("ADD", x, x, gives=Kind(np.int16, 3e-4), using=options("Add"))


@case()
def dequantizing(g):
    g.add("DEQUANTIZE", g.input("n", 7, kind=Kind(np.uint8, 0.1, 77)), gives=FLOAT)
    table = g.constant(draw(9, 5, dtype=np.int8), Kind(np.int8, 0.02))
    g.add("EMBEDDING_LOOKUP", g.input("w", kind=INT, low=0, high=8), table, gives=FLOAT)


# LiteRT rounds the inputs to 8 bits, which GPUs and JavaScript do not. The outputs reach 4.
@case(atol=0.04, rtol=0)
def dynamic_range(g):
    using = options("FullyConnected", asymmetricQuantizeInputs=True)
    g.add(
        "FULLY_CONNECTED",
        g.input("h", 64),
        *weights_and_bias(g, FLOAT, (20, 64), 0),
        using=using,
        shape=(1, 20),
        version=12,
    )
    x = g.input("n", 6, 6, 8)
    using = options("Conv2D", strideH=1, strideW=1)
    g.add("CONV_2D", x, *weights_and_bias(g, FLOAT, (16, 3, 3, 8), 0), using=using, shape=(1, 6, 6, 16), version=5)
    using = options("DepthwiseConv2D", strideH=1, strideW=1, depthMultiplier=1)
    g.add(
        "DEPTHWISE_CONV_2D", x, *weights_and_bias(g, FLOAT, (1, 3, 3, 8), 3), using=using, shape=(1, 6, 6, 8), version=6
    )


record_all()
