"""Published models in folders for --task, each with answers.json: what Python's own libraries make of some inputs."""

import subprocess
import sys
from pathlib import Path

from huggingface_hub import snapshot_download

from ..sources import export_with_optimum, python_with

# The repository, Optimum's name for the task, and the module that answers, if any.
TASK_MODELS = {
    "embed-minilm": ("sentence-transformers/all-MiniLM-L6-v2", "feature-extraction", "vectors"),
    "embed-mpnet": ("sentence-transformers/all-mpnet-base-v2", "feature-extraction", "vectors"),
    "embed-e5": ("intfloat/e5-small-v2", "feature-extraction", "vectors"),
    "embed-multilingual": (
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "feature-extraction",
        "vectors",
    ),
    "classify-sst2": ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "text-classification", "labels"),
    "classify-reranker": ("cross-encoder/ms-marco-MiniLM-L6-v2", "text-classification", "labels"),
    "classify-resnet50": ("microsoft/resnet-50", "image-classification", "pictures"),
    "classify-vit": ("google/vit-base-patch16-224", "image-classification", "pictures"),
    "transcribe-tiny": ("openai/whisper-tiny", "automatic-speech-recognition-with-past", "speech"),
    "transcribe-base": ("openai/whisper-base", "automatic-speech-recognition-with-past", "speech"),
    # For transformers.js, through webkiln/ort.
    "library-ner": ("dslim/bert-base-NER", "token-classification", None),
    "library-squad": ("distilbert/distilbert-base-cased-distilled-squad", "question-answering", None),
    "library-t5": ("google-t5/t5-small", "text2text-generation-with-past", None),
    "library-detr": ("facebook/detr-resnet-50", "object-detection", None),
}
POOLING_FILES = ["modules.json", "sentence_bert_config.json", "config_sentence_transformers.json", "1_Pooling/*"]


def make_task_model(name: str, folder: Path) -> None:
    repository, task, module = TASK_MODELS[name]
    export_with_optimum(repository, task, folder)
    if module is None:
        return
    if module == "vectors":
        snapshot_download(repository, allow_patterns=POOLING_FILES, local_dir=folder)
    # Before 13, Pillow always resized across first, which can move a score by 0.01.
    python = python_with("sentences", ["sentence-transformers==6.3.0", "pillow==13.0.0"])
    subprocess.run([python, "-m", f"{__name__}.{module}", repository, folder], check=True, stdout=sys.stderr)


def make_pipelines(folder: Path) -> None:
    python = python_with("skl2onnx", ["skl2onnx==1.20.0", "pandas"])
    subprocess.run([python, "-m", f"{__name__}.pipelines", folder], check=True, stdout=sys.stderr)
