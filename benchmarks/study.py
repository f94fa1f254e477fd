"""A whole study: effects that can be reported, treatments, validation and the exported equation."""

import io

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold

import howsure
from benchmarks.common import nhanes_task, show, table, timed
from howsure.files.writing import write_csv
from tests.trials import EFFECT, looked_up, trial

TRIALS, PEOPLES_TRIALS, NOISE_TABLES = 120, 30, 40
QUICK = {"family": "gaussian", "chains": 2, "draws": 150}
"""The default model with short chains, and without the choice of a family. See `defaults`."""

BLANKS = {"complete": 0.0, "a fifth blank": 0.2}


def _judged(lines, truth):
    """From each trial's estimate and the ends of its interval."""
    estimate, lower, upper = np.transpose(lines)
    return {
        "mean": estimate.mean(),
        "truth": np.mean(truth),
        "se of the mean": np.std(estimate - truth) / np.sqrt(len(lines)),
        "95% covers": np.mean((lower <= truth) & (truth <= upper)),
        "width": np.mean(upper - lower),
    }


def _line(frame, name, estimate="mean"):
    return frame.loc[name, [estimate, "lower", "upper"]].to_numpy(float)


def effects():
    """The arm as one input among 21, in trials of 200."""
    lines = {}
    for name, blank in BLANKS.items():
        found = {"summary()": [], "shrunk=True": [], "least squares, with no blanks": []}
        for seed in range(TRIALS):
            X, y, _ = trial(seed, blank=blank)
            model = howsure.BayesianRegressor(**QUICK).fit(X.assign(arm=X["arm"] == "drug"), y)
            found["summary()"].append(_line(model.summary(0.95), "arm"))
            found["shrunk=True"].append(_line(model.summary(0.95, shrunk=True), "arm"))
            X, _, _ = trial(seed)
            exact = sm.OLS(y, sm.add_constant(X.assign(arm=1.0 * (X["arm"] == "drug")))).fit()
            found["least squares, with no blanks"].append(
                [exact.params["arm"], *exact.conf_int().loc["arm"]]
            )
        lines |= {
            f"{name}: {how}": {"trials": len(own), **_judged(own, EFFECT)}
            for how, own in found.items()
        }
    show(lines, 3)


def defaults():
    """Whether QUICK stands for the default settings, in the first 15 trials of each kind."""
    lines = {}
    for name, blank in BLANKS.items():
        ratios, families = [], []
        for seed in range(15):
            X, y, _ = trial(seed, blank=blank)
            models = [howsure.BayesianRegressor(**own).fit(X, y) for own in ({}, QUICK)]
            families.append(models[0].family_)
            tables = [
                own.summary().filter(like="arm", axis=0)[["mean", "sd"]].abs() for own in models
            ]
            ratios.append([own.to_numpy()[0] for own in tables])
        default, quick = np.mean(ratios, axis=0)
        lines[name] = dict(zip(("ratio of effects", "ratio of sds"), default / quick, strict=True))
        lines[name]["other family"] = sum(own != "gaussian" for own in families)
    show(lines, 3)


def _people(model, X, differences):
    drug = model.contrast(X).query("treatment == 'drug'")
    average = drug["difference"].mean()
    return {
        "90% covers": ((drug["lower"] <= differences) & (differences <= drug["upper"])).mean(),
        "sd between people": drug["difference"].std(),
        "its truth": differences.std(),
        "ranges without the average": (
            (drug["lower"] > average) | (drug["upper"] < average)
        ).mean(),
    }


def cohort():
    """`treatment=` in the same trials, where the effect is the same for everyone."""
    lines, people = {}, {}
    for name, blank in BLANKS.items():
        found, own = [], []
        for seed in range(TRIALS):
            X, y, differences = trial(seed, blank=blank)
            model = howsure.BayesianRegressor(treatment="arm", **QUICK).fit(X, y)
            found.append(_line(model.contrast(X, 0.95, average=True), 1, "difference"))
            own.append(_people(model, X[:50], differences[:50]))
        lines[name], people[name] = _judged(found, EFFECT), pd.DataFrame(own).mean().to_dict()
    show(lines, 3)
    show(people, 3)


