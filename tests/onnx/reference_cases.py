"""Uses of operators that ONNX's own cases leave out. Writes a folder for each model into the folder given."""

import numpy as np
from reference import Input, case, draw, ints, record_all, tokens

I8, U8, I32, I64 = np.int8, np.uint8, np.int32, np.int64
END = np.iinfo(I64).max


def image(channels=4, **options):
    return Input("n", channels, "h", "w", **options)


def scale(*shape):
    return draw(*shape, low=0.01, high=0.05)


@case()
def convolutions(m):
    m.add("Conv", image(), draw(6, 2, 3, 2), draw(6), group=2, strides=[2, 1], dilations=[1, 2], pads=[1, 0, 2, 1])
    m.add("Conv", image(), draw(4, 1, 3, 3), group=4, strides=[2, 2], auto_pad="SAME_LOWER")
    m.add("Conv", Input("n", 4, "w"), draw(8, 1, 3), group=4, dilations=[2], pads=[2, 1])
    m.add("Conv", Input("n", 4, 5, "h", "w"), draw(6, 2, 3, 2, 2), group=2, strides=[2, 1, 2], pads=[1, 0, 0, 1, 1, 0])
    m.add("Conv", image(), Input(3, 4, 2, 2), Input(3))
    m.add("ms.FusedConv", image(), draw(4, 4, 1, 1), draw(4), activation="Clip", activation_params=[0.0, 0.5])


@case()
def transposed_convolutions(m):
    m.add("ConvTranspose", image(), draw(4, 3, 4, 4), draw(3), strides=[2, 2], pads=[1, 1, 1, 1])
    m.add("ConvTranspose", image(), draw(4, 3, 3, 2), group=2, strides=[2, 3], dilations=[2, 2], output_padding=[1, 0])
    m.add("ConvTranspose", image(), draw(4, 1, 3, 3), group=4, strides=[2, 2], auto_pad="SAME_UPPER")
    m.add("ConvTranspose", image(), draw(4, 2, 3, 3), strides=[2, 1], auto_pad="SAME_LOWER")
    m.add("ConvTranspose", Input("n", 2, "w"), draw(2, 3, 2), strides=[3], pads=[4, 2])
    m.add("ConvTranspose", Input(1, 2, 3, 3, 3), draw(2, 2, 3, 2, 3), strides=[2, 2, 1], pads=[1, 0, 1, 0, 0, 1])


@case()
def pools(m):
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 1, 1], "ceil_mode": 1}
    m.add("MaxPool", image(), outputs=2, **window)
    m.add("MaxPool", image(), outputs=2, storage_order=1, kernel_shape=[2, 2], dilations=[2, 1])
    m.add("AveragePool", image(), **window)
    m.add("AveragePool", image(), count_include_pad=1, **window)
    m.add("AveragePool", image(), kernel_shape=[3, 3], strides=[2, 2], auto_pad="SAME_UPPER")
    m.add("LpPool", image(), kernel_shape=[2, 2], p=3)
    m.add("GlobalAveragePool", image())


@case()
def slices_and_pads(m):
    for start, end, step in (1, END, 1), (-3, -1, 1), (0, 5, 2), (-1, -END, -2), (5, 1, -1), (8, 100, 1), (-20, 2, 1):
        m.add("Slice", Input(2, "w"), ints(start), ints(end), ints(-1), ints(step))
    for mode in "constant", "edge", "reflect":
        m.add("Pad", Input("h", "w"), ints(2, -1, 1, 3), mode=mode)
    m.add("Pad", Input("h", "w"), ints(2, 1, 1, 3), mode="wrap")
    m.add("Split", Input("h", 2), outputs=2, num_outputs=2)
    m.add("Concat", Input("p", 2), Input("s", 2), draw(1, 2), axis=0)
    m.add("Gather", Input("h", 2), ints(-1, 0, 2))
    m.add("Gather", Input("h", 2), ints(-1, -2, -3))
    m.add("Reshape", image(), ints(0, 2, -1))
    m.add("Tile", Input("h", 2), ints(2, 3))
    m.add("Add", Input("n", "s"), Input(2, 1))
    m.add("Mul", Input("s", 3), Input(5, 3))


