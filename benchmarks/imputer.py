"""BayesianImputer against predictive mean matching (statsmodels) and miceforest."""

import numpy as np
import pandas as pd
from scipy import stats

import howsure
from benchmarks import subsets
from benchmarks.common import resumed, show, table, timed

TABLES, ROWS, BLANK_SHARE = 20, 1500, 0.2
STUDIES, STUDY_ROWS, STUDY_BLANK_SHARE = 150, 500, 0.3
NHANES = "age sex bmi sleep_hours income_poverty_ratio phq9_total saw_mental_health_professional"
SUPPORT = "age num.co scoma meanbp wblc hrt resp temp crea sod totcst hospdead"


def real_tables():
    """Their complete rows, as numbers, which is what statsmodels takes."""
    nhanes = table("health/nhanes_phq9.csv")[NHANES.split()].dropna()
    found = {
        "NHANES": pd.get_dummies(nhanes, drop_first=True),
        "SUPPORT2": table("health/support2.csv")[SUPPORT.split()],
        "HELP": table("health/help_baseline_followup.csv").loc[:, "age":"cesd_item_a"],
        "wells": table("wells/force2020_7wells.csv")[[*subsets.LOGS, "NPHI"]],
        "concrete": table("uci/concrete/data.csv"),
    }
    numbers = {name: own.select_dtypes(["number", "bool"]).dropna() for name, own in found.items()}
    return {name: own.astype(float) for name, own in numbers.items()}


def ours(holed):
    return howsure.BayesianImputer().fit(holed).sample(holed, TABLES)


def matching(holed):
    from statsmodels.imputation.mice import MICEData

    chain, tables = MICEData(holed, rng=0), []
    chain.update_all(10)
    for _ in range(TABLES):
        chain.update_all(3)
        tables.append(chain.data.copy())
    return tables


def miceforest(holed):
    from miceforest import ImputationKernel

    kernel = ImputationKernel(holed, num_datasets=TABLES, random_state=0)
    kernel.mice(3)
    return [kernel.complete_data(number) for number in range(TABLES)]


def scored(method, whole, holed):
    """The CRPS of the fills, in each column's sds; and the seconds."""
    tables, seconds = timed(method, holed)
    fills, is_blank = np.sort(tables, axis=0), holed.isna().to_numpy()
    pairs = (2 * np.arange(TABLES) - TABLES + 1) / (TABLES * (TABLES - 1))
    crps = np.abs(fills - whole.to_numpy()).mean(axis=0) - np.tensordot(pairs, fills, 1)
    return (crps / whole.std().to_numpy())[is_blank].mean(), seconds


def accuracy():
    """CRPS and seconds for 20 tables, with a fifth of the cells blanked at random."""
    lines = {}
    for name, whole in real_tables().items():
        whole = whole.sample(min(ROWS, len(whole)), random_state=0).reset_index(drop=True)
        whole = whole.set_axis([f"x{place}" for place in range(whole.shape[1])], axis=1)
        holed = whole.mask(np.random.default_rng(0).random(whole.shape) < BLANK_SHARE)
        holed.iloc[holed.isna().all(axis=1)] = whole[holed.isna().all(axis=1)]
        found = {"ours": scored(ours, whole, holed)}
        for peer in (matching, miceforest):
            key = f"imputer/{peer.__name__}-{name}"
            found[peer.__name__] = resumed(key, scored, peer, whole, holed)
        lines[name] = {method: crps for method, (crps, _) in found.items()}
        lines[name] |= {f"{method}, s": seconds for method, (_, seconds) in found.items()}
    show(lines, 3)


def severe_scores():
    """Shares of PHQ-9 totals, where 40% are blanked among the 34 inputs of NHANES."""
    rows = table("health/nhanes_phq9.csv").dropna(subset="phq9_total")
    X = rows.loc[:, "age":"saw_mental_health_professional"]
    is_blank = np.random.default_rng(0).random(len(X)) < 0.4
    holed = X.assign(total=rows["phq9_total"].mask(is_blank))
    fills = pd.concat([own["total"][is_blank] for own in ours(holed)])
    lines = {"real": rows["phq9_total"][is_blank], "filled": fills}
    shares = {"0": (0, 0), "10 or more": (10, 27), "20 or more": (20, 27)}
    show(
        {k: {n: v.between(*ends).mean() for n, ends in shares.items()} for k, v in lines.items()}, 3
    )


def estimates(rows, outcome, bar, first, second):
    """A prevalence and an interaction, each with its variance (the latter by White's sandwich)."""
    share = (rows[outcome] >= bar).mean()
    a, b, y = (rows[name].to_numpy() for name in (first, second, outcome))
    design = np.column_stack([np.ones(len(a)), a, b, a * b])
    inverse = np.linalg.pinv(design)
    residuals = y - design @ (inverse @ y)
    variance = np.square(inverse[-1] * residuals).sum() * len(y) / (len(y) - 4)
    return (share, inverse[-1] @ y), (share * (1 - share) / len(y), variance)


def is_covered(truth, tables, question):
    """By Rubin's (1987) rules."""
    values, variances = np.moveaxis([estimates(own, *question) for own in tables], 1, 0)
    between = (1 + 1 / len(tables)) * values.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    freedom = (len(tables) - 1) * np.square(total / between)
    return np.abs(values.mean(axis=0) - truth) <= stats.t.ppf(0.975, freedom) * np.sqrt(total)


def coverage():
    """Of Rubin's 95% intervals, over studies that are drawn from a real table."""
    tables, lines = real_tables(), {}
    questions = {
        "NHANES": ("phq9_total", 10, "income_poverty_ratio", tables["NHANES"].columns[-1]),
        "SUPPORT2": ("totcst", 50_000, "age", "hospdead"),
        "wells": ("NPHI", 0.4, "RHOB", "GR"),
    }
    for name, question in questions.items():
        whole, rng, covered = tables[name], np.random.default_rng(0), []
        truth, _ = estimates(whole, *question)
        for _ in range(STUDIES):
            study = whole.sample(STUDY_ROWS, replace=True, random_state=rng).reset_index(drop=True)
            holed = study.copy()
            for column in (question[0], question[2]):
                holed[column] = study[column].mask(rng.random(STUDY_ROWS) < STUDY_BLANK_SHARE)
            covered.append([*is_covered(truth, ours(holed), question)])
        lines[name] = dict(
            zip(["prevalence", "interaction"], np.mean(covered, axis=0), strict=True)
        )
    show(lines, 3)


PARTS = [accuracy, severe_scores, coverage]
