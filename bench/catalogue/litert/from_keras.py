"""Usage: from_keras.py ARCHITECTURE-FORM FOLDER. Converts a Keras model with seeded weights by TensorFlow's converter.

FORM is float, half, dynamic, int8 or uint8.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import flatbuffers
import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from keras import layers
from numpy.typing import NDArray
from PIL import Image

SIDE = 224
CLASSES = 20
BOXES_A_CELL = 3
SSD_GRIDS = (14, 7)


def classifier(name: str, **settings: Any) -> Any:
    return getattr(keras.applications, name)(
        input_shape=(SIDE, SIDE, 3), weights=None, classifier_activation=None, **settings
    )


def ssd() -> Any:
    trunk = keras.applications.MobileNet(input_shape=(SIDE, SIDE, 3), weights=None, include_top=False)
    features = [trunk.get_layer(f"conv_pw_{n}_relu").output for n in (11, 13)]

    def head(width: int) -> Any:
        parts = [layers.Reshape((-1, width))(layers.Conv2D(BOXES_A_CELL * width, 1)(x)) for x in features]
        return layers.Concatenate(1)(parts)

    return keras.Model(trunk.input, [head(4), keras.activations.sigmoid(head(CLASSES + 1) - 2)])


def text() -> Any:
    ids = keras.Input((48,), 1, "int32")
    x = layers.Embedding(100, 64)(ids)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 16)(x, x))
    x = layers.LayerNormalization()(x + layers.Dense(64)(layers.Dense(256, "gelu")(x)))
    x = layers.Bidirectional(layers.LSTM(32, return_sequences=True))(x)
    return keras.Model(ids, layers.Dense(10)(layers.GRU(24)(x)))


def sound() -> Any:
    def log_mel(wave: Any) -> Any:
        spectrum = tf.abs(tf.signal.stft(wave, 400, 160, 512))
        return tf.math.log(spectrum @ tf.signal.linear_to_mel_weight_matrix(40, 257, 16000) + 1e-3)

    wave = keras.Input((16000,), 1)
    x = layers.Conv1D(32, 3, dilation_rate=2, activation="relu")(layers.Lambda(log_mel)(wave))
    x = layers.SeparableConv1D(48, 5, strides=2, activation="swish")(layers.MaxPool1D()(x))
    return keras.Model(wave, layers.Dense(12)(layers.GlobalAveragePooling1D()(x)))


ARCHITECTURES: dict[str, Callable[[], Any]] = {
    "mobilenetv1": partial(classifier, "MobileNet"),
    "mobilenetv2": partial(classifier, "MobileNetV2"),
    "mobilenetv3": partial(classifier, "MobileNetV3Small", include_preprocessing=False),
    "resnet50": partial(classifier, "ResNet50"),
    "ssd": ssd,
    "text": text,
    "sound": sound,
}


def pictures(folder: Path) -> NDArray[np.float32]:
    portrait = Image.open(folder / "portrait.png")
    views = [portrait.crop((20 * n, 15 * n, 512 - 25 * n, 600 - 40 * n)).resize((SIDE, SIDE)) for n in range(6)]
    return np.stack([np.asarray(view, np.float32) / np.float32(255) for view in views])


def calibrate(model: Any, images: NDArray[np.float32]) -> None:
    """Takes the batch norms' statistics from the pictures, so that seeded weights neither blow up nor die out."""
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(images, training=True)


def convert(model: Any, form: str, images: NDArray[np.float32]) -> bytes:
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    if form != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if form == "half":
        converter.target_spec.supported_types = [tf.float16]
    if form in ("int8", "uint8"):
        converter.representative_dataset = lambda: ([image[None]] for image in images)
        # LiteRT.js takes and gives no int8. The other form becomes unsigned later.
        converter.inference_input_type = converter.inference_output_type = tf.uint8 if form == "int8" else tf.int8
        converter._experimental_disable_per_channel = form == "uint8"
    return bytes(converter.convert())


def make_unsigned(model: Any) -> None:
    """Gives the form that TensorFlow 1 wrote, which today's converter no longer does."""
    for tensor in model.subgraphs[0].tensors:
        if tensor.type != schema.TensorType.INT8:
            continue
        tensor.type = schema.TensorType.UINT8
        tensor.quantization.zeroPoint = tensor.quantization.zeroPoint + 128
        if model.buffers[tensor.buffer].data is not None:
            model.buffers[tensor.buffer].data = model.buffers[tensor.buffer].data ^ 128


def add_post_processing(model: Any) -> None:
    graph = model.subgraphs[0]

    def add_tensor(name: str, data: NDArray[np.float32] | None = None) -> int:
        graph.tensors.append(
            schema.TensorT(shape=[] if data is None else data.shape, buffer=len(model.buffers), name=name)
        )
        model.buffers.append(schema.BufferT(None if data is None else data.ravel().view(np.uint8)))
        return len(graph.tensors) - 1

    anchors = [
        [(y + 0.5) / grid, (x + 0.5) / grid, 3 * aspect / grid, 3 / aspect / grid]
        for grid in SSD_GRIDS
        for y in range(grid)
        for x in range(grid)
        for aspect in (1, 0.7, 1.4)
    ]
    real = []
    for index in sorted(graph.outputs, key=lambda index: graph.tensors[index].shape[-1]):
        real.append(add_tensor(f"real_{index}"))
        graph.operators.append(schema.OperatorT(len(model.operatorCodes), [index], real[-1:]))
    model.operatorCodes.append(schema.OperatorCodeT(6, builtinCode=schema.BuiltinOperator.DEQUANTIZE))
    limits = {
        "max_detections": 10,
        "max_classes_per_detection": 1,
        "nms_score_threshold": 0.1,
        "nms_iou_threshold": 0.6,
    }
    scales = {"y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0}
    options = list(flexbuffers.Dumps({**limits, **scales, "num_classes": CLASSES}))
    inputs = [*real, add_tensor("anchors", np.array(anchors, np.float32))]
    graph.outputs = [add_tensor(name) for name in ("boxes", "classes", "scores", "count")]
    graph.operators.append(schema.OperatorT(len(model.operatorCodes), inputs, graph.outputs, customOptions=options))
    custom = schema.BuiltinOperator.CUSTOM
    model.operatorCodes.append(schema.OperatorCodeT(custom, "TFLite_Detection_PostProcess", builtinCode=custom))
    model.signatureDefs = None


def main(name: str, folder: Path) -> None:
    architecture, _, form = name.partition("-")
    if architecture not in ARCHITECTURES or form not in ("float", "half", "dynamic", "int8", "uint8"):
        sys.exit(f"give one of MediaPipe's models, or one of {', '.join(ARCHITECTURES)}, a hyphen and a form")
    keras.utils.set_random_seed(0)
    module, images = ARCHITECTURES[architecture](), pictures(folder)
    if len(module.input_shape) == 4:
        calibrate(module, images)
        # A detector takes one picture at a time, and the peer no dynamic batch.
        single = keras.Input((SIDE, SIDE, 3), 1, name="image")
        module = keras.Model(single, module(single))
    model = schema.ModelT.InitFromPackedBuf(convert(module, form, images), 0)
    if form == "uint8":
        make_unsigned(model)
    if architecture == "ssd":
        add_post_processing(model)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    (folder / "model.tflite").write_bytes(builder.Output())


main(sys.argv[1], Path(sys.argv[2]))
