"""Writes loans.csv, a made-up table of loan decisions, and loans.onnx, a scikit-learn pipeline for it.

The decisions favour one sex, and dip for middle incomes, so that there is something to find.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

ROWS = 1000
KEPT = 100


def decisions() -> pd.DataFrame:
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": random.integers(18, 80, ROWS),
            "income": random.uniform(10, 120, ROWS).round(2),
            "job": random.choice(["baker", "clerk", "nurse", "self-employed"], ROWS),
            "sex": random.choice(["female", "male"], ROWS),
        }
    )
    merit = (table["income"] - 55) / 30 + (table["age"] - 45) / 25 + 0.5 * (table["sex"] == "male")
    merit -= 1.5 * table["income"].between(60, 80) + 0.5 * (table["job"] == "self-employed")
    return table.assign(decision=np.where(merit > 0, "granted", "declined"))


def main() -> None:
    table = decisions()
    features = table.drop(columns="decision").astype({"age": "float32", "income": "float32"})
    encoding = make_column_transformer(
        (StandardScaler(), ["age", "income"]), (OneHotEncoder(), ["job", "sex"])
    )
    network = MLPClassifier((32,), learning_rate_init=0.02, max_iter=1000, random_state=0)
    pipeline = make_pipeline(encoding, network).fit(features[KEPT:], table["decision"][KEPT:])
    Path("loans.onnx").write_bytes(to_onnx(pipeline, features[:1]).SerializeToString())
    table[:KEPT].to_csv("loans.csv", index=False)


if __name__ == "__main__":
    main()
