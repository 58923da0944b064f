"""Uses of attention operators that ONNX's own cases leave out. Writes a folder for each into the folder given."""

import numpy as np
from reference import Input, case, draw, ints, record_all, tokens

I8, U8, I32, I64 = np.int8, np.uint8, np.int32, np.int64
GQA = "ms.GroupQueryAttention"
HEADS = {"num_heads": 4, "kv_num_heads": 2}


@case()
def fused_attention(m):
    weights = draw(8, 24), draw(24)
    lengths = Input("n", dtype=I32, fill=lambda sizes: max(sizes["s"] - 2, 1))
    padding = Input("n", "total", dtype=I32, fill=lambda sizes: np.arange(sizes["total"]) != 2)
    past = Input("n", 2, "p", 4)
    m.add("ms.Attention", tokens(), *weights, lengths, num_heads=2)
    m.add(
        "ms.Attention", tokens(), *weights, padding, Input(2, "n", 2, "p", 4), outputs=2, num_heads=2, unidirectional=1
    )
    bias = Input(1, 2, "s", "s", fill=lambda sizes: draw(sizes["s"]))
    m.add("ms.Attention", tokens(), *weights, None, None, bias, num_heads=2, qkv_hidden_sizes=[6, 6, 12], scale=0.3)
    m.add("ms.MultiHeadAttention", tokens(), Input("n", "w", 8), Input("n", "w", 8), draw(24), num_heads=2)
    m.add(
        "ms.MultiHeadAttention", tokens(), tokens(), tokens(), None, padding, None, past, past, outputs=3, num_heads=2
    )
    m.add("ms.MultiHeadAttention", tokens(), tokens(), tokens(), num_heads=2, unidirectional=1)
    positions = Input("n", "s", dtype=I64, low=0, high=9)
    m.add("ms.RotaryEmbedding", tokens(), positions, draw(10, 2), draw(10, 2))
    m.add(
        "ms.RotaryEmbedding",
        Input("n", 2, "s", 8),
        ints(2),
        draw(10, 2),
        draw(10, 2),
        interleaved=1,
        num_heads=2,
        rotary_embedding_dim=4,
    )


@case()
def unidirectional_cross_attention(m):
    options = {"num_heads": 2, "unidirectional": 1}
    m.add("ms.MultiHeadAttention", Input(1, 2, 8), Input(1, 4, 8), Input(1, 4, 8), **options)
    m.add("ms.MultiHeadAttention", Input(1, 4, 8), Input(1, 2, 8), Input(1, 2, 8), **options)
    keys, past = Input("n", "h", 8), Input("n", 2, "w", 4)
    m.add("ms.MultiHeadAttention", tokens(), keys, keys, None, None, None, past, past, outputs=3, **options)


def whole_lengths():
    """seqlens_k and total_sequence_length for a batch without padding."""
    return (
        Input("n", dtype=I32, fill=lambda sizes: sizes["total"] - 1),
        Input(dtype=I32, fill=lambda sizes: sizes["total"]),
    )


def given(*values):
    return Input(len(values), dtype=I32, fill=lambda _: values)


def step(batch, length):
    return Input(batch, length, 64), Input(batch, length, 32), Input(batch, length, 32)


@case()
def grouped_attention(m):
    past = Input("n", 2, "p", 16)
    lengths = whole_lengths()
    heads = HEADS | {"outputs": 3}
    apart = tokens(64), tokens(32), tokens(32), past, past, *lengths
    m.add(GQA, *apart, **heads)
    m.add(GQA, *apart, local_window_size=2, softcap=0.5, **heads)
    m.add(GQA, *apart, None, None, None, None, draw(4), **heads)
    m.add(
        GQA,
        tokens(128),
        None,
        None,
        past,
        past,
        *lengths,
        draw(9, 8),
        draw(9, 8),
        do_rotary=1,
        **heads,
    )


@case()
def grouped_attention_masks(m):
    past = Input("n", 2, "p", 16)
    apart = tokens(64), tokens(32), tokens(32), past, past, *whole_lengths()
    m.add(GQA, *apart, causal=0, **HEADS, outputs=3)
    m.add(GQA, *apart, local_window_size=0, **HEADS, outputs=3)
    for causal in 0, 1:
        m.add(GQA, *step(2, 5), None, None, given(2, 4), I32(5), causal=causal, **HEADS, outputs=3)
    borrowed = Input(1, 2, 5, 16)
    no_keys = Input(1, 0, 32)
    m.add(GQA, Input(1, 2, 64), no_keys, no_keys, borrowed, borrowed, given(4), I32(5), **HEADS, outputs=3)


@case()
def grouped_attention_norms(m):
    """ONNX Runtime has these norms only on a GPU, so it is given them as nodes of their own."""

    def normalized(x, heads, weight, epsilon):
        split = m.add("Reshape", x, ints(0, 0, heads, 16))
        return m.add("Reshape", m.add("SimplifiedLayerNormalization", split, weight, epsilon=epsilon), ints(0, 0, -1))

    query, key = m.share(tokens(64)), m.share(tokens(32))
    past = Input("n", 2, "p", 16)
    rest = *map(m.share, (tokens(32), past, past, *whole_lengths())), draw(9, 8), draw(9, 8)
    weights = draw(16), draw(16)
    options = HEADS | {"do_rotary": 1, "outputs": 3}
    for epsilons, attributes in ((1e-6, 1e-6), {}), ((0.1, 0.3), {"qk_norm_epsilon": 0.1, "k_norm_epsilon": 0.3}):
        ahead = normalized(query, 4, weights[0], epsilons[0]), normalized(key, 2, weights[1], epsilons[1])
        plain = m.add(GQA, *ahead, *rest, **options)
        m.add(GQA, query, key, *rest, *[None] * 5, *weights, same_as=plain, **options, **attributes)


