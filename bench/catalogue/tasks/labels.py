"""Takes a repository and a folder, and writes the scores of transformers' pipeline for texts there."""

import json
import sys
from pathlib import Path

from transformers import pipeline

from .texts import PAIRS, TEXTS

if __name__ == "__main__":
    classify = pipeline("text-classification", sys.argv[1], top_k=5, truncation=True)
    answers = [{"input": text, "scores": classify([text])[0]} for text in TEXTS]
    for text, pair in PAIRS:
        scores = classify([{"text": text, "text_pair": pair}])[0]
        answers.append({"input": {"text": text, "pair": pair}, "scores": scores})
    Path(sys.argv[2], "answers.json").write_text(json.dumps(answers))
