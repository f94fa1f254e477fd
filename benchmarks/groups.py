"""Wells and patients: totals over a zone, and learning from a history."""

import numpy as np
import pandas as pd

import howsure
from benchmarks.common import resumed, show, table, timed

METHODS = {"Bayesian": howsure.BayesianRegressor, "network": howsure.NeuralRegressor}
ZONE_METRES, LEAST_ZONE_ROWS, PAY = 30, 100, 0.2
VISIT = ["ID", "TIME", "MCS", "PCS", "PSS_FR"]
FOLDS, FIRST_TEST_MONTH = 3, 12


def held(averages, truth):
    is_full = truth.size() >= LEAST_ZONE_ROWS
    means = truth.mean()
    return ((averages["lower"] <= means) & (means <= averages["upper"]))[is_full].tolist()


def zones_of(method, logs, well, together):
    old, new = logs[logs["WELL"] != well], logs[logs["WELL"] == well]
    settings = {"group": "WELL", "along": "DEPTH"} if together else {}
    columns = ["IP", "IS", *settings.values()]
    prediction = METHODS[method](**settings).fit(old[columns], old["NPHI"]).predict_dist(new)
    zone = new["DEPTH"] // ZONE_METRES
    return {
        "mean porosity": held(prediction.average(by=zone), new["NPHI"].groupby(zone)),
        "net pay": held(
            prediction.at_least(PAY).average(by=zone), (new["NPHI"] >= PAY).groupby(zone)
        ),
    }


def zones():
    """How often 90% ranges hold the averages of 30 m zones, leaving out one well at a time."""
    logs = table("wells/force2020_7wells.csv")[["WELL", "DEPTH", "IP", "IS", "NPHI"]].dropna()
    lines = {}
    for method, together in [("Bayesian", True), ("network", True), ("network", False)]:
        by_well = [
            resumed(f"zones/{method}-{together}-{place}", zones_of, method, logs, well, together)
            for place, well in enumerate(logs["WELL"].unique())
        ]
        found = pd.concat(map(pd.DataFrame, by_well))
        name = method if together else f"{method}, rows as independent"
        lines[name] = {"zones": len(found), **found.mean()}
    show(lines, 3)


def history():
    """The CRPS for the later CES-D of new patients in HELP, who were seen at months 0 and 6."""
    visits = table("health/help_full_long.csv").dropna(subset="CES_D")
    X, y = visits[VISIT], visits["CES_D"]
    people = X["ID"].unique()
    fold_of = X["ID"].map(
        pd.Series(np.random.default_rng(0).permutation(len(people)) % FOLDS, people)
    )
    lines = {}
    for method, estimator in METHODS.items():
        scores, seconds = {"no history": [], "with_history": [], "refit": []}, []
        for fold in range(FOLDS):
            is_old, is_early = fold_of != fold, X["TIME"] < FIRST_TEST_MONTH
            is_history, is_test = ~is_old & is_early, ~is_old & ~is_early
            model = estimator(group="ID").fit(X[is_old], y[is_old])
            sharpened, took = timed(model.with_history, X[is_history], y[is_history])
            refit = estimator(group="ID").fit(X[~is_test], y[~is_test])
            for name, own in zip(scores, (model, sharpened, refit), strict=True):
                scores[name].extend(own.predict_dist(X[is_test]).crps(y[is_test]))
            seconds.append(took / X["ID"][is_history].nunique())
        lines[method] = {name: np.mean(own) for name, own in scores.items()}
        lines[method]["ms a patient"] = 1000 * np.mean(seconds)
    show(lines, 3)


PARTS = [zones, history]
