"""The models by name. groups.json says which of them the benchmark and the zoo use."""

from functools import partial

from . import audio, chat, merged, offline, text, vision
from .architectures import transformers_model
from .export import Exporter
from .recipe import FLOAT16_TOLERANCE, INT8_TOLERANCE, Recipe

LIBRARIES = {"timm": vision.timm_model, "torchvision": vision.torchvision_model, "transformers": transformers_model}
# ONNX Runtime's own waveform moves by 1.2e-4 when each weight moves by its last bit.
PIPER_TOLERANCE = 1e-3
# It takes the sine of a long running sum: ONNX Runtime's own moves by 1e-3 when the voice moves by its last bit.
KOKORO_TOLERANCE = 1e-2


def _architecture(name: str) -> Recipe:
    """Reads LIBRARY@ARCHITECTURE, or LIBRARY@ARCHITECTURE@dynamo."""
    exporter: Exporter = "dynamo" if name.endswith("@dynamo") else "torchscript"
    library, _, architecture = name.removesuffix("@dynamo").partition("@")
    if library not in LIBRARIES or not architecture:
        raise ValueError(f"give one of {', '.join(RECIPES)}, or LIBRARY@ARCHITECTURE for {', '.join(LIBRARIES)}")
    return Recipe(partial(LIBRARIES[library], architecture, exporter))


def _hub_model(kind: str, repository: str, outputs: list[str], exporter: Exporter) -> Recipe:
    return Recipe(partial(vision.hub_model, kind, repository, outputs, exporter))


RECIPES = {
    "squeezenet": _architecture("torchvision@squeezenet1_1"),
    "mobilenetv2": _architecture("torchvision@mobilenet_v2"),
    "mobilenetv3": _architecture("timm@mobilenetv3_large_100@dynamo"),
    "efficientnet-b0": _architecture("timm@efficientnet_b0"),
    "resnet18": _architecture("timm@resnet18.a1_in1k"),
    "resnet50": _architecture("timm@resnet50.a1_in1k"),
    "convnext": _architecture("timm@convnext_tiny@dynamo"),
    "vit-s16": _architecture("timm@vit_small_patch16_224"),
    "swin": _architecture("timm@swin_tiny_patch4_window7_224"),
    "vit-b16": _hub_model("AutoModelForImageClassification", "google/vit-base-patch16-224", ["logits"], "torchscript"),
    "dinov2": _hub_model("AutoModel", "facebook/dinov2-small", ["last_hidden_state"], "dynamo"),
    "detr": _hub_model("DetrForObjectDetection", "facebook/detr-resnet-50", ["logits", "pred_boxes"], "torchscript"),
    "ssdlite": Recipe(vision.ssdlite),
    "deeplabv3": Recipe(partial(vision.deeplab, 256, 320)),
    "deeplabv3-512": Recipe(partial(vision.deeplab, 512, 512)),
    "upscaler": Recipe(vision.upscaler),
    "ocr-det": Recipe(partial(vision.paddle_ocr, "det", [(1, 480, 640), (2, 96, 160)])),
    "ocr-rec": Recipe(partial(vision.paddle_ocr, "rec", [(1, 48, 320), (2, 48, 200)])),
    "minilm": Recipe(partial(text.minilm, "onnx/model.onnx")),
    "minilm-int8": Recipe(partial(text.minilm, "onnx/model_quantized.onnx"), INT8_TOLERANCE),
    "minilm-f16": Recipe(text.minilm_float16, FLOAT16_TOLERANCE),
    "distilgpt2": Recipe(text.distilgpt2),
    "distilgpt2-int8": Recipe(partial(text.distilgpt2, int8=True), INT8_TOLERANCE),
    "smollm2-q4": Recipe(chat.smollm2_q4, INT8_TOLERANCE),
    "magika": Recipe(text.magika),
    "silero-vad": Recipe(audio.silero_vad),
    "whisper-encoder": Recipe(audio.whisper_encoder),
    "whisper-decoder": Recipe(audio.whisper_decoder),
    "whisper-merged": Recipe(merged.whisper),
    "t5-merged": Recipe(merged.t5),
    "piper": Recipe(audio.piper, PIPER_TOLERANCE),
    "kokoro": Recipe(audio.kokoro, KOKORO_TOLERANCE),
    **{f"gpu-{name}": Recipe(partial(offline.classifier, name, 1)) for name in offline.CLASSIFIERS},
    **{f"gpu-{name}-x16": Recipe(partial(offline.classifier, name, 16)) for name in ("resnet50", "vit-b16")},
    "gpu-minilm": Recipe(offline.minilm),
    "gpu-distilgpt2": Recipe(offline.distilgpt2),
}


def recipe_for(name: str) -> Recipe:
    return RECIPES.get(name) or _architecture(name)
