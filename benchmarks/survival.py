"""Times to an event on real cohorts, beside Cox regression and a random survival forest."""

import numpy as np
import pandas as pd
from sklearn.impute import IterativeImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import howsure
from benchmarks import peers
from benchmarks.common import resumed, show, table
from benchmarks.health import SUPPORT_LEAKS

FOLDS = 5
RIDGES = 0.003, 0.01, 0.03, 0.1, 0.3, 1
BLANKED_ROWS = 4500
"""A small cohort is blanked anew until it has about so many, as one mask moves its score by 2%."""
FOREST_TIMES = 50
"""The forest's time and memory grow with the distinct times, so these are rounded up to so many."""


def cohorts():
    """Each as inputs, and times with their status."""
    support = table("health/support2.csv")
    trial = table("health/ctn0094_opioid_treatment.csv").astype({"project": "category"})
    detox = table("health/help_baseline_followup.csv").dropna(subset=["dayslink", "link"])
    return {
        "SUPPORT2": (
            support.drop(columns=[*SUPPORT_LEAKS.split(), "hospdead"]),
            howsure.censored(support["d.time"], support["death"]),
        ),
        "CTN-0094": (
            trial.loc[:, "project":"per_day"],
            howsure.censored(trial["ctn0094_relapse_time"], trial["ctn0094_relapse_event"]),
        ),
        "HELP": (
            detox.loc[:, "age":"cesd_item_t"],
            howsure.censored(detox["dayslink"], detox["link"]),
        ),
    }


def ours(estimator):
    def fit(X, y, horizon):
        model = estimator().fit(X, y)
        return lambda new: model.predict_dist(new).at_most(horizon).proba()[:, 1]

    return fit


def kaplan_meier(X, y, horizon):
    from lifelines import KaplanMeierFitter

    event, time = y.dtype.names
    risk = 1 - KaplanMeierFitter().fit(y[time], y[event]).predict(horizon)
    return lambda new: np.full(len(new), risk)


def filler(X):
    """A function from a table to standardised numbers and indicators, with blanks imputed."""
    encoded = peers.indicators(X)
    varying = encoded.columns[encoded.nunique() > 1]
    imputer = IterativeImputer(random_state=0, min_value=-4, max_value=4)
    steps = make_pipeline(StandardScaler(), imputer).fit(encoded[varying])

    def filled(new):
        both = peers.indicators(pd.concat([X, new]))
        return pd.DataFrame(steps.transform(both[len(X) :][varying]))

    return filled


def cox(X, y, horizon):
    """With the ridge that does best on a held-out third of the training rows."""
    from lifelines import CoxPHFitter

    (event, time), filled = y.dtype.names, filler(X)
    rows = filled(X).assign(time=y[time], event=y[event]).rename(columns=str)
    is_held = np.arange(len(rows)) % 3 == 0

    def fitted(ridge, rows):
        return CoxPHFitter(penalizer=ridge).fit(rows.loc[:, rows.std() > 1e-9], "time", "event")

    ridge = max(RIDGES, key=lambda own: fitted(own, rows[~is_held]).score(rows[is_held]))
    model = fitted(ridge, rows)

    def risks(new):
        survival = model.predict_survival_function(filled(new).rename(columns=str), [horizon])
        return 1 - survival.to_numpy()[0]

    return risks


def forest(X, y, horizon):
    from sksurv.ensemble import RandomSurvivalForest

    (_, time), filled, y = y.dtype.names, filler(X), y.copy()
    grid = np.union1d(np.quantile(y[time], np.linspace(0, 1, FOREST_TIMES)), [horizon])
    y[time] = grid[np.searchsorted(grid, y[time])]
    model = RandomSurvivalForest(200, min_samples_leaf=15, random_state=0).fit(filled(X), y)
    place = np.searchsorted(model.unique_times_, horizon, "right") - 1
    return lambda new: 1 - model.predict_survival_function(filled(new), True)[:, place]


METHODS = {
    "Kaplan-Meier": kaplan_meier,
    "Cox regression": cox,
    "Random survival forest": forest,
    "BayesianRegressor": ours(howsure.BayesianRegressor),
    "NeuralRegressor": ours(howsure.NeuralRegressor),
}


def cross_validated(fit, X, y):
    """scikit-survival's Brier score of the out-of-fold risks, with and without half the cells."""
    from sksurv.metrics import brier_score

    event, time = y.dtype.names
    horizon = float(np.quantile(y[time], 0.5, method="lower"))
    seeds = range(max(BLANKED_ROWS // len(X), 1))
    tables = [X, *(X.mask(np.random.default_rng(seed).random(X.shape) < 0.5) for seed in seeds)]
    risks = np.empty((len(tables), len(y)))
    for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(X, y[event]):
        predict = fit(X.iloc[train], y[train], horizon)
        risks[:, test] = [predict(new.iloc[test]) for new in tables]
    as_given, *blanked = (brier_score(y, y, 1 - own, horizon)[1][0] for own in risks)
    return {"": as_given, ", half blank": np.mean(blanked)}


def brier():
    """The cross-validated Brier score at the median time."""
    lines = {method: {} for method in METHODS}
    for cohort, (X, y) in cohorts().items():
        for method, fit in METHODS.items():
            scores = resumed(f"survival {cohort} {method}", cross_validated, fit, X, y)
            lines[method] |= {cohort + case: score for case, score in scores.items()}
    show(lines)


PARTS = [brier]
