"""Very wide tables, against mean filling, PCA and logistic regression."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import howsure
from benchmarks import peers
from benchmarks.common import afresh, log_loss, show, table, timed

COLUMNS, FACTORS = 10_000, 20


def cohort(rows, seed):
    """Normal, skewed, yes/no and five-point columns, a quarter blank; outcomes; and two truths.

    Outcomes follow hidden factors. An interval is for the risk given every answer, which differs a
    little from the hidden risk, as even 10,000 answers do not pin the factors down.
    """
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed)
    scores, columns = rng.standard_normal((rows, FACTORS)), {}
    precision, pull = np.eye(FACTORS), np.zeros((rows, FACTORS))
    for place in range(COLUMNS):
        loadings = fixed.normal(0, 0.45, FACTORS) * (fixed.random(FACTORS) < 0.2)
        signal, cut = scores @ loadings, fixed.uniform(0, 1.5)
        x = signal + rng.standard_normal(rows)
        x = [x, np.exp(x / 2), x > cut, np.digitize(x, [-1, 0, 1, 2])][place % 4]
        columns[f"q{place}"] = np.where(rng.random(rows) < 0.25, np.nan, x).astype(np.float32)
        slope = np.cov(signal, x)[0, 1] / (signal.var() + 1e-12)
        rest, loadings = x - slope * signal, slope * loadings
        precision += np.outer(loadings, loadings) / rest.var()
        pull += np.outer(x - rest.mean(), loadings / rest.var())
    coef = fixed.normal(0, 0.35, FACTORS)
    risks = {"hidden": scores, "every answer's": pull @ np.linalg.inv(precision)}
    risks = {name: expit(known @ coef - 1) for name, known in risks.items()}
    return pd.DataFrame(columns), (rng.random(rows) < risks["hidden"]).astype(int), risks


def pipeline(components):
    steps = SimpleImputer(), StandardScaler(), PCA(components, random_state=0)
    return make_pipeline(*steps, LogisticRegression(max_iter=1000))


def fitted(method):
    X, y, _ = cohort(7000, 1)
    model = howsure.BayesianClassifier() if method == "howsure" else pipeline(FACTORS)
    line = {"fit, s": timed(model.fit, X, y)[1]}
    del X
    line["converged"] = str(getattr(model, "converged_", ""))
    new, truth, risks = cohort(1500, 2)
    few = new.where(np.random.default_rng(0).random(new.shape) < 100 / (0.75 * COLUMNS))
    for name, rows in {"all answers": new, "100 answers": few}.items():
        if method == "howsure":
            found = model.predict_dist(rows).to_frame()
            line[f"log loss, {name}"] = metrics.log_loss(truth, found["probability"])
            for kind, risk in risks.items():
                inside = (found["probability_lower"] <= risk) & (risk <= found["probability_upper"])
                line[f"covers {kind} risk, {name}"] = inside.mean()
        else:
            line[f"log loss, {name}"] = metrics.log_loss(truth, model.predict_proba(rows))
    return line


def simulated():
    """7,000 x 10,000. The pipeline is told the true number of factors. Memory includes the data."""
    runs = {method: afresh(fitted, method) for method in ("howsure", "pipeline")}
    show({method: line | {"peak GB": memory} for method, (line, _, memory) in runs.items()}, 3)


def real():
    """All 788 columns of HELP at baseline, for depression at the first follow-up; five folds."""
    visits = table("health/help_full_long.csv")
    later = visits[visits["TIME"] == 6].set_index("ID")["CES_D"].dropna()
    X = visits[visits["TIME"] == 0].set_index("ID").loc[later.index]
    y, encoded, found = (later >= 16).astype(int), peers.indicators(X).dropna(axis=1, how="all"), []
    for old, new in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        model, seconds = timed(howsure.BayesianClassifier().fit, X.iloc[old], y.iloc[old])
        risks = pipeline(10).fit(encoded.iloc[old], y.iloc[old]).predict_proba(encoded.iloc[new])
        found.append(
            {
                "fit, s": seconds,
                "howsure": log_loss(model, X.iloc[new], y.iloc[new]),
                "pipeline": metrics.log_loss(y.iloc[new], risks),
                "base rate": metrics.log_loss(y.iloc[new], np.full(len(new), y.iloc[old].mean())),
            }
        )
    show({f"{len(y)} people": pd.DataFrame(found).mean().to_dict()}, 3)


PARTS = [simulated, real]
