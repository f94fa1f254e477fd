"""The Bayesian model on real cohorts."""

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline

import howsure
from benchmarks import peers, rivals
from benchmarks.common import FIVE, by_rival, log_loss, nhanes_task, show, table, timed

SUPPORT_LEAKS = (
    "sno death d.time slos charges totcst totmcst avtisst sfdm2 dnr dnrday surv2m surv6m prg2m "
    "prg6m sps aps adlsc"
)


def holds(model, X, given):
    """How often the 90% interval from some columns holds the risk from all of them."""
    lower, upper = (end[:, 1] for end in model.predict_dist(X[given]).proba_interval(0.9))
    risk = model.predict_proba(X)[:, 1]
    return np.mean((lower <= risk) & (risk <= upper))


def nhanes():
    """Log loss on the NHANES task, and what else one default model does there."""
    (X, y), tests = nhanes_task()
    model, seconds = timed(howsure.BayesianClassifier().fit, X, y)
    lines = {"howsure": {"fit, s": seconds} | {k: log_loss(model, *t) for k, t in tests.items()}}
    encoded = peers.indicators(X)
    peer, seconds = timed(peers.iterative_logistic().fit, encoded, y)
    line = lines["IterativeImputer, logistic regression"] = {"fit, s": seconds}
    for name, (new, truth) in tests.items():
        both = peers.indicators(pd.concat([X, new]))[encoded.columns]
        line[name] = metrics.log_loss(truth, peer.predict_proba(both[len(X) :]))
    news = [new for new, _ in tests.values()]
    chances, seconds = by_rival(rivals.catboost_classes, X, y, news, True)
    line = lines["CatBoost, with blanked copies"] = {"fit, s": seconds}
    for (name, (_, truth)), own in zip(tests.items(), chances, strict=True):
        line[name] = metrics.log_loss(truth, own)
    show(lines)

    complete = tests["(a)"][0].dropna()
    print(f"Five answers' interval holds the full risk: {holds(model, complete, FIVE):.1%}")
    _questions(model, *tests["(a)"])
    _recalibration(model, *tests["(d)"])


def _questions(model, X, y):
    """Each person is asked five questions in turn. One that they left blank is not repeated."""
    asked = np.zeros(X.shape, dtype=bool)
    for _ in range(5):
        worth = model.ask_next(X.where(asked))[X.columns].to_numpy()
        asked[np.arange(len(X)), np.where(asked, -1, worth).argmax(axis=1)] = True
    at_random = np.random.default_rng(0).permuted(asked, axis=1)
    choices = {"ask_next": X.where(asked), "at random": X.where(at_random), "those of (c)": X[FIVE]}
    show({"five questions": {name: log_loss(model, new, y) for name, new in choices.items()}})


def _recalibration(model, X, y):
    print(*howsure.evaluate(model, X, y).sentences(), sep="\n")
    some, rest, known, truth = train_test_split(X, y, train_size=1000, random_state=0)
    risk = model.recalibrate(some, known).predict_proba(rest)[:, 1].mean()
    print(f"Recalibrated on 1,000 rows: {risk:.1%} predicted, {truth.mean():.1%} observed.")


def totals():
    """Coverage of the all-answers risk, when a total is blank along with its items."""
    rows = (
        table("health/nhanes_phq9.csv").dropna(subset="phq9_total").sample(12_000, random_state=0)
    )
    items = [*rows.loc[:, "phq1_interest":"phq9_self_harm"], "phq9_total"]
    X, y = rows[FIVE + items], rows["saw_mental_health_professional"]
    model = howsure.BayesianClassifier().fit(X[:8000], y[:8000])
    cases = {"all items blank": FIVE, "two items given": FIVE + items[:2]}
    show({name: {"coverage": holds(model, X[8000:].dropna(), c)} for name, c in cases.items()})


def help_study():
    """Cross-validated log loss of depression after six months."""
    rows = table("health/help_baseline_followup.csv").dropna(subset="depressed_6m")
    X, y = rows.loc[:, "age":"cesd_item_t"], rows["depressed_6m"]
    folds = list(RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0).split(X, y))
    line = {"base rate": metrics.log_loss(y, np.full(len(y), y.mean()))}
    for name, settings in {"default": {}, "smooth=False": {"smooth": False}}.items():
        model = howsure.BayesianClassifier(**settings)
        line[name] = np.mean(
            [log_loss(model.fit(X.iloc[a], y.iloc[a]), X.iloc[b], y.iloc[b]) for a, b in folds]
        )
    show({"HELP": line})


def few_columns():
    """Log loss from four random columns, less that of a logistic regression refitted on them."""
    trial = table("health/ctn0094_opioid_treatment.csv").astype({"project": "category"})
    survey = table("health/osmi_2014.csv").drop(columns=["Timestamp", "Age", "work_interfere"])
    support = table("health/support2.csv").drop(columns=SUPPORT_LEAKS.split())
    cohorts = {
        "CTN-0094": (trial.loc[:, "project":"per_day"], trial["ctn0094_relapse_event"]),
        "OSMI": (survey.drop(columns="treatment"), survey["treatment"]),
        "SUPPORT2": (support.drop(columns="hospdead"), support["hospdead"]),
    }
    lines, rng = {}, np.random.default_rng(0)

    def refitted(given, fill):
        peer = make_pipeline(peers.median_filled(), LogisticRegression(max_iter=1000))
        peer.fit(old[given].fillna(fill), known)
        return metrics.log_loss(truth, peer.predict_proba(new[given].fillna(fill)))

    for name, (X, y) in cohorts.items():
        old, new, known, truth = train_test_split(X, y, test_size=0.3, random_state=0, stratify=y)
        model, seconds = timed(howsure.BayesianClassifier().fit, old, known)
        gaps = []
        for given in (list(rng.choice(X.columns, 4, replace=False)) for _ in range(20)):
            levels = old[given].select_dtypes(exclude="number").mode()[:1].to_dict("records")
            ours = log_loss(model, new[given], truth)
            gaps.append([ours - refitted(given, fill) for fill in ([*levels, {}][0], {})])
        filled, own_level = np.transpose(gaps)
        lines[name] = {"mean of 20": filled.mean(), "worst": filled.max(), "fit, s": seconds}
        lines[name]["mean, if a blank is a level"] = own_level.mean()
    show(lines, 2)


def net_benefit():
    """The largest difference from the package dcurves."""
    from dcurves import dca

    rows = table("health/ctn0094_opioid_treatment.csv")
    X, y = rows.loc[:, "project":"marital"], rows["ctn0094_relapse_event"]
    model = howsure.BayesianClassifier().fit(X, y)
    ours = howsure.evaluate(model, X, y).net_benefit
    risks = pd.DataFrame({"y": y, "risk": model.predict_proba(X)[:, 1]})
    theirs = dca(risks, "y", ["risk"], list(ours["threshold"])).groupby("model")["net_benefit"]
    pairs = {"model": "risk", "all": "all"}
    gaps = {a: np.abs(ours[a].to_numpy() - theirs.get_group(b)).max() for a, b in pairs.items()}
    show({"net benefit": gaps})


PARTS = [nhanes, totals, help_study, few_columns, net_benefit]
