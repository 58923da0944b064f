"""Products whose quantised weights get an encoding, in each form that models have them."""

import numpy as np
from onnx import TensorProto, helper
from reference import Input, case, draw, record_all, tokens

U8, I8, I64 = np.uint8, np.int8, np.int64
INT4 = helper.tensor_dtype_to_np_dtype(TensorProto.INT4)


def scales(*shape):
    return draw(*shape, low=0.001, high=0.01)


def whole_numbers(width):
    """Every run of 32 reaches 127, so rounding it to 8 bits changes nothing, whichever way that is done."""

    def fill(sizes):
        numbers = draw(sizes["n"], sizes["s"], width, dtype=I8, low=-127)
        numbers[..., ::32] = 127
        return numbers / 256

    return Input("n", "s", width, fill=fill)


def n_bits(m, x, depth, columns, block, bits=4, zero_points=False, **attributes):
    blocks = -(-depth // block)
    zeros = draw(columns, -(-blocks * bits // 8), dtype=U8) if zero_points else None
    weights = draw(columns, blocks, block * bits // 8, dtype=U8), scales(columns, blocks) / (bits / 4) ** 4, zeros
    return m.add("ms.MatMulNBits", x, *weights, K=depth, N=columns, block_size=block, bits=bits, **attributes)


@case()
def encoded_weights(m):
    n_bits(m, whole_numbers(150), 150, 43, 32, zero_points=True, accuracy_level=4)
    n_bits(m, whole_numbers(256), 256, 40, 128, accuracy_level=4)
    n_bits(m, tokens(150), 150, 43, 64, bits=8, zero_points=True)
    codes, zeros = (draw(*shape, dtype=I8, low=-8, high=7).astype(INT4) for shape in [(150, 43), (5, 43)])
    weights = m.add("DequantizeLinear", codes, scales(5, 43), zeros, axis=0, block_size=32, compared=False)
    m.add("MatMul", tokens(150), weights)


@case()
def encoded_projections(m):
    x = m.share(tokens(96))
    q, k, v = (n_bits(m, x, 96, 48, 32, zero_points=True, compared=False) for _ in range(3))
    scores = m.add("MatMul", q, m.add("Transpose", k, perm=[0, 2, 1], compared=False), compared=False)
    m.add("MatMul", m.add("Softmax", scores, compared=False), v)


@case()
def encoded_tied_tables(m):
    rows = m.share(Input("n", "s", dtype=I64, low=0, high=99))
    for codes in draw(100, 64, dtype=I8, low=-8, high=7).astype(INT4), draw(100, 64, dtype=I8):
        table = m.add("DequantizeLinear", codes, scales(100, 2), axis=1, block_size=32, compared=False)
        m.add("MatMul", m.add("Gather", table, rows), m.add("Transpose", table, compared=False))


record_all()
