"""An evaluation in plain words."""

import numpy as np
import pandas as pd

from howsure.errors import counted, listed
from howsure.evaluation.bootstrap import FEW_GROUPS, Sample
from howsure.evaluation.class_scores import ClassScores
from howsure.evaluation.formatting import figure
from howsure.evaluation.scorers import Scores

MAIN_SCORES = {"log_loss": "log loss", "nll": "NLL", "crps": "CRPS", "brier": "Brier score"}
SECOND_SCORES = {
    "concordance": "The concordance is {}.",
    "auc": "The AUC is {}.",
    "coverage": "The share of outcomes in their 90% intervals is {}.",
}

APPARENT = (
    "These scores are only apparent: the model has learned from these very rows. They flatter it, "
    "and cannot show whether it is calibrated. Use validate, or rows that it has not seen."
)


def on_scores(scores: pd.DataFrame, scorer: Scores) -> list[str]:
    """Against a model without inputs, row by row; and the score that readers know best."""
    main = scores.loc[scorer.main]
    way = int(main["difference_lower"] > 0) - int(main["difference_upper"] < 0)
    verdict = {-1: "better than", 0: "not clearly different from", 1: "worse than"}[way]
    lines = [
        f"They are {verdict} those of a model that ignores the inputs "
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


def on_one_class(scorer: Scores, sample: Sample) -> str:
    """A sentence if all the rows had the same outcome, and otherwise nothing."""
    if not isinstance(scorer, ClassScores):
        return ""
    weights = scorer.weighted(sample).weights
    if len(np.unique(scorer.observed.points[weights > 0])) > 1:
        return ""
    place = int(scorer.events.sum(axis=1).argmax())
    return (
        f"Calibration and discrimination could not be checked, as "
        f"{'every' if scorer.events[place].any() else 'no'} row had {scorer.titles[place]}. The "
        f"model expected {scorer.risks[place].sum():,.1f} of them to."
    )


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
