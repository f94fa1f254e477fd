"""Saves small models of every kind, with their answers, for later releases to open.

`python -m tests.files.keep_models [NAME ...]` writes those of the present format anew: the ones
named, or else the ones that are there. The folders of released formats never change.
"""

import json
import sys
import warnings
from pathlib import Path

import equinox as eqx
import jax
import numpy as np
import pandas as pd

import howsure
from howsure.saved import FORMAT
from tests.conftest import clinic

FOLDER = Path(__file__).parent / "saved"
ROWS = pd.DataFrame(
    [
        (30, 22.0, "good", "no", "a", "2023-03-01", 400),
        (64, 31.5, "poor", "yes", "c", "2023-11-15", 196),
        (45, 26.0, "fair", "no", "never seen", "2023-06-30", 25),
        (None, 30.0, None, "yes", "b", "2023-05-05", None),
        (70, None, "poor", None, None, None, 400),
    ],
    columns=["age", "bmi", "health", "smoker", "site", "visit", "bend"],
)
ARRAYS = np.array([[0.1, -0.5, 1.0], [1.2, 0.3, -0.7], [-1.0, 0.0, 0.4]], np.float32)


def network(outputs, key):
    first, second = jax.random.split(key)
    layers = [eqx.nn.Linear(3, 4, key=first), eqx.nn.BatchNorm(4, "batch", mode="batch")]
    layers += [eqx.nn.Lambda(jax.nn.tanh), eqx.nn.Dropout(0.1)]
    return eqx.nn.Sequential([*layers, eqx.nn.Linear(4, outputs, key=second)])


def load(path):
    return howsure.load(path, network=network if path.stem == "own_network" else None)


def answers(model):
    """What a user can ask of the model, as tables by name."""
    if isinstance(model, howsure.BayesianImputer):
        return {"transform": model.transform(ROWS)[["age", "bmi", "health"]]}
    own_network = getattr(model, "network", None) is not None
    prediction = model.predict_dist(ARRAYS if own_network else ROWS)
    frame = prediction.to_frame()
    if hasattr(model, "classes_"):
        y = np.resize(model.classes_, len(frame))
    elif model.family_ == "negative_binomial":
        y = np.arange(len(frame))
    else:
        y = frame.filter(regex="^mean").round().to_numpy().squeeze() + 1
    tables = {"frame": frame, "log_prob": pd.DataFrame({"log_prob": prediction.log_prob(y)})}
    if not own_network:
        tables |= {"explain": model.explain(ROWS), "ask_next": model.ask_next(ROWS)}
    if hasattr(model, "summary"):
        tables["summary"] = model.summary()
    return tables


def facts(model):
    """What else the model knows."""
    settings = {name: repr(value) for name, value in model.get_params().items()}
    found = {"class": type(model).__name__, "settings": settings | {"network": None}}
    if hasattr(model, "describe"):
        found |= {"family": model.family_, "describe": model.describe()}
    if hasattr(model, "posterior_"):
        found["posterior"] = {name: list(draws.shape) for name, draws in model.posterior_.items()}
    return found


def pin(path):
    model = load(path)
    tables = {
        name: json.loads(table.to_json(orient="split", double_precision=15))
        for name, table in answers(model).items()
    }
    path.with_suffix(".json").write_text(json.dumps({"facts": facts(model), "tables": tables}))