@case()
def products(m):
    for equation, shapes in {
        "bhqd,bhkd->bhqk": [("n", 2, "s", 4), ("n", 2, "w", 4)],
        "...ij,jk,k->...i": [("n", 3, 4), (4, 5), (5,)],
        "ii,ij->j": [(3, 3), (3, "w")],
        "i,j": [("h",), ("w",)],
        "ba": [("h", 3)],
    }.items():
        m.add("Einsum", *[Input(*shape) for shape in shapes], equation=equation)
    m.add("MatMul", Input("n", 1, "s", 4), Input(3, 4, 2))
    m.add("MatMul", Input(4), Input("n", 4, 2))
    m.add("MatMul", Input("s", 3, dtype=I64, low=-(10**7), high=10**7), draw(3, 2, dtype=I64, low=-(10**7), high=10**7))
    m.add("ms.FusedMatMul", Input("n", 4, "s"), Input("n", 3, 4), transA=1, transB=1, alpha=0.5)
    m.add("ms.FusedGemm", Input("s", 4), draw(4, 3), draw(3), activation="LeakyRelu", activation_alpha=0.2)


@case()
def scalar_functions(m):
    tiny_to_huge = Input(8, fill=lambda _: [-1e20, -30, -1e-6, 0, 1e-6, 0.999, 30, 1e20])
    for operator in "Asinh", "Softplus", "Sigmoid", "Softsign", "Sign":
        m.add(operator, tiny_to_huge)
    for operator in "Asin", "Acos":
        m.add(operator, Input(5, fill=lambda _: [-1, -0.9999, 0, 0.9999, 1]))
    m.add("Pow", Input(9, dtype=I64, low=-9, high=9), Input(9, dtype=I64, low=0, high=12))
    m.add("Mod", Input(9, dtype=I32, low=-50, high=50), Input(9, dtype=I32, fill=lambda _: [3, -7, 5] * 3))
    m.add("Cast", Input(6, fill=lambda _: [2049, 2051, 65519, 65520, -1e9, 1.0007]), to=10)
    m.add("ms.FastGelu", tokens(), draw(8))
    m.add("ms.BiasGelu", tokens(), draw(8))
    m.add("ms.QuickGelu", tokens())


@case()
def norms(m):
    m.add("InstanceNormalization", image(), draw(4), draw(4))
    m.add("GroupNormalization", image(), draw(4), draw(4), num_groups=2)
    m.add("SimplifiedLayerNormalization", tokens(), draw(8))
    m.add("ms.SkipLayerNormalization", tokens(), tokens(), draw(8), draw(8), draw(8))
    m.add("ms.SkipSimplifiedLayerNormalization", tokens(), tokens(), draw(8), draw(8))
    words, bits = Input("n", "s", dtype=I32, low=0, high=9), Input("n", "s", dtype=I32, low=0, high=1)
    tables = draw(10, 8), draw(6, 8), draw(2, 8)
    m.add("ms.EmbedLayerNormalization", words, bits, *tables, draw(8), draw(8), bits, outputs=3)


@case()
def integer_products(m):
    # With all 8 bits, ONNX Runtime saturates its sums on x86 processors that lack VNNI.
    signed = draw(8, 3, dtype=I8, low=-64, high=63)
    for depth in 16, 2000, 5000:
        large = Input(2, depth, dtype=U8, low=200)
        m.add("MatMulInteger", large, draw(depth, 3, dtype=U8, low=200), U8(3), draw(3, dtype=U8, high=9))
    m.add("Cast", m.add("MatMulInteger", tokens(dtype=U8), signed), to=1)
    m.add("ConvInteger", image(40, dtype=U8), draw(3, 40, 3, 3, dtype=U8), U8(9), U8(4), pads=[1, 1, 1, 1])
    m.add("DynamicQuantizeLinear", tokens(), outputs=3)
    m.add("DynamicQuantizeLinear", Input(3, fill=lambda _: 0), outputs=3)
    m.add("ms.DynamicQuantizeMatMul", tokens(), signed, scale(3), draw(3, dtype=I8, low=-5, high=5), draw(3))
    m.add(
        "ms.MatMulIntegerToFloat", tokens(dtype=U8), draw(8, 3, dtype=U8), scale(), scale(3), U8(7), draw(3, dtype=U8)
    )
    weights = draw(8, 24, dtype=U8), draw(24), np.float32(0.004), np.float32(0.004)
    m.add("ms.QAttention", tokens(dtype=U8), *weights, None, U8(128), U8(128), num_heads=2)


@case()
def quantized_lstm(m):
    for direction, count, each in ("bidirectional", 2, ()), ("forward", 1, (12,)):
        weights = (draw(count, depth, 12, dtype=I8, low=-64, high=63) for depth in (5, 3))
        steps = [part for _ in "WR" for part in (scale(count, *each) / 3, np.zeros((count, *each), I8))]
        rest = draw(count, 24), None, Input(count, "n", 3), None, None, *steps
        m.add(
            "ms.DynamicQuantizeLSTM", Input("s", "n", 5), *weights, *rest, outputs=3, hidden_size=3, direction=direction
        )