def people():
    """New people's contrasts, where the effect grows by so much for each sd of one input."""
    lines = {}
    for modifier, blank in ((0.25, 0.0), (0.5, 0.0), (0.5, 0.2)):
        found = []
        for seed in range(PEOPLES_TRIALS):
            X, y, differences = trial(seed, 300, blank=blank, modifier=modifier)
            model = howsure.BayesianRegressor(treatment="arm", **QUICK).fit(X[:200], y[:200])
            found.append(_people(model, X[200:], differences[200:]))
        found = pd.DataFrame(found)
        lines[f"{modifier}, {blank:.0%} blank"] = {
            **found.mean(),
            "se of the coverage": found["90% covers"].sem(),
        }
    show(lines, 3)


def noise():
    """`validate` on 200 rows of 10 inputs that say nothing. Short chains and lines, for speed."""
    found, claims = [], 0
    for seed in range(NOISE_TABLES):
        rng = np.random.default_rng(seed)
        model = howsure.BayesianClassifier(smooth=False, chains=1, draws=60)
        result = howsure.validate(model, rng.normal(size=(200, 10)), rng.random(200) < 0.4)
        found.append(_line(result.scores, "auc", "estimate"))
        claims += "better than" in " ".join(result.sentences())
    show({"AUC": {**_judged(found, 0.5), "called better than no inputs": claims}}, 3)


def _help():
    rows = table("health/help_baseline_followup.csv")
    return rows.loc[:, "age":"cesd_item_t"], rows["depressed_6m"]


def by_hand():
    """Five repeats of five folds on HELP, against a loop of default fits on other folds."""
    X, y = _help()
    result, seconds = timed(howsure.validate, howsure.BayesianClassifier(), X, y)
    known = np.flatnonzero(y.notna())

    def loop():
        risks = np.zeros((5, len(known)))
        splits = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=1).split(
            known, y[known]
        )
        for place, (_, test) in enumerate(splits):
            model = howsure.BayesianClassifier().fit(X.drop(known[test]), y.drop(known[test]))
            risks[place // 5, test] = model.predict_proba(X.loc[known[test]])[:, 1]
        return risks

    risks, slow = timed(loop)
    scorers = {"auc": roc_auc_score, "log_loss": log_loss}
    ours, apparent = result.scores, howsure.evaluate(result.estimator, X, y).scores
    lines = {
        "validate": {**ours["estimate"][list(scorers)], "seconds": seconds},
        "its lower end": ours["lower"][list(scorers)].to_dict(),
        "its upper end": ours["upper"][list(scorers)].to_dict(),
        "by hand": {
            name: np.mean([score(y[known], own) for own in risks])
            for name, score in scorers.items()
        }
        | {"seconds": slow},
        "apparent": apparent["estimate"][list(scorers)].to_dict(),
    }
    show(lines, 3)


def equation():
    """Risks worked out from the exported CSV against `predict_proba`, in points."""
    (X, y), tests = nhanes_task()
    lines = {}
    for name, (training, new) in {
        "HELP": (_help(), _help()[0]),
        "NHANES": ((X, y), tests["(a)"][0]),
    }.items():
        model = howsure.BayesianClassifier().fit(*training)
        write_csv([model.equation().astype({"value": str, "value_2": str})], stream := io.BytesIO())
        points = pd.read_csv(io.BytesIO(stream.getvalue()), keep_default_na=False)
        new = new[model.predict_dist(new).to_frame()["blanks"] == 0]
        scores, risks = looked_up(points, new, "score"), model.predict_proba(new)[:, 1]
        errors = 100 * np.abs(expit(scores).mean(axis=1) - risks)
        lines[name] = {
            "rows": len(new),
            "outside the tables": int(np.isnan(errors).sum()),
            "mean error": np.nanmean(errors),
            "largest": np.nanmax(errors),
            "over 1": int((errors > 1).sum()),
            "largest, by `mean` alone": 100 * np.nanmax(np.abs(expit(scores.mean(axis=1)) - risks)),
            "lines": len(points),
        }
    show(lines, 2)


PARTS = [effects, defaults, cohort, people, noise, by_hand, equation]
