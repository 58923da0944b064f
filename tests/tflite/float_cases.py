"""Each operator on floats and plain integers."""

import struct

import numpy as np
from models import BOOL, FLOAT, INT, LONG, Graph, Kind, case, draw, ints, options, record_all, schema

SAME, VALID = 0, 1
RELU, RELU_OF_ONE, RELU6, TANH = 1, 2, 3, 4


@case()
def functions_of_one_input(g):
    x, positive = g.input("n", 9, low=-7, high=7), g.input(2, 5, low=0.1)
    for name in [
        "ABS",
        "CEIL",
        "COS",
        "ELU",
        "FLOOR",
        "HARD_SWISH",
        "LOGISTIC",
        "LOG_SOFTMAX",
        "NEG",
        "RELU",
        "RELU6",
        "RELU_0_TO_1",
    ]:
        g.add(name, x)
    for name in ["RELU_N1_TO_1", "ROUND", "SIGN", "SIN", "SQUARE", "TANH", "ZEROS_LIKE"]:
        g.add(name, x)
    for name in ["EXP", "LOG", "RSQRT", "SQRT"]:
        g.add(name, positive)
    g.add("LEAKY_RELU", x, using=options("LeakyRelu", alpha=0.3))
    g.add("GELU", x, using=options("Gelu"))
    g.add("GELU", x, using=options("Gelu", approximate=True))
    g.add("SOFTMAX", x, using=options("Softmax", beta=0.5))
    g.add("L2_NORMALIZATION", x, using=options("L2Norm"))
    g.add("CAST", x, gives=INT)
    g.add("BITCAST", positive, gives=INT)
    g.add("BUCKETIZE", x, gives=INT, using=options("Bucketize", boundaries=[-2.0, 0.0, 3.5]))
    g.add("FAKE_QUANT", x, using=options("FakeQuant", min=-2.1, max=5.0, numBits=4))


