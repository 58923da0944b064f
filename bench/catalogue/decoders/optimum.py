"""Writes each family's weights to FAMILY, its answers to FAMILY.json, and Optimum's export to FAMILY-optimum."""

import json
import sys
from pathlib import Path

from optimum.exporters.onnx import main_export

from .families import FAMILIES, converse, model_of, tokenizer_of


def main(folder: Path) -> None:
    for family in FAMILIES:
        model, tokenizer = model_of(family), tokenizer_of(family)
        model.save_pretrained(folder / family)
        tokenizer.save_pretrained(folder / family)
        (folder / f"{family}.json").write_text(json.dumps(converse(model, tokenizer)))
        task = "text2text-generation" if model.config.is_encoder_decoder else "text-generation"
        main_export(str(folder / family), folder / f"{family}-optimum", f"{task}-with-past", do_validation=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
