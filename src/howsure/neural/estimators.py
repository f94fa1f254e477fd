"""The neural estimators. The four methods are settings, and they combine."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from howsure.errors import HowsureError, counted, require_count
from howsure.estimator import Classifier, Estimator, Regressor, Training
from howsure.estimator.choice import class_family, number_family
from howsure.families import Family, GaussianMixture
from howsure.neural.ensemble import Ensemble
from howsure.neural.fitting import fit
from howsure.neural.inputs import TableInputs
from howsure.neural.own import OwnInputs, Shaped, checked_array


class Neural(Estimator):
    """An ensemble of networks, stopped and calibrated on rows that they did not train on.

    Args:
        members: how many networks. Their distributions are mixed.
        dropout: the rate for MC dropout, which stays on at prediction. 0 for none.
        hidden: the widths of the layers. By default three, and wider for more rows.
        steps: of training, for each member. By default 2,000 to 30,000, by the rows.
        batch_size: rows in each step. By default 64, and 128 from 2,000 rows.
        network: a function `(outputs, key) -> Equinox module`, for inputs of any shape.
        family: the outcome's distribution.
        group: the column that names each row's site, well or person. Held-out rows are then
            whole groups, so that the uncertainty holds for a new one. It is not an input.
        categorical: columns of numbers that stand for categories.
        blank: values that stand for a blank: a list for all columns, or lists by name or pattern.
    """

    predictor_: Ensemble
    members: int
    dropout: float
    hidden: Any
    steps: int | None
    batch_size: int | None
    network: Callable[..., Any] | None
    family: str

    def _describe(self) -> list[str]:
        model = self.predictor_
        members, masks = model.keys.shape[:2]
        layers = "your own"
        if isinstance(model.inputs, TableInputs):
            layers = " x ".join(map(str, model.inputs.hidden)) + " units"
        head = f"family {self.family_}"
        if isinstance(model.family, GaussianMixture):
            head = counted(model.family.components, "Gaussian component")
        lines = [
            f"{counted(members, 'network')} ({layers}) for {self.outcome_.name}; {head}.",
            f"Stopped at step {model.steps:,}, and calibrated, on held-out "
            + (f"groups of {self.group!r}." if self.group is not None else "rows."),
        ]
        if masks > 1:
            lines.append(f"MC dropout, with {masks} fixed masks for each network.")
        return lines

    @abstractmethod
    def _family(self, data: Training) -> Family: ...

    def _training(self, X: Any, y: Any, sample_weight: Any) -> Training:
        if self.network is None:
            return super()._training(X, y, sample_weight)
        for name in ("group", "categorical", "hidden"):
            if getattr(self, name) is not None:
                raise HowsureError(
                    f"{name} applies to the built-in network only, and not with network=."
                )
        array = checked_array(X)
        used, outcome, y, weights, codes = self._outcomes(y, sample_weight, len(array), [])
        schema = Shaped.of(array, codes)
        return Training(
            schema, outcome, schema.read(array if used.all() else array[used]), y, weights, []
        )

    def _restore(self, network: Callable[..., Any] | None) -> None:
        model = self.predictor_
        if isinstance(model.inputs, OwnInputs):
            inputs = model.inputs.restored(network, model.family.size)
            self.network, self.predictor_ = network, replace(model, inputs=inputs)
        else:
            super()._restore(network)

    def _learn(self, data: Training, rng: np.random.Generator) -> tuple[Any, Ensemble]:
        rows = int(data.known.sum())
        hidden = (64 if rows < 20_000 else 128,) * 3 if self.hidden is None else self.hidden
        hidden = tuple(np.atleast_1d(hidden).tolist())
        counts = [("members", self.members), ("steps", self.steps), ("batch_size", self.batch_size)]
        for name, count in [*counts, *(("hidden", width) for width in hidden)]:
            require_count(name, 1 if count is None and name != "members" else count)
        if not (isinstance(self.dropout, Real) and 0 <= float(self.dropout) < 1):
            raise HowsureError(f"dropout must be at least 0 and under 1, not {self.dropout!r}.")
        if data.groups is not None and len(np.unique(data.groups[data.known])) < 2:
            raise HowsureError("Only one group has rows with an outcome, so none can be held out.")
        family = self._family(data)
        inputs: TableInputs | OwnInputs
        if self.network is None:
            inputs = TableInputs.learn(data, hidden, float(self.dropout), rng)
        else:
            inputs = OwnInputs.learn(self.network, data, family.size, float(self.dropout))
        ensemble = fit(data, family, inputs, self.members, self.steps, self.batch_size, rng)
        return replace(data.schema, groups=None), ensemble


class NeuralClassifier(Classifier, Neural):
    """Two or more classes. See `Neural` for the settings.

    `family` is "auto", "categorical" or "ordinal". `event` is the label whose risk is reported,
    where neither of two labels reads as yes.
    """

    def __init__(
        self,
        *,
        members: int = 8,
        dropout: float = 0.0,
        hidden: Any = None,
        steps: int | None = None,
        batch_size: int | None = None,
        network: Callable[..., Any] | None = None,
        family: str = "auto",
        group: Any = None,
        categorical: Any = None,
        blank: Any = None,
        event: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.members, self.dropout, self.hidden, self.network = members, dropout, hidden, network
        self.blank = blank
        self.steps, self.batch_size, self.family, self.event = steps, batch_size, family, event
        self.group, self.categorical, self.random_state = group, categorical, random_state

    def _family(self, data: Training) -> Family:
        return class_family(self.family, data.outcome)


class NeuralRegressor(Regressor, Neural):
    """One or more numbers, as one joint mixture of Gaussians. See `Neural` for the settings.

    `components=1` is a mean-and-sd network, and more make a mixture density network.
    `family` may instead be "student" or "negative_binomial", for one target.
    """

    def __init__(
        self,
        *,
        members: int = 8,
        dropout: float = 0.0,
        components: int = 5,
        hidden: Any = None,
        steps: int | None = None,
        batch_size: int | None = None,
        network: Callable[..., Any] | None = None,
        family: str = "auto",
        group: Any = None,
        categorical: Any = None,
        blank: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.members, self.dropout, self.hidden, self.network = members, dropout, hidden, network
        self.blank = blank
        self.steps, self.batch_size, self.family = steps, batch_size, family
        self.components, self.group, self.categorical = components, group, categorical
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _family(self, data: Training) -> Family:
        if self.family in ("auto", "gaussian"):
            return GaussianMixture(self.components, data.y.shape[1])
        family = number_family(self.family, data)
        if data.y.shape[1] > 1 or family is None:
            raise HowsureError(f"family={self.family!r} takes one target.")
        return family