@case()
def requantized(m):
    def codes():
        return image(2, dtype=U8), scale(), U8(120)

    result = np.float32(0.0731), U8(100)
    filters = draw(3, 2, 2, 2, dtype=U8), scale(3) / 9, np.full(3, 128, U8)
    m.add("QLinearConv", *codes(), *filters, *result, draw(3, dtype=I32, low=-999, high=999), pads=[1, 0, 0, 1])
    m.add("ms.QLinearAdd", *codes(), *codes(), *result)
    m.add("ms.QLinearMul", *codes(), *codes(), *result)
    m.add("ms.QLinearLeakyRelu", *codes(), *result, alpha=0.1)
    m.add("ms.QLinearGlobalAveragePool", *codes(), *result, channels_last=1)
    for opset in 11, 13:
        m.add("ms.QLinearSoftmax", *codes(), np.float32(1 / 256), U8(0), opset=opset)
    m.add("ms.QLinearConcat", *result, *codes(), *codes(), axis=1)
    weights = draw(3, 8, dtype=U8), scale(3), draw(3, dtype=U8)
    m.add("ms.QGemm", Input("s", 8, dtype=U8), scale(), U8(9), *weights, draw(3, dtype=I32, low=-99, high=99), transB=1)


@case()
def block_quantized(m):
    sizes = {"K": 80, "N": 130, "block_size": 32}
    for bits in 2, 4, 8:
        codes = draw(130, 3, 4 * bits, dtype=U8)
        scales = scale(130 * 3) / 2**bits
        m.add("ms.MatMulNBits", tokens(80), codes, scales, bits=bits, **sizes)
        zero_points = draw(130, (3 * bits + 7) // 8, dtype=U8)
        m.add("ms.MatMulNBits", tokens(80), codes, scales, zero_points, None, draw(130), bits=bits, **sizes)
    for kind in 0, 1:
        m.add("ms.MatMulBnb4", tokens(40), draw(140, dtype=U8), scale(9), K=40, N=7, block_size=32, quant_type=kind)
    # ONNX Runtime's kernel ignores transB, against its own definition, so it only decodes the matrix here.
    packed, sizes = (draw(140, dtype=U8), scale(9)), {"K": 40, "N": 7, "block_size": 32, "quant_type": 1}
    matrix = m.add("Transpose", m.add("ms.MatMulBnb4", np.eye(40, dtype=np.float32), *packed, **sizes))
    x = m.share(tokens(7))
    m.add("ms.MatMulBnb4", x, *packed, transB=0, same_as=m.add("MatMul", x, matrix), **sizes)
    rows = Input("n", "s", dtype=I64, low=-200, high=199)
    m.add("ms.GatherBlockQuantized", draw(200, 32, dtype=U8), rows, scale(200, 2), block_size=32)
    m.add(
        "ms.GatherBlockQuantized", draw(200, 32, dtype=U8), rows, scale(200, 2), draw(200, 1, dtype=U8), block_size=32
    )


def forest(prefix, targets, low=-1):
    """Three trees of two levels and one that is only a leaf. Every leaf votes for each of `targets`."""
    tests = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "LEQ", "LT", "GT"]
    nodes = [(tree, node) for tree in range(3) for node in range(7)] + [(3, 0)]
    modes = [f"BRANCH_{tests[3 * tree + node]}" if tree < 3 and node < 3 else "LEAF" for tree, node in nodes]
    votes = [(*node, target) for node, mode in zip(nodes, modes, strict=True) if mode == "LEAF" for target in targets]
    return {
        "nodes_treeids": [tree for tree, _ in nodes],
        "nodes_nodeids": [node for _, node in nodes],
        "nodes_modes": modes,
        "nodes_featureids": draw(len(nodes), dtype=I64, low=0, high=3),
        "nodes_values": draw(len(nodes)).round(),
        "nodes_truenodeids": [2 * node + 1 for _, node in nodes],
        "nodes_falsenodeids": [2 * node + 2 for _, node in nodes],
        "nodes_missing_value_tracks_true": draw(len(nodes), dtype=I64, low=0, high=1),
        f"{prefix}_treeids": [vote[0] for vote in votes],
        f"{prefix}_nodeids": [vote[1] for vote in votes],
        f"{prefix}_ids": [vote[2] for vote in votes],
        f"{prefix}_weights": draw(len(votes), low=low) / 4,
    }


def features_with_gaps(dtype=np.float32):
    """Whole numbers, which often equal a threshold, and NaN."""

    def fill(sizes):
        return np.array([-1, 0, 1, np.nan])[draw(sizes["h"], 4, dtype=I64, low=0, high=3)]

    return Input("h", 4, dtype=dtype, fill=fill)