@case()
def functions_of_two_inputs(g):
    x, y, twin = g.input("n", 3, 4, low=-3, high=3), g.input(3, 1, low=0.5, high=2), g.input(3, 1)
    for name, activation in ("Add", RELU), ("Sub", RELU_OF_ONE), ("Mul", RELU6), ("Div", 0):
        g.add(name.upper(), x, y, using=options(name, fusedActivationFunction=activation))
    for name in ["FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "PRELU", "SQUARED_DIFFERENCE"]:
        g.add(name, x, y)
    g.add("POW", y, x)
    g.add("ATAN2", twin, g.input(3, 1))
    g.add("ADD_N", y, twin, y)
    i, j = g.input(2, 6, kind=INT, low=-9, high=9), g.input(6, kind=INT, low=1, high=4)
    g.add("DIV", i, j, using=options("Div"))
    for name in ["FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR", "RIGHT_SHIFT"]:
        g.add(name, i, j)
    tests = [
        g.add(name, i, j, gives=BOOL)
        for name in ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
    ]
    g.add("LOGICAL_AND", tests[1], tests[3])
    g.add("LOGICAL_OR", tests[0], tests[4])
    g.add("LOGICAL_NOT", tests[2])
    g.add("REDUCE_ANY", tests[0], ints(1), using=options("Reducer"))
    g.add("REDUCE_ALL", tests[1], ints(0), using=options("Reducer"))
    g.add("SELECT_V2", tests[2], i, j, gives=INT)
    g.add("SELECT", g.input(2, kind=BOOL), i, i, gives=INT)
    g.add("WHERE", tests[2], gives=LONG)


@case()
def reductions(g):
    x = g.input("n", "h", 4, 5)
    for name in ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"]:
        g.add(name, x, ints(1, 2), using=options("Reducer", keepDims=True))
        g.add(name, x, np.int32(-1), using=options("Reducer"))
    g.add("ARG_MAX", x, ints(3), gives=LONG, using=options("ArgMax", outputType=schema.TensorType.INT64))
    g.add("ARG_MIN", x, np.int32(1), gives=INT, using=options("ArgMin", outputType=schema.TensorType.INT32))
    g.add("CUMSUM", x, np.int32(2), using=options("Cumsum", exclusive=True, reverse=True))
    g.add("TOPK_V2", x, np.int32(2), gives=[FLOAT, INT])
    rows = g.input(5, 3)
    g.add("SEGMENT_SUM", rows, ints(0, 0, 1, 2, 2))
    for name in ["SUM", "PROD", "MAX", "MIN"]:
        g.add(f"UNSORTED_SEGMENT_{name}", rows, ints(2, 0, -1, 2, 0), np.int32(4))


@case()
def movement(g):
    x, block = g.input("n", "h", 4, 6), g.input(2, 4, 6, 8)
    shape = g.add("SHAPE", x, gives=INT, using=options("Shape", outType=schema.TensorType.INT32))
    g.add("RANK", x, gives=INT)
    g.add("FILL", shape, np.float32(2.5), gives=FLOAT)
    g.add("BROADCAST_ARGS", shape, ints(4, 1))
    g.add("BROADCAST_TO", g.input(4, 1), shape, version=2)
    g.add("RANGE", np.int32(1), np.int32(9), np.int32(3))
    g.add("RESHAPE", x, ints(-1, 12))
    g.add("RESHAPE", x, using=options("Reshape", newShape=[3, -1]))
    g.add("SQUEEZE", g.add("EXPAND_DIMS", x, np.int32(-2)), using=options("Squeeze", squeezeDims=[3]))
    g.add("TRANSPOSE", x, ints(0, 3, 1, 2))
    g.add("CONCATENATION", x, x, using=options("Concatenation", axis=-2))
    g.add("PACK", x, x, using=options("Pack", valuesCount=2, axis=1))
    g.add("UNPACK", block, gives=[FLOAT] * 2, using=options("Unpack", num=2))
    g.add("SPLIT", np.int32(3), x, gives=[FLOAT] * 3, using=options("Split", numSplits=3))
    g.add("SPLIT_V", x, ints(1, -1), np.int32(2), gives=[FLOAT] * 2, using=options("SplitV", numSplits=2))
    g.add("SLICE", x, ints(0, 1, 1, 2), ints(-1, 2, -1, 3))
    masks = options("StridedSlice", beginMask=1, endMask=3, shrinkAxisMask=4)
    g.add("STRIDED_SLICE", x, ints(0, 1, 2, 5), ints(0, 0, 3, 0), ints(1, 2, 1, -2), using=masks)
    g.add("TILE", x, ints(1, 2, 1, 2))
    g.add("REVERSE_V2", x, ints(2))
    margins = ints(0, 0, 1, 2, 2, 0, 0, 1).reshape(4, 2)
    g.add("PAD", x, margins)
    g.add("PADV2", x, margins, np.float32(3))
    for mode in 0, 1:
        g.add("MIRROR_PAD", x, margins, using=options("MirrorPad", mode=mode))
    g.add("SPACE_TO_DEPTH", block, using=options("SpaceToDepth", blockSize=2))
    g.add("DEPTH_TO_SPACE", block, using=options("DepthToSpace", blockSize=2))
    spread = g.add("SPACE_TO_BATCH_ND", block, ints(2, 2), ints(1, 1, 0, 2).reshape(2, 2))
    g.add("BATCH_TO_SPACE_ND", spread, ints(2, 2), ints(0, 1, 2, 0).reshape(2, 2))


@case()
def indexing(g):
    x, ids = g.input(3, 5, 4), g.input("w", kind=INT, low=0, high=2)
    g.add("GATHER", x, ids, using=options("Gather", axis=-1))
    g.add("GATHER", x, g.input(3, 2, kind=LONG, low=0, high=4), using=options("Gather", axis=1, batchDims=1))
    g.add("GATHER_ND", x, g.input(4, 2, kind=INT, low=0, high=2))
    g.add("EMBEDDING_LOOKUP", ids, draw(3, 7), gives=FLOAT)
    g.add("ONE_HOT", ids, np.int32(3), np.float32(2), np.float32(-1), gives=FLOAT, using=options("OneHot", axis=0))
    g.add("SCATTER_ND", ints(3, 0, 3).reshape(3, 1), x, ints(4, 5, 4), gives=FLOAT)
    positions = ints(0, 1, 2, 2).reshape(2, 2)
    g.add("SPARSE_TO_DENSE", positions, ints(3, 3), g.input(2), np.float32(7), gives=FLOAT)
    g.add("DYNAMIC_UPDATE_SLICE", x, g.input(1, 2, 4), g.input(3, kind=INT, low=-1, high=6))
    lengths = g.input(3, kind=INT, low=0, high=5)
    g.add("REVERSE_SEQUENCE", x, lengths, using=options("ReverseSequence", seqDim=1))
    g.add("MATRIX_DIAG", x)
    g.add("MATRIX_SET_DIAG", x, g.input(3, 4))


@case()
def convolutions(g):
    x = g.input("n", "h", "w", 4)
    for padding, stride, dilation in (SAME, 2, 1), (SAME, 1, 2), (VALID, 1, 1):
        slides = {"padding": padding, "strideH": stride, "strideW": 1, "dilationWFactor": dilation}
        g.add("CONV_2D", x, draw(6, 3, 2, 4), draw(6), using=options("Conv2D", fusedActivationFunction=RELU6, **slides))
        depthwise = options("DepthwiseConv2D", depthMultiplier=2, fusedActivationFunction=RELU, **slides)
        g.add("DEPTHWISE_CONV_2D", x, draw(1, 3, 2, 8), draw(8), using=depthwise)
    g.add("CONV_2D", x, draw(6, 1, 3, 2), draw(6), using=options("Conv2D", strideH=1, strideW=2), version=6)
    small = g.input(2, 3, 4, 5)
    for padding, shape in (SAME, ints(2, 6, 7, 3)), (VALID, ints(2, 7, 9, 3)):
        using = options("TransposeConv", padding=padding, strideH=2, strideW=2, fusedActivationFunction=RELU)
        g.add("TRANSPOSE_CONV", shape, draw(3, 3, 3, 5), small, draw(3), gives=FLOAT, using=using, version=4)
    volume = g.input(1, 3, 4, 5, 2)
    using = options("Conv3D", strideD=2, strideH=1, strideW=2)
    g.add("CONV_3D", volume, draw(2, 3, 2, 2, 4), draw(4), using=using)
    g.add("CONV_3D_TRANSPOSE", ints(1, 6, 4, 10, 3), draw(2, 3, 2, 3, 2), volume, draw(3), gives=FLOAT, using=using)


@case()
def transposed_convolution_of_mediapipe(g):
    for padding, size, shape in (1, 2, (1, 8, 12, 2)), (1, 4, (1, 8, 12, 2)), (2, 3, (1, 9, 13, 2)):
        operands = g.input(1, 4, 6, 5), draw(2, size, size, 5), draw(2)
        g.add("Convolution2DTransposeBias", *operands, shape=shape, custom=struct.pack("<3i", padding, 2, 2))


@case()
def images(g):
    x = g.input("n", "h", "w", 3)
    for name in "AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D":
        for padding in SAME, VALID:
            g.add(
                name, x, using=options("Pool2D", padding=padding, strideH=2, strideW=1, filterHeight=3, filterWidth=2)
            )
    for name, table in ("RESIZE_BILINEAR", "ResizeBilinear"), ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"):
        for flags in {}, {"alignCorners": True}, {"halfPixelCenters": True}:
            g.add(name, x, ints(11, 4), using=options(table, **flags), version=3)
    norm = options("LocalResponseNormalization", radius=1, bias=2, alpha=0.5, beta=0.75)
    g.add("LOCAL_RESPONSE_NORMALIZATION", x, using=norm)


@case()
def matrix_products(g):
    x = g.input("n", 3, 8)
    g.add("FULLY_CONNECTED", x, draw(5, 12), draw(5), using=options("FullyConnected", fusedActivationFunction=RELU))
    g.add("FULLY_CONNECTED", x, draw(5, 8), None, using=options("FullyConnected", keepNumDims=True), version=6)
    g.add("BATCH_MATMUL", x, x, using=options("BatchMatMul", adjY=True))
    g.add("BATCH_MATMUL", x, draw(3, 4), using=options("BatchMatMul", adjX=True))


def compressed_rows(blocks):
    """The segments and indices of the blocks [rows, columns, ...] that are not all zero, and their elements."""
    present = blocks.reshape(*blocks.shape[:2], -1).any(2)
    return np.concatenate([[0], present.sum(1).cumsum()]), present.nonzero()[1], blocks[present]


def sparse_constant(g, dense, block):
    rows, columns = dense.shape
    segments, indices, stored = compressed_rows(dense.reshape(rows, columns // block, block))
    levels = [schema.DimensionMetadataT() for _ in range(3 if block > 1 else 2)]
    levels[0].denseSize, levels[-1].denseSize = rows, block
    levels[1].format = schema.DimensionType.SPARSE_CSR
    levels[1].arraySegmentsType, levels[1].arraySegments = 2, schema.Uint16VectorT(segments.astype(np.uint16))
    levels[1].arrayIndicesType, levels[1].arrayIndices = 3, schema.Uint8VectorT(indices.astype(np.uint8))
    sparsity = schema.SparsityParametersT(list(range(len(levels))), [1] if block > 1 else [], levels)
    return g.tensor("sparse", Kind(dense.dtype), dense.shape, stored, sparsity=sparsity)


@case()
def half_and_sparse_weights(g):
    x = g.input("n", 8)
    for dtype, block in (np.float32, 4), (np.float16, 1):
        kept = np.repeat(draw(6, 8 // block, dtype=bool), block, 1)
        weights = g.step("DENSIFY", sparse_constant(g, draw(6, 8, dtype=dtype) * kept, block), shape=(6, 8))
        if dtype is np.float16:
            weights = g.step("DEQUANTIZE", weights, gives=FLOAT, shape=(6, 8), version=3)
        g.add("FULLY_CONNECTED", x, weights, draw(6), using=options("FullyConnected"), shape=(1, 6))


@case()
def recurrent_layers(g):
    def state(width):
        return g.tensor("state", FLOAT, (2, width), isVariable=True)

    def lstm(has_input_gate=True, peepholes=False, projects=False, norms=False, **settings):
        def gates(*shape):
            return [draw(*shape) if has_input_gate else None] + [draw(*shape) for _ in range(3)]

        width = 3 if projects else 5
        operands = [g.input(*((6, 2, 4) if settings.get("timeMajor") else (2, 6, 4))), *gates(5, 4), *gates(5, width)]
        operands += [*(gates(5)[:3] if peepholes else [None] * 3), *gates(5)]
        operands += [draw(3, 5), draw(3)] if projects else [None, None]
        operands += [state(width), state(5), *(gates(5) if norms else [None] * 4)]
        using = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH, **settings)
        g.add("UNIDIRECTIONAL_SEQUENCE_LSTM", *operands, using=using)

    lstm(cellClip=0.5)
    lstm(timeMajor=True, has_input_gate=False, peepholes=True)
    lstm(peepholes=True, projects=True, norms=True, projClip=0.7)
    operands = g.input(2, 6, 4), draw(5, 4), draw(5, 5), draw(5), state(5)
    g.add("UNIDIRECTIONAL_SEQUENCE_RNN", *operands, using=options("SequenceRNN", fusedActivationFunction=RELU))


@case(atol=1e-4)
def spectra(g):
    frames = g.step("RFFT2D", g.input("n", 3, 1, 50), ints(1, 64), gives=Kind(np.complex64))
    g.add("COMPLEX_ABS", g.step("RESHAPE", frames, ints(-1, 3, 33)), gives=FLOAT)
    plane = g.step("RFFT2D", g.input(2, 3, 9), ints(4, 8), gives=Kind(np.complex64))
    g.add("REAL", plane, gives=FLOAT)
    g.add("IMAG", plane, gives=FLOAT)


@case()
def loops_and_branches(g):
    def with_variables():
        inner = Graph(g.model)
        return inner, [inner.input(kind=INT), inner.input(kind=INT), inner.input(2, 4), inner.input(4, 4)]

    condition, (count, limit, _, _) = with_variables()
    condition.add("LESS", count, limit, gives=BOOL)
    body, (count, limit, x, weights) = with_variables()
    product = body.step("FULLY_CONNECTED", x, weights, None, using=options("FullyConnected"), shape=(2, 4))
    counted = body.step("ADD", count, np.int32(1), using=options("Add"))
    body.gives(counted, limit, body.step("TANH", product, shape=(2, 4)), weights)
    using = options("While", condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    x = g.input(2, 4)
    operands = np.int32(0), g.input(kind=INT, low=2, high=9), x, draw(4, 4)
    g.gives(g.step("WHILE", *operands, gives=[INT, INT, FLOAT, FLOAT], using=using)[2])

    branches = [Graph(g.model), Graph(g.model)]
    for branch, name in zip(branches, ["NEG", "EXP"], strict=True):
        branch.add(name, branch.input(2, 4), shape=(2, 4))
    using = options("If", thenSubgraphIndex=branches[0].index, elseSubgraphIndex=branches[1].index)
    for truth in True, False:
        g.add("IF", g.input(1, kind=BOOL, values=np.array([truth])), x, gives=FLOAT, using=using)

    whole = Graph(g.model)
    whole.add("SIN", whole.input(2, 4), shape=(2, 4))
    composite = options(
        "StableHLOComposite", name="wave", decompositionSubgraphIndex=whole.index, compositeAttributes=[]
    )
    g.add("STABLEHLO_COMPOSITE", x, using=composite, shape=(2, 4))


@case()
def detections(g):
    anchors = np.concatenate([draw(60, 2, low=0.2, high=0.8), draw(60, 2, low=0.2, high=0.4)], 1)
    settings = {
        "nms_iou_threshold": 0.3,
        "num_classes": 3,
        "y_scale": 10.0,
        "x_scale": 8.0,
        "h_scale": 5.0,
        "w_scale": 4.0,
    }
    offsets, scores = g.input(1, 60, 4), g.input(1, 60, 4, low=0)
    # LiteRT's fast way leaves unused rows unwritten, so only the regular one is given too few boxes.
    for regular, most, classes, least in (False, 6, 1, 0.2), (False, 4, 2, 0.2), (True, 8, 1, 0.5), (True, 20, 1, 0.95):
        limits = {"max_detections": most, "max_classes_per_detection": classes, "nms_score_threshold": least}
        custom = {**settings, **limits, "use_regular_nms": regular, "detections_per_class": 4}
        g.add("TFLite_Detection_PostProcess", offsets, scores, anchors, gives=[FLOAT] * 4, custom=custom)
    corners = np.concatenate([anchors[:, :2], anchors[:, :2] + anchors[:, 2:]], 1)
    operands = corners, g.input(60, low=0), np.int32(12), np.float32(0.2), np.float32(0.8)
    g.add("NON_MAX_SUPPRESSION_V4", *operands, gives=[INT, INT])
    g.add("NON_MAX_SUPPRESSION_V5", *operands, np.float32(0), gives=[INT, FLOAT, INT])


record_all()