@case()
def grouped_attention_quantized_caches(m):
    for bits, past in (8, Input("n", 2, "p", 16, dtype=I8)), (4, Input("n", 2, "p", 8, dtype=U8)):
        for kind, shape in ("PER_TENSOR", [1]), ("PER_CHANNEL", [1, 2, 1, 16]):
            scales = [draw(*shape, low=0.5) / 2 ** (bits - 1) for _ in "kv"]
            operands = tokens(64), tokens(32), tokens(32), past, past, *whole_lengths(), *[None] * 5, *scales
            m.add(GQA, *operands, k_quant_type=kind, v_quant_type=kind, kv_cache_bit_width=bits, **HEADS, outputs=3)


def check_defined_rows(m, output, queries, cached):
    """Compares each sequence's leading rows of an output and of its caches. The others may hold anything."""
    for sequence, (query_rows, cache_rows) in enumerate(zip(queries, cached, strict=True)):
        for number, axis, rows in (0, 1, query_rows), (1, 2, cache_rows), (2, 2, cache_rows):
            m.add("Slice", f"{output[:-1]}{number}", ints(sequence, 0), ints(sequence + 1, rows), ints(0, axis))


@case()
def grouped_attention_padded_chunks(m):
    past = Input(3, 2, 9, 16)
    lengths = given(5, 2, 3), I32(9)
    operands = *step(3, 4), past, past, *lengths, draw(9, 8), draw(9, 8), *[None] * 7, given(2, 3, 0)
    output = m.add(GQA, *operands, do_rotary=1, local_window_size=3, **HEADS, outputs=3, compared=False)
    check_defined_rows(m, output, [2, 3, 0], [6, 3, 4])


@case()
def grouped_attention_sliding_caches(m):
    options = HEADS | {"sliding_window_cache": 1, "local_window_size": 3, "do_rotary": 1, "outputs": 3}
    tables = draw(16, 8), draw(16, 8)
    # The cache's rows, the step's, the tokens of each sequence after it, and the rows that then stay.
    for capacity, length, totals, resident in (3, 7, [7], [3]), (5, 4, [13], [4]), (5, 1, [2, 6, 11], [2, 3, 5]):
        batch, past = len(totals), Input(len(totals), 2, capacity, 16)
        lengths = given(*(total - 1 for total in totals)), I32(max(totals))
        bias = Input(batch, 1, length, max(totals))
        output = m.add(GQA, *step(batch, length), past, past, *lengths, *tables, None, bias, **options, compared=False)
        check_defined_rows(m, output, [length] * batch, resident)
    past = Input(2, 2, 4, 16)
    operands = *step(2, 4), past, past, given(8, 1), I32(16), *tables, *[None] * 7, given(3, 2)
    check_defined_rows(m, m.add(GQA, *operands, **options, compared=False), [3, 2], [3, 2])


@case()
def grouped_attention_over_many_keys(m):
    """Steps whose keys come in several parts, and a prompt of several blocks. Five heads share each key."""
    heads = {"num_heads": 10, "kv_num_heads": 2, "outputs": 3}
    past = Input(2, 2, 600, 16)
    rest = Input(2, 1, 32), Input(2, 1, 32), past, past, given(599, 130), I32(600), draw(600, 8), draw(600, 8)
    for window in -1, 203:
        output = m.add(GQA, Input(2, 1, 160), *rest, do_rotary=1, local_window_size=window, **heads, compared=False)
        check_defined_rows(m, output, [1, 1], [600, 131])
    past = Input(1, 2, 230, 16)
    prompt = Input(1, 70, 160), Input(1, 70, 32), Input(1, 70, 32), past, past, given(299), I32(300)
    m.add(GQA, *prompt, local_window_size=270, **heads)
    m.add(GQA, *prompt, local_window_size=30, **heads)


@case(opset=25)
def attention_over_many_keys(m):
    """Depths that fill no vector, and a sequence with no key at all."""
    keys, values = Input(2, 1, 530, 6), Input(2, 1, 530, 70)
    unpadded = Input(2, dtype=I64, fill=lambda _: [527, 0])
    m.add("Attention", Input(2, 3, 2, 6), keys, values, None, None, None, unpadded, is_causal=1)


@case(opset=25)
def attention_windows(m):
    query, keys, past = Input("n", 4, "s", 4), Input("n", 2, "s", 4), Input("n", 2, "p", 4)
    m.add("Attention", query, keys, keys, None, past, past, outputs=3, is_causal=1, left_window_size=1)
    keys = Input("n", 2, "w", 4)
    m.add("Attention", query, keys, keys, left_window_size=0, right_window_size=2)
    m.add("Attention", Input(1, 1, 5, 4), Input(1, 1, 2, 4), Input(1, 1, 2, 4), left_window_size=1)
    unpadded = Input("n", dtype=I64, fill=lambda sizes: [6, 3][: sizes["n"]])
    m.add("Attention", query, keys, keys, None, None, None, unpadded, is_causal=1)


record_all()