@case()
def tree_ensembles(m):
    for aggregate in "SUM", "AVERAGE", "MIN", "MAX":
        options = {"n_targets": 3, "aggregate_function": aggregate, "base_values": draw(3)}
        m.add("ml.TreeEnsembleRegressor", features_with_gaps(), **options, **forest("target", [0, 1, 2]))
    m.add("ml.TreeEnsembleRegressor", features_with_gaps(), n_targets=3, **forest("target", [2, 0]))
    m.add("ml.TreeEnsembleRegressor", features_with_gaps(np.float64), n_targets=1, **forest("target", [0]))
    whole = Input("h", 4, dtype=I64, low=-1, high=1)
    m.add("ml.TreeEnsembleClassifier", whole, outputs=2, classlabels_int64s=[0, 1, 2], **forest("class", [0, 1, 2]))
    for labels, options in (
        ([7, 3, 5], forest("class", [0, 1, 2], low=0)),
        ([7, 3, 5], forest("class", [0, 1, 2]) | {"post_transform": "SOFTMAX", "base_values": draw(3)}),
        ([4, 9], forest("class", [0])),
        ([4, 9], forest("class", [0]) | {"post_transform": "LOGISTIC", "base_values": [0.1]}),
    ):
        m.add("ml.TreeEnsembleClassifier", features_with_gaps(), outputs=2, classlabels_int64s=labels, **options)


@case()
def linear_models(m):
    for transform in "NONE", "SOFTMAX", "LOGISTIC":
        options = {"coefficients": draw(12), "intercepts": draw(3), "post_transform": transform}
        m.add("ml.LinearClassifier", Input("h", 4), outputs=2, classlabels_ints=[7, 3, 5], **options)
    m.add("ml.LinearRegressor", Input("h", 4), coefficients=draw(8), intercepts=draw(2), targets=2)
    m.add("ml.LinearRegressor", Input(4), coefficients=draw(4))


@case()
def feature_preparation(m):
    m.add("ml.Scaler", Input("h", 4), offset=draw(4), scale=draw(4))
    m.add("ml.Scaler", Input("h", 4, dtype=I64, low=-9, high=9), offset=[0.5], scale=[3.0])
    for norm in "MAX", "L1", "L2":
        m.add("ml.Normalizer", Input("h", 3), norm=norm)
        m.add("ml.Normalizer", Input(3, fill=lambda _: 0), norm=norm)
    m.add("ml.Imputer", features_with_gaps(), imputed_value_floats=draw(4), replaced_value_float=np.nan)
    m.add("ml.Imputer", features_with_gaps(), imputed_value_floats=[5.0], replaced_value_float=1.0)


@case(opset=10)
def old_opsets(m):
    m.add("Softmax", image(), axis=2)
    m.add("LogSoftmax", image())
    m.add("Clip", image(), min=-0.5)
    m.add("Pad", image(), pads=[0, 0, 1, 0, 0, 0, 0, 2], value=3.0)
    m.add("Split", image(), outputs=2, axis=1, split=[1, 3])
    m.add("Squeeze", m.add("Unsqueeze", image(), axes=[0, 3]), axes=[3])
    m.add("ReduceSum", image(), axes=[0, 2], keepdims=0)


@case(opset=8)
def first_mean_variance_normalization(m):
    for across in 0, 1:
        for normalize in 0, 1:
            m.add("MeanVarianceNormalization", image(), across_channels=across, normalize_variance=normalize)


@case()
def resizes_to_whole_lengths(m):
    for scales in [1, 1, 1.5, 1.5], [1, 1, 0.6, 1.3], [1, 1, 0.26, 2]:
        for source in image(1), Input(1, 1, 5, 5):
            for mode in "linear", "cubic":
                options = {"mode": mode, "coordinate_transformation_mode": "align_corners"}
                m.add("Resize", source, None, np.float32(scales), **options)
            crop = np.float32([0, 0, 0.125, 0.25, 1, 1, 0.875, 0.75])
            options = {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize"}
            m.add("Resize", source, crop, np.float32(scales), **options)
    options = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    m.add("Resize", Input("h", "w"), None, None, ints(5, 100), keep_aspect_ratio_policy="not_larger", **options)


@case(opset=23)
def quantization_precision(m):
    for source, precision in (np.float32, 10), (np.float16, 0), (np.float16, 1):
        m.add("QuantizeLinear", Input(99, dtype=source, high=99), source(0.037), np.int16(0), precision=precision)


record_all()