def fitted():
    rng = np.random.default_rng(0)
    X, ill, score = clinic(300)
    X["site"] = list("abc") * 100
    few = X[["age", "smoker"]]
    dated = few.assign(
        visit=pd.Timestamp("2023") + pd.to_timedelta(rng.integers(365, size=300), "D")
    )
    dated.attrs = {"title": "Score", "labels": {"age": "Age"}, "units": {"age": "years"}}
    bands = pd.qcut(score, 3, ["low", "middle", "high"])
    visits = pd.Series(rng.poisson(np.exp((score - 30) / 8)), name="visits")
    both = pd.DataFrame({"score": score, "change": score / 4 + rng.normal(size=300) - 7})
    arrays = rng.normal(size=(300, 3))
    bent = X[["age"]].assign(bend=(X["age"] - 50) ** 2)
    decades = X["age"].round(-1)
    stepped = pd.DataFrame({"age": decades, "bend": decades * 7 % 50})

    short, small = {"chains": 1, "draws": 50}, {"members": 2, "hidden": (4,), "steps": 50}
    straight = short | {"smooth": False}
    classifier, regressor = howsure.BayesianClassifier, howsure.BayesianRegressor
    risk = classifier(group="site", interactions=[("age", "smoker")], **short)
    unlabelled = classifier(group="site", keep_groups=False, event="no", prior="sparse", **straight)
    models = {
        "risk": risk.fit(X, ill).recalibrate(X[1:], ill[1:]),
        "unlabelled_groups": unlabelled.fit(X[["age", "site"]], ill),
        "classes": classifier(**straight).fit(X, bands.astype(str)),
        "grouped_classes": classifier(group=1, **short).fit(X[["age", "site"]], bands.astype(str)),
        "ordinal": classifier(prior_scale=1.0, **straight).fit(few, bands),
        "dates": regressor(blank={"age": [999]}, **straight).fit(dated, score),
        "interactions": regressor(interactions=[("health", "age")], **short).fit(
            X[["age", "health"]], score
        ),
        "student": regressor(family="student", **straight)
        .fit(few, score)
        .recalibrate(few[1:], score[1:]),
        "counts": regressor(family="negative_binomial", random_state=1, **straight).fit(
            few, visits
        ),
        "factors": regressor(factors=2, family="student", **short).fit(X, score),
        "factors_and_columns": regressor(factors=1, interactions=[("age", "health")], **short).fit(
            X, score
        ),
        "mdn": howsure.NeuralRegressor(**small).fit(X.assign(bend=(X["age"] - 50) ** 2), score),
        "targets": howsure.NeuralRegressor(components=2, group="site", **small)
        .fit(X, both)
        .recalibrate(X[1:], both[1:]),
        "neural_counts": howsure.NeuralRegressor(family="negative_binomial", **small).fit(
            few, visits
        ),
        "neural_student": howsure.NeuralRegressor(family="student", **small).fit(few, score),
        "neural_risk": howsure.NeuralClassifier(**small).fit(few, ill),
        "dropout": howsure.NeuralClassifier(dropout=0.1, **small).fit(X, bands),
        "own_network": howsure.NeuralRegressor(network=network, members=2, steps=50).fit(
            arrays, arrays[:, 0] + rng.normal(size=300)
        ),
        "mixture": regressor(**straight).fit(bent, score),
        "recoded": howsure.NeuralRegressor(**small).fit(stepped, score),
        "skips": classifier(**straight).fit(X.assign(bmi=X["bmi"].mask(X["smoker"] == "no")), ill),
        "slopes": regressor(group="site", along="bmi", slopes=["age"], **straight).fit(X, score),
        "history": howsure.NeuralRegressor(group="site", **small)
        .fit(X, score)
        .with_history(X[:9], score[:9]),
        "treatment": classifier(treatment="health", priors={"age": (0.05, 0.01)}, **straight).fit(
            X, ill
        ),
        "surface": regressor(family="gaussian", **short).fit(
            X[["age", "bmi", "smoker"]],
            (score + 12 * (X["smoker"] == "yes") * (abs(X["age"] - 50) < 15)),
        ),
        "imputer": howsure.BayesianImputer().fit(X),
        "imputer_with_outcome": howsure.BayesianImputer().fit(X.assign(ward="B"), score),
    }
    howsure.evaluate(models["risk"], X[2:], ill[2:]).store()
    howsure.evaluate(models["targets"], X[2:], both[2:]).store()
    return models


def main():
    (folder := FOLDER / f"format{FORMAT}").mkdir(exist_ok=True)
    models = fitted()
    for name in sys.argv[1:] or [path.stem for path in folder.glob("*.howsure")] or models:
        models[name].save(folder / f"{name}.howsure")
        pin(folder / f"{name}.howsure")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
