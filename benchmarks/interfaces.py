"""Every feature through each interface, cold and warm, beside a peer or a stated baseline.

Cold is the first call in a new process, after imports; for the command line, the whole command.
"""

import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

import howsure
from benchmarks import peers
from benchmarks.common import HOWSURE, afresh, command, quickest, show, timed
from benchmarks.web import post, serving
from tests import oracles

KINDS = {"bayes": "BayesianRegressor", "mdn": "NeuralRegressor"}
WIDTHS = {"narrow": 8, "wide": 100}
MOST_CELLS = {"compare": 1e5, "modes": 1e6, "explain": 1e5, "ask next": 1e5}
"""Features for one person or one study are not timed on tables larger than these."""


def people(rows, columns):
    """Numbers, skewed numbers, yes/no and text, a tenth blank; and a score."""
    rng = np.random.default_rng(rows + columns)
    X = oracles.inputs(rng, rows, columns, 0.4)
    y = X[:, :8] @ rng.normal(0, 0.5, 8) + np.abs(X[:, 0]) + rng.normal(size=rows)
    kinds = (
        lambda x: np.round(50 + 10 * x),
        lambda x: np.round(np.exp(x / 2), 3),
        lambda x: pd.Categorical.from_codes((x > 0.5) * 1, ["no", "yes"]),
        lambda x: pd.Categorical.from_codes(np.digitize(x, [-0.5, 0.7]), ["low", "mid", "high"]),
    )
    table = pd.DataFrame({f"q{place}": kinds[place % 4](x) for place, x in enumerate(X.T)})
    return oracles.blanked(rng, table, 0.1), pd.Series(np.round(y, 3), name="y")


def library(method, rows, columns, folder):
    X, y = people(rows, columns)
    model, path = getattr(howsure, KINDS[method])(), Path(folder, "model")
    features = {
        "fit": lambda: model.fit(X, y).save(path),
        "load": lambda: howsure.load(path),
        "predict": lambda: model.predict(X),
        "intervals": lambda: model.predict_dist(X).to_frame(),
        "quantiles": lambda: model.predict_dist(X).quantile([0.1, 0.25, 0.5, 0.75, 0.9]),
        "modes": lambda: model.predict_dist(X).modes(),
        "impute": lambda: howsure.BayesianImputer().fit_transform(X),
        "explain": lambda: model.explain(X),
        "ask next": lambda: model.ask_next(X),
        "evaluate": lambda: howsure.evaluate(model, X, y),
        "compare": lambda: howsure.compare([clone(model)], X, y, folds=2),
    }
    lines = {}
    for name, work in features.items():
        if X.size <= MOST_CELLS.get(name, np.inf) and (name != "impute" or method == "bayes"):
            cold = timed(work)[1]
            lines[name] = {"cold": cold, "warm": timed(work)[1] if cold < 3 else ""}
            lines[name]["GB so far"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return lines


def outside(method, X, y, folder):
    model, data = Path(folder, "model"), Path(folder, "data.csv")
    X.assign(y=y).to_csv(data, index=False)
    study = [data, "--target", "y", "--method", method]
    commands = {
        "intervals": ["predict", model, data, "-o", Path(folder, "out.csv")],
        "load": ["show", model],
    }
    if X.size <= MOST_CELLS["compare"]:
        commands["fit"] = ["fit", *study, "-o", Path(folder, "other")]
        commands["evaluate"] = ["evaluate", model, data]
        commands["compare"] = ["compare", *study, "--folds", 2]
    lines = {}
    for name, words in commands.items():
        seconds, memory, _ = command(*HOWSURE, *words)
        lines[name] = {"command": seconds, "its GB": memory}
    rows = X[: 100_000 // X.shape[1]].astype(object)
    rows = rows.where(rows.notna(), None).to_dict("records")
    with serving(model) as port:
        if len(rows) == len(X):
            lines["intervals"]["HTTP"] = timed(post, port, "/api/predict", {"rows": rows})[1]
    return lines


def baseline(X, y):
    """Median filling and gradient boosting, which give no uncertainty."""
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.pipeline import make_pipeline

    model = make_pipeline(peers.median_filled(), HistGradientBoostingRegressor(random_state=0))
    return {"fit": timed(model.fit, X, y)[1], "predict": timed(model.predict, X)[1]}


def measure(rows, widths):
    for width in widths:
        X, y = people(rows, WIDTHS[width])
        plain = baseline(X, y)
        for method in KINDS:
            with tempfile.TemporaryDirectory() as folder:
                lines = afresh(library, method, rows, WIDTHS[width], folder)[0]
                for name, line in outside(method, X, y, folder).items():
                    lines[name] |= line
            for name, seconds in plain.items():
                lines[name]["boosting"] = seconds
            print(f"{method}, {rows:,} x {WIDTHS[width]}\n")
            show(lines, 2)


def hundred():
    """Seconds, at 100 rows."""
    measure(100, WIDTHS)


def ten_thousand():
    """Seconds, at 10,000 rows."""
    measure(10_000, WIDTHS)


def million():
    """Seconds, at 1,000,000 rows."""
    measure(1_000_000, ["narrow"])


def start_up():
    """Seconds for whole commands; the best of five."""

    def best(*words):
        return quickest(lambda: command(*words), 5)

    lines = {"--help": {"howsure": best(*HOWSURE, "--help")}}
    lines["--help"]["imports"] = best(sys.executable, "-c", "import pandas")
    imports, (X, y) = best(sys.executable, "-c", "import jax, pandas, sklearn"), people(300, 8)
    with tempfile.TemporaryDirectory() as folder:
        X[:1].to_csv(row := Path(folder, "row.csv"), index=False)
        for method, kind in KINDS.items():
            getattr(howsure, kind)().fit(X, y).save(model := Path(folder, method))
            seconds = best(*HOWSURE, "predict", model, row)
            lines[f"predict one row, {method}"] = {"howsure": seconds, "imports": imports}
    show({k: line | {"ratio": line["howsure"] / line["imports"]} for k, line in lines.items()}, 3)


PARTS = [start_up, hundred, ten_thousand, million]
