"""Takes a folder, and writes scikit-learn pipelines there as skl2onnx exports them, each with its own answers."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from skl2onnx import to_onnx
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC, SVR, OneClassSVM

ESTIMATORS = {
    "logistic": LogisticRegression,
    "forest": lambda: RandomForestClassifier(20, random_state=0),
    "boosting": lambda: GradientBoostingClassifier(n_estimators=20, random_state=0),
    "svm": lambda: SVC(probability=True, random_state=0),
    "svm-scores": lambda: SVC(kernel="poly"),
    "svm-linear": lambda: SVC(kernel="linear", probability=True, random_state=0),
}


def _table(rows: int, seed: int) -> pd.DataFrame:
    draw = np.random.default_rng(seed)
    degrees = draw.normal(1100, 120, rows).astype(np.float32)
    degrees[draw.random(rows) < 0.1] = np.nan
    columns = {
        "clay": draw.choice(["earthenware", "porcelain", "grès", "陶土"], rows),
        "glaze": draw.choice(["ash", "salt", "none", ""], rows),
        "size": draw.choice(["small", "large"], rows),
        "shelf": draw.integers(1, 4, rows),
        "degrees": degrees,
        "hours": draw.uniform(4, 30, rows).astype(np.float32),
    }
    return pd.DataFrame(columns).astype({"clay": object, "glaze": object, "size": object})


def _columns() -> ColumnTransformer:
    return ColumnTransformer(
        [
            ("words", OneHotEncoder(handle_unknown="ignore"), ["clay", "glaze"]),
            ("ordered", OrdinalEncoder(), ["size"]),
            ("places", OneHotEncoder(drop="first"), ["shelf"]),
            ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), ["degrees", "hours"]),
        ]
    )


def _write(folder: Path, estimator: Any, known: pd.DataFrame, targets: Any) -> None:
    pipeline = make_pipeline(_columns(), estimator).fit(known, targets)
    fresh = _table(40, 1)
    fresh.loc[3, "glaze"] = "never seen"
    folder.mkdir()
    (folder / "model.onnx").write_bytes(to_onnx(pipeline, known[:1]).SerializeToString())
    answers = {"columns": json.loads(fresh.to_json(double_precision=15)), "labels": pipeline.predict(fresh).tolist()}
    if hasattr(pipeline, "predict_proba"):
        answers |= {"classes": pipeline.classes_.tolist(), "probabilities": pipeline.predict_proba(fresh).tolist()}
    (folder / "answers.json").write_text(json.dumps(answers))


def main(folder: Path) -> None:
    known = _table(300, 0)
    luck = np.random.default_rng(2).normal(0, 0.5, len(known))
    harm = (known.degrees.fillna(1100) - 1100) / 120 + (known.clay == "porcelain") - known.hours / 30 + luck
    kinds = {
        "two": (harm > 0).astype(int),
        "three": np.array(["whole", "crazed", "cracked"])[np.digitize(harm, [-1, 0])],
    }
    for name, estimator in ESTIMATORS.items():
        for kind, targets in kinds.items():
            _write(folder / f"{name}-{kind}", estimator(), known, targets)
    _write(folder / "svm-regressor", SVR(kernel="sigmoid"), known, harm)
    _write(folder / "svm-outliers", OneClassSVM(), known, None)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
