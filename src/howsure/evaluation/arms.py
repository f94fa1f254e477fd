"""What the checked rows themselves show of the treatments, beside what was predicted for them."""

from itertools import product

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.labels import Label
from howsure.evaluation.bootstrap import Sample, departs
from howsure.evaluation.class_scores import ClassScores
from howsure.evaluation.formatting import figure
from howsure.evaluation.scorers import Scores
from howsure.evaluation.subgroups import LEAST_SUBGROUP


def by_arm(scorer: Scores, sample: Sample, arms: Array, labels: tuple[Label, ...]) -> pd.DataFrame:
    """A line for each treatment and each class or target. `arms` has each row's place in `labels`.

    `difference` is that of the `observed` mean from the first arm's, with its 95% interval.
    `is_off` says whether that clearly departs from the difference of the `predicted` means. The
    model allows for the inputs, so this holds without randomisation too.
    """
    counts = [int((arms == arm).sum()) for arm in range(len(labels))]
    lines = list(product(range(len(labels)), range(len(scorer.titles))))

    def means(rows: Array, weights: Array) -> dict[str, Array]:
        shape = len(labels), 2, len(scorer.titles), len(weights)
        found = np.full(shape, np.nan)
        for arm, count in enumerate(counts):
            if count >= LEAST_SUBGROUP and (is_in := arms[rows] == arm).any():
                shares = weights[:, is_in] / weights[:, is_in].sum(axis=1, keepdims=True)
                found[arm] = scorer.means(rows[is_in], shares)
        predicted, observed = found.swapaxes(0, 1)
        difference = observed - observed[0]
        parts = {"predicted": predicted, "observed": observed, "difference": difference}
        parts["excess"] = difference - (predicted - predicted[0])
        return {f"{name} {line}": own[line] for name, own in parts.items() for line in lines}

    scores = sample.resampled(means, np.arange(len(arms))).intervals()
    table = {}
    for line in lines:
        arm, place = line
        events, is_enough = np.nan, min(counts[0], counts[arm]) >= scorer.least_rows
        if isinstance(scorer, ClassScores):
            if counts[arm] >= LEAST_SUBGROUP:
                events = scorer.events[place, arms == arm].sum()
            pair = (np.flatnonzero(arms == own) for own in (0, arm))
            is_enough = all(scorer.can_check(rows)[place] for rows in pair)
        difference = scores.loc[f"difference {line}"]
        table[labels[arm], scorer.titles[place]] = {
            "rows": counts[arm],
            "events": events,
            "predicted": scores.loc[f"predicted {line}", "estimate"],
            "observed": scores.loc[f"observed {line}", "estimate"],
            "difference": difference["estimate"],
            "lower": difference["lower"],
            "upper": difference["upper"],
            "is_off": is_enough and bool(departs(scores.loc[f"excess {line}"], 0, 0)),
        }
    index = pd.MultiIndex.from_tuples(table, names=["treatment", "outcome"])
    return pd.DataFrame(list(table.values()), index)


def findings(table: pd.DataFrame) -> dict[str, str]:
    """From what `by_arm` gives."""
    lines, sentences = table.reset_index(), []
    for line in lines[lines["is_off"]].itertuples():
        reference = lines[lines["outcome"] == line.outcome].iloc[0]
        sentences.append(
            f"These rows do not bear out the model's difference between {line.treatment} and "
            f"{reference.treatment} in {line.outcome}: "
            f"{figure(line.predicted - reference.predicted)} predicted against "
            f"{figure(line.difference)} observed."
        )
    return {"treatment": " ".join(sentences)} if sentences else {}
