"""Takes a repository and a folder, and writes scikit-learn's photographs there with the pipeline's scores."""

import json
import sys
from pathlib import Path

from PIL import Image
from sklearn.datasets import load_sample_images
from transformers import AutoImageProcessor, pipeline

if __name__ == "__main__":
    processor = AutoImageProcessor.from_pretrained(sys.argv[1], backend="pil")
    classify = pipeline("image-classification", sys.argv[1], image_processor=processor)
    temple, flower = (Image.fromarray(image) for image in load_sample_images().images)
    pictures = {"temple.png": temple, "flower.png": flower, "upright.png": flower.crop((150, 0, 451, 427))}
    for file, picture in pictures.items():
        picture.save(Path(sys.argv[2], file))
    answers = [{"file": file, "scores": classify(picture)} for file, picture in pictures.items()]
    Path(sys.argv[2], "answers.json").write_text(json.dumps(answers))
