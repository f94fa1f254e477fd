"""The neural estimators. The four methods are settings, and they combine."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, cast

import numpy as np
from sklearn.utils import Tags

from howsure import neural
from howsure.columns import Classes, as_weights
from howsure.columns.labels import Label
from howsure.errors import HowsureError, require_count
from howsure.estimator.estimator import (
    ALONG_SETTING,
    BOUNDS_SETTING,
    EVENT_SETTING,
    TABLE_SETTINGS,
    TREATMENT_SETTING,
    BoundsSetting,
    Classifier,
    Estimator,
    Learned,
    Regressor,
)
from howsure.estimator.table import RandomState
from howsure.families import Family, GaussianMixture
from howsure.model import Training
from howsure.model.choice import class_family, number_family
from howsure.neural.own import ArraySchema, NetworkFunction, checked_array, layout_for

MOST_CORRELATED_TARGETS = 6
"""A full covariance costs the cube of the targets. More go together only through the components."""

SETTINGS = """\
        members: how many networks. Their distributions are mixed. None is 8, or up to 32 on a
            small table where training stops early.
        dropout: the rate for MC dropout, which stays on at prediction. 0 for none.
        hidden: the widths of the layers. By default three, and wider for more rows.
        steps: of training, for each member. By default 2,000 to 30,000, by the rows.
        batch_size: rows in each step. By default 64, and 128 from 2,000 rows.
        network: a function `(outputs, key) -> Equinox module`, for inputs of any shape. With
            a y shaped (rows, ...), the module may give outputs for each pixel or depth.
        group: the column that names each row's site, well or person. Whole groups are then held
            out, and their effects count as `model`. Predictions are for a new group, unless
            `with_history` has taught its effect. It is not an input."""


class Neural(Estimator):
    """An ensemble of networks, stopped and calibrated on rows that they did not train on."""

    members: int | None
    dropout: float
    hidden: Sequence[int] | int | None
    steps: int | None
    batch_size: int | None
    network: NetworkFunction | None
    family: str

    @abstractmethod
    def _family(self, data: Training) -> Family: ...

    def _training(self, X: Any, y: Any, sample_weight: Any) -> Training:
        if self.network is None:
            return super()._training(X, y, sample_weight)
        for name in ("group", "treatment", "along", "categorical", "hidden"):
            if getattr(self, name) is not None:
                raise HowsureError(
                    f"{name} applies to the built-in network only, and not with network=."
                )
        array = checked_array(X)
        layout = layout_for(self.network, array, np.shape(y))
        if layout.shape:  # the outcome is read element by element
            y = layout.outcomes(y, len(array), targets=1)
            sample_weight = np.repeat(as_weights(sample_weight, len(array)), layout.count)
        outcomes = self.read_outcomes(y, sample_weight, len(array) * layout.count, [])
        schema = ArraySchema.of(array.shape[1:], layout, outcomes.codes)
        used = outcomes.used[:: layout.count]
        cells = schema.read(array if used.all() else array[used])
        return Training(
            schema, outcomes.outcome, cells, outcomes.observed, outcomes.weights, outcomes.notes
        )

    def _learn(self, data: Training, rng: np.random.Generator) -> Learned:
        ensemble, outcome = neural.fit(data, self._settings(data), rng)
        groups = data.schema.groups and replace(data.schema.groups, labels=(), is_input=False)
        return Learned(replace(data.schema, groups=groups), ensemble, outcome)

    def _settings(self, data: Training) -> neural.Settings:
        counts = {"members": self.members, "steps": self.steps, "batch_size": self.batch_size}
        for name, count in counts.items():
            if count is not None:
                require_count(name, count)
        hidden = None if self.hidden is None else tuple(np.atleast_1d(self.hidden).tolist())
        for width in hidden or ():
            require_count("hidden", width)
        if not (isinstance(self.dropout, Real) and 0 <= float(self.dropout) < 1):
            raise HowsureError(f"dropout must be at least 0 and under 1, not {self.dropout!r}.")
        return neural.Settings(
            family=self._family(data),
            members=self.members,
            dropout=float(self.dropout),
            hidden=hidden,
            steps=self.steps,
            batch_size=self.batch_size,
            network=self.network,
            may_warp=self.family in ("auto", "gaussian"),
        )


class NeuralClassifier(Classifier, Neural):
    __doc__ = f"""An ensemble of networks for two or more classes, for a table with blanks.

    Args:
        family: "bernoulli", "categorical" or "ordinal". "auto" goes by the number of classes, and
            by whether y is an ordered categorical. `family_` says which it took.
{EVENT_SETTING}
{SETTINGS}
{TREATMENT_SETTING}
{ALONG_SETTING}
{TABLE_SETTINGS}

    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> model = NeuralClassifier(members=4, steps=150).fit(X, X[:, 0] * X[:, 1] > 0)
    >>> model.predict([[1, 1], [1, -1]])
    array([ True, False])
    """

    def __init__(
        self,
        *,
        members: int | None = None,
        dropout: float = 0.0,
        hidden: Sequence[int] | int | None = None,
        steps: int | None = None,
        batch_size: int | None = None,
        network: NetworkFunction | None = None,
        family: str = "auto",
        group: Any = None,
        treatment: Any = None,
        along: Any = None,
        categorical: Any = None,
        blank: Any = None,
        skips: Any = "auto",
        event: Label | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.members = members
        self.dropout = dropout
        self.hidden = hidden
        self.steps = steps
        self.batch_size = batch_size
        self.network = network
        self.family = family
        self.group = group
        self.treatment = treatment
        self.along = along
        self.categorical = categorical
        self.blank = blank
        self.skips = skips
        self.event = event
        self.random_state = random_state

    def _family(self, data: Training) -> Family:
        return class_family(self.family, cast(Classes, data.outcome))


class NeuralRegressor(Regressor, Neural):
    __doc__ = f"""An ensemble of networks for one or more numbers, for a table with blanks.

    Args:
        family: "auto" and "gaussian" give a mixture of Gaussians, which is joint over several
            targets, and learns a skewed one on a log-like scale if that is better. "student" and
            "negative_binomial" take one target.
        components: of that mixture. 1 makes a mean-and-sd network, and more make a mixture density
            network, which can show several peaks.
{BOUNDS_SETTING}
{SETTINGS}
{TREATMENT_SETTING}
{ALONG_SETTING}
{TABLE_SETTINGS}

    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(1, 3, (500, 1))
    >>> y = X[:, 0] * rng.choice([-1, 1], 500) + rng.normal(0, 0.2, 500)
    >>> model = NeuralRegressor(members=4, steps=150).fit(X, y)
    >>> model.predict_dist([[2.0]]).modes()["value"].round().tolist()
    [-2.0, 2.0]
    """

    def __init__(
        self,
        *,
        members: int | None = None,
        dropout: float = 0.0,
        components: int = 5,
        hidden: Sequence[int] | int | None = None,
        steps: int | None = None,
        batch_size: int | None = None,
        network: NetworkFunction | None = None,
        family: str = "auto",
        bounds: BoundsSetting = "auto",
        group: Any = None,
        treatment: Any = None,
        along: Any = None,
        categorical: Any = None,
        blank: Any = None,
        skips: Any = "auto",
        random_state: RandomState = 0,
    ) -> None:
        self.members = members
        self.dropout = dropout
        self.components = components
        self.hidden = hidden
        self.steps = steps
        self.batch_size = batch_size
        self.network = network
        self.family = family
        self.bounds = bounds
        self.group = group
        self.treatment = treatment
        self.along = along
        self.categorical = categorical
        self.blank = blank
        self.skips = skips
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _family(self, data: Training) -> Family:
        targets = data.y.shape[1]
        if self.family in ("auto", "gaussian"):
            correlated = 1 < targets <= MOST_CORRELATED_TARGETS
            return GaussianMixture(self.components, targets, correlated=correlated)
        family = number_family(self.family, data, may_warp=False)
        if targets > 1:
            raise HowsureError(f"family={self.family!r} takes one target.")
        return family
