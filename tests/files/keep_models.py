"""Saves small models of every kind, for later releases to open.

When the format's version rises, run `python -m tests.files.keep_models`. Keep the older folders.
"""

import warnings
from pathlib import Path

import pandas as pd

import howsure
from howsure.files.model_file import FORMAT
from tests.conftest import clinic

FOLDER = Path(__file__).parent / "saved"
ROWS = pd.DataFrame(
    {
        "age": [30, None, 70],
        "bmi": [22, 30, None],
        "health": ["good", None, "poor"],
        "site": ["a", "z", None],
    }
)


def answers(model):
    if isinstance(model, howsure.BayesianImputer):
        return model.transform(ROWS)[["age", "bmi", "health"]]
    return model.predict_dist(ROWS).to_frame()


def main():
    X, ill, score = clinic(300)
    X["site"] = list("abc") * 100
    short, small = {"chains": 1, "draws": 50}, {"members": 2, "hidden": (4,), "steps": 50}
    bands = pd.qcut(score, 3, ["low", "middle", "high"])
    risk = howsure.BayesianClassifier(group="site", interactions=[("age", "smoker")], **short)
    models = {
        "risk": risk.fit(X, ill).recalibrate(X, ill),
        "factors": howsure.BayesianRegressor(factors=2, family="student", **short).fit(X, score),
        "classes": howsure.BayesianClassifier(smooth=False, **short).fit(X, bands.astype(str)),
        "mdn": howsure.NeuralRegressor(**small).fit(X.assign(bend=(X["age"] - 50) ** 2), score),
        "dropout": howsure.NeuralClassifier(dropout=0.1, **small).fit(X, bands),
        "imputer": howsure.BayesianImputer().fit(X),
    }
    howsure.evaluate(models["risk"], X, ill).store()
    (folder := FOLDER / f"format{FORMAT}").mkdir(parents=True)
    for name, model in models.items():
        model.save(folder / f"{name}.howsure")
        answers(model).to_json(folder / f"{name}.json", orient="split")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
