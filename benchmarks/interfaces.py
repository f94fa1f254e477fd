"""Every feature through each interface that has it, cold and warm, beside two baselines.

Cold is the first call in a new process with nothing compiled; for the command line, the whole
command. Warm is the next, if the first was short. Memory is the process's peak, with its table.

A fit and `howsure predict` always get the whole table. Any other feature that would outlast
--patience gets a tenth of the rows, or a hundredth, and the table says how many.
"""

import os
import re
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import pandas as pd

import howsure
from benchmarks import peers
from benchmarks.common import HOWSURE, OPTIONS, afresh, command, people, show, timed
from benchmarks.web import post, serving

KINDS = {"bayes": "BayesianRegressor", "mdn": "NeuralRegressor"}
LONGEST_REPEATED = 5
ROW_BY_ROW = {
    "predict": lambda model, X, y: model.predict(X),
    "intervals": lambda model, X, y: model.predict_dist(X).to_frame(),
    "quantiles": lambda model, X, y: model.predict_dist(X).quantile([0.1, 0.25, 0.5, 0.75, 0.9]),
    "modes": lambda model, X, y: model.predict_dist(X).modes(),
    "explain": lambda model, X, y: model.explain(X),
    "ask next": lambda model, X, y: model.ask_next(X),
    "evaluate": howsure.evaluate,
}
FITS = {
    "impute": lambda model, X, y: howsure.BayesianImputer().fit_transform(X),
    "compare": lambda model, X, y: howsure.compare([model], X, y, folds=2),
}


def first(rows):
    """X and y, from the table in the working folder."""
    X = pd.read_parquet("table.parquet")[:rows].copy()
    return X, X.pop("y")


def twice(run):
    """`run` gives seconds."""
    cold = run()
    return {"cold": cold, "warm": run() if cold < LONGEST_REPEATED else ""}


def affordable(rows, seconds):
    while seconds > OPTIONS["patience"] and rows > 100:
        rows, seconds = rows // 10, seconds / 10
    return rows


def call(feature, method, rows):
    (X, y), kind = first(rows), getattr(howsure, KINDS[method])
    if feature == "fit":
        return twice(lambda: timed(lambda: kind().fit(X, y).save("model"))[1])
    if feature == "load":
        return twice(lambda: timed(howsure.load, "model")[1])
    model = howsure.load("model")
    return twice(lambda: timed((ROW_BY_ROW | FITS)[feature], model, X, y)[1])


def forecast(rows):
    """The seconds that each feature would take, from as few rows as give a fair timing."""
    (X, y), model, found = first(rows), howsure.load("model"), {}
    for feature, work in ROW_BY_ROW.items():
        work(model, X[:2], y[:2])
        count = 10
        while (seconds := timed(work, model, X[:count], y[:count])[1]) < 0.4 and count < rows:
            count *= 4
        found[feature] = seconds * rows / min(count, rows)
    return found


def library(feature, method, rows):
    line, _, memory = afresh(call, feature, method, rows)
    return {"rows": rows, **line, "GB": memory}


def command_line(rows, *words):
    if not (data := Path(f"{rows}.csv")).exists():
        pd.concat(first(rows), axis=1).to_csv(data, index=False)
    words, peaks = [data if word == "DATA" else word for word in words], []

    def run():
        seconds, memory, _ = command(*HOWSURE, *words)
        peaks.append(memory)
        return seconds

    with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, XDG_CACHE_HOME=empty):
        return {"rows": rows, **twice(run), "GB": max(peaks)}


def http(rows):
    """A long table goes in as many requests as the server's limits ask for."""
    X, lines = first(rows)[0], {}

    def parts(cells):
        size = min(cells // X.shape[1], 200_000)
        return (X[at : at + size] for at in range(0, rows, size))

    def records(part):
        return part.astype(object).where(part.notna(), None).to_dict("records")

    requests = {
        "intervals, JSON": (rows, "predict", [{"rows": records(part)} for part in parts(80_000)]),
        "intervals, upload": (rows, "table", [p.to_csv().encode() for p in parts(2_000_000)]),
        "a page update": (1, "view", [{"answers": row} for row in records(X[:1])]),
    }
    for name, (count, path, bodies) in requests.items():
        with serving("model") as (port, process):

            def send(port=port, path=path, bodies=bodies):
                return sum(timed(post, port, f"/api/{path}", body)[1] for body in bodies)

            line = lines[f"HTTP: {name}"] = {"rows": count, **twice(send)}
            status = Path(f"/proc/{process}/status").read_text()
            line["GB"] = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1e6
    return lines


def ours(method, rows):
    lines = {"fit": library("fit", method, rows), "load": library("load", method, rows)}
    fit = lines["fit"]["cold"]
    seconds = afresh(forecast, rows)[0] | dict.fromkeys(FITS, fit)
    for feature, expected in seconds.items():
        if feature != "impute" or method == "bayes":
            lines[feature] = library(feature, method, affordable(rows, expected))
    study, few = ["DATA", "--target", "y", "--method", method], affordable(rows, fit)
    commands = {
        "fit": (few, *study, "-o", "other"),
        "show": (100, "model"),
        "predict": (rows, "model", "DATA", "-o", "out.csv"),
        "evaluate": (lines["evaluate"]["rows"], "model", "DATA"),
        "compare": (few, *study, "--folds", 2),
    }
    for name, (count, *words) in commands.items():
        lines[f"howsure {name}"] = command_line(count, name, *words)
    return lines | http(affordable(rows, 3 * seconds["intervals"]))


def baseline(name, rows):
    X, y = first(rows)
    X, model = (
        (peers.indicators(X), peers.iterative_ridge()) if name == "ridge" else (X, peers.boosting())
    )
    return timed(model.fit, X, y)[1], timed(model.predict, X)[1]


def baselines(rows):
    """Boosting gives no uncertainty. The ridge needs twenty passes to give that of the blanks."""
    lines = {}
    for name, title in (("boosting", "Boosting"), ("ridge", "IterativeImputer, BayesianRidge")):
        count = rows if name == "boosting" else min(rows, 1000)
        while True:
            (fit, predict), _, memory = afresh(baseline, name, count)
            if count == rows or 10 * fit > OPTIONS["patience"]:
                break
            count *= 10
        lines[f"{title}: fit"] = {"rows": count, "seconds": fit, "GB": memory}
        lines[f"{title}: one pass"] = {"rows": count, "seconds": predict}
    return lines


def measure(rows, *widths):
    for width in widths:
        with tempfile.TemporaryDirectory() as folder, chdir(folder), patch.dict(os.environ):
            os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
            pd.concat(people(rows, width), axis=1).to_parquet("table.parquet")
            print(f"Baselines, {rows:,} x {width}\n")
            show(baselines(rows), 2)
            for method in KINDS:
                print(f"{method}, {rows:,} x {width}\n")
                show(ours(method, rows), 2)


def hundred():
    """Seconds, at 100 rows."""
    measure(100, 8, 100)


def ten_thousand():
    """Seconds, at 10,000 rows."""
    measure(10_000, 8, 100)


def million():
    """Seconds, at 1,000,000 rows."""
    measure(1_000_000, 8)


def million_wider():
    """Seconds, at 1,000,000 rows of 30 columns."""
    measure(1_000_000, 30)


PARTS = [hundred, ten_thousand, million, million_wider]
