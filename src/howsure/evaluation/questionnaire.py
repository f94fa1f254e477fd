"""The shortest questionnaires that keep most of a model's predictive power."""

from typing import Any

import numpy as np
import pandas as pd

from howsure.arrays import TINY, Array
from howsure.columns import Classes
from howsure.errors import HowsureError
from howsure.estimator import Estimator, model_of
from howsure.model.questions import Questions
from howsure.work import progress

LEAST_ROWS, MOST_ROWS = 20, 500


def shortlist(model: Estimator, X: Any) -> pd.DataFrame:
    """For each length: the `item` to add, and the `share` of the full model's power then kept.

    The share is how much of the variance of the full predictions for X is reproduced from these
    items alone. It needs no outcomes. Each item is the best one to add to those before it.
    """
    fitted = model_of(model)
    questions = Questions(fitted)
    answers = questions.answers(fitted.schema.read(X))
    if answers.shape[1] < LEAST_ROWS:
        raise HowsureError(f"A shortlist takes {LEAST_ROWS} typical rows, not {answers.shape[1]}.")
    answers = answers[:, np.random.default_rng(0).permutation(answers.shape[1])[:MOST_ROWS]]
    full = questions.expected(answers)

    def error(items: list[int]) -> Array:
        """For each class or target: the mean square of what these items alone miss."""
        is_shown = np.isin(np.arange(len(answers)), items)[:, None]
        partial = questions.expected(np.where(is_shown, answers, np.nan))
        return np.asarray(np.square(partial - full).mean(axis=0))

    # Classes share one scale; each of several targets has its own.
    total = error([]) + TINY
    if isinstance(fitted.outcome, Classes):
        total = total.mean(keepdims=True)
    chosen: list[int] = []
    shares, gains = [0.0], dict.fromkeys(range(len(answers)), np.inf)
    with progress("Choosing items", len(answers)) as advance:
        while gains:
            # A gain seldom grows as items are added, so only the leaders are measured again. This
            # is the lazy greedy search of Minoux (1978).
            fresh: set[int] = set()
            while (best := max(gains, key=gains.__getitem__)) not in fresh:
                gains[best] = 1 - np.mean(error([*chosen, best]) / total) - shares[-1]
                fresh.add(best)
            shares.append(shares[-1] + gains.pop(best))
            chosen.append(best)
            advance(1)
    table = {"item": [questions.names[place] for place in chosen], "share": shares[1:]}
    return pd.DataFrame(table, pd.RangeIndex(1, len(chosen) + 1, name="length"))
