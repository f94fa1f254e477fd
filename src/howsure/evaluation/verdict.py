"""An evaluation in plain words."""

import pandas as pd

from howsure.errors import counted, listed
from howsure.evaluation.bootstrap import FEW_GROUPS, Sample
from howsure.evaluation.formatting import figure
from howsure.evaluation.scorers import Scores

MAIN_SCORES = {"log_loss": "log loss", "nll": "NLL", "crps": "CRPS", "brier": "Brier score"}
SECOND_SCORES = {
    "concordance": "The concordance is {}.",
    "auc": "The AUC is {}.",
    "coverage": "The share of outcomes in their 90% intervals is {}.",
}

BETTER = "better than"

APPARENT = (
    "These scores are only apparent: the model has learned from these very rows. They flatter it, "
    "and cannot show whether it is calibrated. Use validate, or rows that it has not seen."
)

LIKE_TRAINING = (
    "These rows are about as many as the training table's, and nothing tells the two apart. If "
    "they are largely the same rows, these scores flatter the model: use validate instead."
)


def against_no_inputs(scores: pd.DataFrame, scorer: Scores) -> str:
    """Words such as "better than"."""
    main = scores.loc[scorer.main]
    if main["difference_upper"] < 0:
        return BETTER
    return "worse than" if main["difference_lower"] > 0 else "not clearly different from"


def on_scores(scores: pd.DataFrame, scorer: Scores) -> list[str]:
    """Against a model without inputs, row by row; and the score that readers know best."""
    main = scores.loc[scorer.main]
    verdict = against_no_inputs(scores, scorer)
    lines = [
        f"The predictions are {verdict} those of a model that ignores the inputs "
        f"({MAIN_SCORES[scorer.main]} {figure(main['estimate'])} against "
        f"{figure(main['baseline'])}, where lower is better; the paired difference has a 95% "
        f"interval of {figure(main['difference_lower'])} to {figure(main['difference_upper'])})."
    ]
    for name, sentence in SECOND_SCORES.items():
        if name in scores.index and scores.loc[name, ["estimate", "lower"]].notna().all():
            estimate, lower, upper = scores.loc[name, ["estimate", "lower", "upper"]]
            return [
                *lines,
                sentence.format(f"{estimate:.2f} (95% interval {lower:.2f} to {upper:.2f})"),
            ]
    return lines


def on_groups(sample: Sample) -> list[str]:
    count = sample.group_count
    if count == 1:
        return [
            "These rows are all of one group, and share its errors. One group cannot judge "
            "calibration, so that could not be checked, and the intervals hold for this group "
            "alone."
        ]
    if count is None or count >= FEW_GROUPS:
        return []
    return [f"This rests on only {count} groups, so the intervals are wide, and themselves rough."]


def on_shift(shift: pd.DataFrame) -> list[str]:
    differs, lines = shift["differs"], []
    if len(absent := differs.index[differs == "absent"]):
        lines.append(
            f"Absent or wholly blank here ({counted(len(absent), 'column')}): {listed(absent, 30)}."
        )
    if len(moved := differs.index[~differs.isin(["", "absent"])]):
        lines.append(f"Unlike the training data: {listed(moved, 12)}.")
    return lines


def advice(is_recalibrated: bool) -> str:
    if is_recalibrated:
        return (
            "The model is recalibrated already. If that was on rows like these, its shape is at "
            "fault, and it needs fitting anew."
        )
    return "Recalibrating on rows like these adjusts the level and spread, not the shape."
