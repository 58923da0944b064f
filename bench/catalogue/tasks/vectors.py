"""Takes a repository and a folder, and writes sentence-transformers' vectors there."""

import json
import sys
from pathlib import Path

from sentence_transformers import SentenceTransformer

from .texts import TEXTS

if __name__ == "__main__":
    vectors = SentenceTransformer(sys.argv[1]).encode(TEXTS, normalize_embeddings=True).tolist()
    answers = [{"input": text, "vector": vector} for text, vector in zip(TEXTS, vectors, strict=True)]
    Path(sys.argv[2], "answers.json").write_text(json.dumps(answers))
