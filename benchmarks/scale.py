"""Start-up, prediction, evaluation and reading against peers; and growth with the rows."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import howsure
from benchmarks import peers
from benchmarks.common import HOWSURE, afresh, command, people, quickest, show, timed
from tests.oracles import blanked, cohort


def prediction():
    """Seconds for risks, intervals and the split; 30 columns, 30% blank.

    The peer is one sampled IterativeImputer pass with logistic regression, of the twenty needed.
    """
    X, y = cohort(25_000, 30, 0.3)
    model = howsure.BayesianClassifier().fit(X[:5000], y[:5000])
    peer, lines = peers.iterative_logistic(sample_posterior=True).fit(X[:5000], y[:5000]), {}
    for count in (1, 1000, 10_000):
        rows = X[-count:]
        ours = quickest(lambda rows=rows: model.predict_dist(rows).to_frame(), 5)
        one = quickest(lambda rows=rows: peer.predict_proba(rows), 5)
        lines[f"{count:,} rows"] = {
            "howsure": ours,
            "one pass": one,
            "20 passes / howsure": 20 * one / ours,
        }
    show(lines, 3)


def evaluation():
    """Seconds for 10,000 rows. The allowance is ten times the prediction, plus 5."""
    (X, y), lines = people(12_000, 30), {}
    for kind in ("BayesianClassifier", "BayesianRegressor", "NeuralClassifier", "NeuralRegressor"):
        y_of = y > 1 if kind.endswith("Classifier") else y
        model = getattr(howsure, kind)().fit(X[:2000], y_of[:2000])
        with tempfile.TemporaryDirectory() as folder:

            def report(model=model, y=y_of[2000:], path=f"{folder}/report.html"):
                howsure.evaluate(model, X[2000:], y).save_html(path)

            predicting = timed(lambda model=model: model.predict_dist(X[2000:]).to_frame())[1]
            lines[kind] = {"with the report": timed(report)[1], "allowance": 10 * predicting + 5}
    show(lines, 3)


def reading():
    """Seconds for a CSV of a million rows and 12 mixed columns."""
    with tempfile.TemporaryDirectory() as folder:
        people(10**6, 12)[0].to_csv(path := Path(folder, "table.csv"), index=False)
        ours, theirs = (quickest(lambda f=f: f(path)) for f in (howsure.read_table, pd.read_csv))
    show({"1,000,000 rows": {"read_table": ours, "pandas": theirs, "ratio": ours / theirs}}, 3)


def fitted(rows, folder):
    X, y = cohort(rows, 30, 0.2)
    model, seconds = timed(howsure.BayesianClassifier().fit, X, y)
    model.save(Path(folder, "model"))
    return seconds, model.converged_


def predicted(rows, folder):
    X, model = cohort(rows, 30, 0.2)[0], howsure.load(Path(folder, "model"))
    pd.DataFrame(X).add_prefix("x").to_parquet(Path(folder, "data.parquet"), row_group_size=50_000)
    return timed(lambda: model.predict_dist(X).to_frame())[1]


def growth():
    """The default Bayesian model on 30 columns, 20% blank. Memory includes the table."""
    lines = {}
    for rows in (10_000, 100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            (seconds, converged), _, memory = afresh(fitted, rows, folder)
            line = {"fit, s": seconds, "fit, GB": memory, "converged": str(converged)}
            line["predict, s"], _, line["predict, GB"] = afresh(predicted, rows, folder)
            files = [Path(folder, name) for name in ("model", "data.parquet", "out.csv")]
            line["command, s"], line["command, GB"], _ = command(
                *HOWSURE, "predict", *files[:2], "-o", files[2]
            )
        lines[f"{rows:,} rows"] = line
    show(lines, 3)


def fitted_wide(kind):
    model, seconds = timed(getattr(howsure, kind)().fit, *people(10**6, 100))
    return seconds, str(getattr(model, "converged_", ""))


def million():
    """A million rows of 100 mixed columns, a tenth blank. Memory includes making the table."""
    lines = {}
    for kind in ("BayesianRegressor", "NeuralRegressor"):
        (seconds, converged), _, memory = afresh(fitted_wide, kind)
        lines[kind] = {"fit, s": seconds, "GB": memory, "converged": converged}
    show(lines, 3)


def classes():
    """Seconds to fit 3 and 30 classes, from 3,000 rows of 10 numbers, a tenth blank."""
    lines = {}
    for kind in ("BayesianClassifier", "NeuralClassifier"):
        few, many = (afresh(fitted_classes, kind, count)[0] for count in (3, 30))
        lines[kind] = {"3 classes": few, "30 classes": many, "ratio": many / few}
    show(lines, 3)


def fitted_classes(kind, count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 10))
    y = (X @ rng.normal(0, 0.6, (10, count)) + rng.gumbel(size=(len(X), count))).argmax(axis=1)
    return timed(getattr(howsure, kind)().fit, blanked(rng, X, 0.1), y)[1]


def start_up():
    """Seconds for whole commands; the best of five."""

    def best(*words):
        return quickest(lambda: command(*words), 5)

    lines = {"--help": {"howsure": best(*HOWSURE, "--help")}}
    lines["--help"]["imports"] = best(sys.executable, "-c", "import pandas")
    imports, (X, y) = best(sys.executable, "-c", "import jax, pandas, sklearn"), people(300, 8)
    with tempfile.TemporaryDirectory() as folder:
        X[:1].to_csv(row := Path(folder, "row.csv"), index=False)
        for kind in ("BayesianRegressor", "NeuralRegressor"):
            getattr(howsure, kind)().fit(X, y).save(model := Path(folder, kind))
            seconds = best(*HOWSURE, "predict", model, row)
            lines[f"predict one row, {kind}"] = {"howsure": seconds, "imports": imports}
    show({k: line | {"ratio": line["howsure"] / line["imports"]} for k, line in lines.items()}, 3)


PARTS = [start_up, prediction, evaluation, reading, growth, million, classes]
