"""Real outcomes that are skewed, or pile up at a bound."""

import howsure
from benchmarks.common import show, table

TRAINING_ROWS, TEST_ROWS = 3000, 10_000
COST_INPUTS = [
    "age",
    "sex",
    "dzgroup",
    "num.co",
    "scoma",
    "meanbp",
    "hrt",
    "resp",
    "temp",
    "crea",
    "hday",
]


def outcomes():
    """Each as inputs, outcomes, and the top of its scale."""
    survey = (
        table("health/nhanes_phq9.csv").dropna(subset="phq9_total").sample(frac=1, random_state=0)
    )
    support = table("health/support2.csv").dropna(subset="totmcst").sample(frac=1, random_state=0)
    return {
        "PHQ-9": (survey.loc[:, "age":"saw_mental_health_professional"], survey["phq9_total"], 27),
        "Hospital cost": (support[COST_INPUTS], support["totmcst"], float("inf")),
    }


def held_out():
    """The default, and least squares with no bounds."""
    lines, train, test = {}, slice(TRAINING_ROWS), slice(TRAINING_ROWS, TRAINING_ROWS + TEST_ROWS)
    for name, (X, y, top) in outcomes().items():
        for settings in ({}, {"family": "gaussian", "bounds": (None, None)}):
            model = howsure.BayesianRegressor(**settings).fit(X.iloc[train], y.iloc[train])
            scores = howsure.evaluate(model, X.iloc[test], y.iloc[test]).scores["estimate"]
            frame = model.predict_dist(X.iloc[test]).to_frame()
            lines[f"{name}, {model.family_}"] = {
                **scores[
                    ["crps", "mean_predicted", "mean_observed", "coverage_low", "coverage_high"]
                ],
                "highest mean": frame["mean"].max(),
                "past the top": (frame["upper"] > top).mean(),
            }
    show(lines)


PARTS = [held_out]
