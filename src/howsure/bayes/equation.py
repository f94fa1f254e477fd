"""A Bayesian regression as tables of points, from which anyone can work out a prediction.

Each input has a table, and so has each pair that interacts. A complete row looks up its *points* in
every table, going straight between the lines of a number, and adds them up to a *score*: the
location. That is done under each kept draw, and the results are averaged, as `predict` does.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.bayes.predictor import BayesianPredictor
from howsure.bayes.regression import Regression
from howsure.bayes.terms import Curve, DenseBlock, Product, Ranks
from howsure.columns import Category, Classes, Column, Number, Targets
from howsure.columns.groups import HASHED, UNNAMED
from howsure.columns.labels import spelling
from howsure.columns.number import UNFAMILIAR_WIDTHS
from howsure.columns.skips import possible_cells
from howsure.errors import HowsureError
from howsure.families import Ordinal
from howsure.model import Model

type Key = str | float
"""Where a line is looked up: at a level, or at a number."""

SCORE, SPREAD, LIMIT = "score", "spread", "limit"
"""What a table's points are part of. Unordered classes each have a score, as in "score: high"."""

OTHER_GROUP, NOT_ASKED = "(any other)", "(does not apply)"

FAMILIES = (
    "bernoulli",
    "categorical",
    "ordinal",
    "proportional_hazards",
    "gaussian",
    "student",
    "transformation",
    "negative_binomial",
)

CANDIDATES, TOLERANCE = 400, 0.003
"""A table keeps so few of its candidate lines that going straight between them misses the curve by
no more than this, in log odds or in sds of the noise. That is under a tenth of a point of risk."""


class Axis(NamedTuple):
    """The keys of one input, and its terms (terms, keys) at each."""

    name: str
    keys: list[Key]
    terms: Array


class Table(NamedTuple):
    """
    Attributes:
        names, keys: of its inputs, of which there are up to two; and the keys of each.
        points: (lines, draws), with a line for each combination of keys.
    """

    part: str
    names: tuple[str, ...]
    keys: tuple[list[Key], ...]
    points: Array


@dataclass(frozen=True, eq=False)
class Equation:
    model: Model
    family: str
    tables: list[Table]

    @classmethod
    def of(cls, model: Model) -> Self:
        predictor = model.predictor
        if not isinstance(predictor, BayesianPredictor):
            raise HowsureError("Only the Bayesian model has an equation, and this is a network.")
        if predictor.input_model.approximation():
            raise HowsureError(
                "This model reduces its inputs to factors, so it has no table for each. Fit it "
                "with factors=0, or on fewer columns."
            )
        if predictor.family_name not in FAMILIES:
            raise HowsureError(f"There is no formula for family {predictor.family_name!r}.")
        regression = predictor.regression
        tables = [*_of_inputs(model, regression), *_of_outcome(model, regression)]
        return cls(model, predictor.family_name, tables)

    @property
    def draws(self) -> int:
        return int(self.tables[0].points.shape[1])

    def questions(self) -> dict[str, list[Key]]:
        """What must be given to look the tables up, and the keys of each."""
        keys: dict[str, list[Key]] = {}
        for table in self.tables:
            if table.part != LIMIT or self.family != "ordinal":  # these take every limit
                for name, own in zip(table.names, table.keys, strict=True):
                    keys.setdefault(name, own)
        return keys

    def to_frame(self) -> pd.DataFrame:
        """All the tables' lines. `mean` is that of the draws."""
        keys = []
        for table in self.tables:
            for own in product(*table.keys):
                pairs = [text for pair in zip(table.names, own, strict=True) for text in pair]
                keys.append([table.part, *pairs, *[""] * (4 - len(pairs))])
        frame = pd.DataFrame(keys, columns=["part", "input", "value", "input_2", "value_2"])
        points = np.vstack([table.points for table in self.tables])
        draws = pd.DataFrame(points, columns=[f"draw_{d + 1}" for d in range(self.draws)])
        frame = pd.concat([frame.assign(mean=points.mean(axis=1)), draws], axis=1)
        frame.attrs["notes"] = self.instructions()
        return frame

    def instructions(self) -> list[str]:
        name = self.model.outcome.name
        by_family = {
            "bernoulli": "The risk is 1 / (1 + exp(-score)).",
            "categorical": "A class's chance is exp(its score), over the sum of these for all.",
            "ordinal": "The chance of a class or a lower one is 1 / (1 + exp(score - limit)), with "
            "that class's line of 'limit'.",
            "proportional_hazards": "The risk by a time is 1 - exp(-limit * exp(-score)), with "
            "'limit' looked up at that time.",
            "negative_binomial": "The mean is exp(score), and the variance is mean + mean^2 / "
            "dispersion.",
        }
        noise = "Student's t with 'df' degrees of freedom" if self.family == "student" else "normal"
        of_number = (
            f"The chance that {name} is at most a value is F((limit - score) / sigma), with "
            f"'limit' looked up at that value, and the CDF F {noise}. The median is the value at "
            "which 'limit' equals the score. For a rounded outcome, look up half a step higher."
        )
        if any(table.part == SPREAD for table in self.tables):
            of_number += " First multiply sigma by exp(spread / (1 + (spread / 2)^4)^(1/4))."
        return [
            "For each input, take the line with the row's value, or go straight between the two "
            "lines that a number lies between. Do so for both inputs of a pair. Add up the points, "
            "with the line that names no input, to a score. Dates count days from 1970-01-01.",
            by_family.get(self.family, of_number),
            "Work this out under each draw, and average the results. The column 'mean' alone gives "
            "a shorter equation, whose risks are a little more extreme.",
            "This is for complete rows. It lacks the doubt that howsure adds for a row that is far "
            "from the training rows.",
        ]


def _of_inputs(model: Model, regression: Regression) -> list[Table]:
    design, schema = regression.design, model.schema
    coef, parts = _reported(model, regression.predictor_coef)
    mean_coef = coef.mean(axis=2) / _noise(regression)
    place_of = {span.start: place for place, span in enumerate(schema.spans)}
    by_inputs = defaultdict(list)
    for block, span in zip(design.blocks, design.spans, strict=True):
        by_inputs[tuple(place_of[source.start] for source in block.sources)].append((block, span))

    def points(places: tuple[int, ...], axes: list[Axis]) -> Array:
        """(parts, lines, draws)."""
        lines = np.indices([len(axis.keys) for axis in axes]).reshape(len(axes), -1)
        terms = [axis.terms[:, at] for axis, at in zip(axes, lines, strict=True)]
        total = np.zeros((len(coef), lines.shape[1], coef.shape[-1]))
        for block, span in by_inputs[places]:
            total += block.evaluated(terms).T @ coef[:, span]
        return total

    tables = [Table(part, (), (), own[:1]) for part, own in zip(parts, coef, strict=True)]
    for places in filter(None, by_inputs):
        axes = [_axis(model, place) for place in places]
        if any(isinstance(block, Curve | Ranks) for block, _ in by_inputs[places]):
            curves = points(places, axes).mean(axis=2) / _noise(regression)
            axes = [_thinned(axes[0], curves)]
        else:
            blocks = [(block, mean_coef[:, span]) for block, span in by_inputs[places]]
            axes = [_thinned(own, _bends(own, side, blocks)) for side, own in enumerate(axes)]
        tables += _tables(parts, axes, points(places, axes))
    tables += _of_groups(model, regression)
    return sorted(tables, key=lambda table: parts.index(table.part))


def _bends(axis: Axis, side: int, blocks: list[tuple[DenseBlock, Array]]) -> Array:
    """(any, keys): the curves that one input's lines must follow. A product has one for each term
    of its other side. Each block comes with its coefficients (parts, terms)."""
    curves = [axis.terms]
    for block, coef in blocks:
        if isinstance(block, Product):
            own = (block.first, block.second)[side].evaluated([axis.terms])
            by_side = coef.reshape(-1, block.first.size, block.second.size)
            curves.append(np.concatenate(by_side.swapaxes(1 + side, 2) @ own))
    return np.vstack(curves)


def _tables(parts: list[str], axes: list[Axis], points: Array) -> list[Table]:
    names, keys = tuple(axis.name for axis in axes), tuple(axis.keys for axis in axes)
    return [
        Table(part, names, keys, own)
        for part, own in zip(parts, points, strict=True)
        if part != SPREAD or own.any()
    ]


def _reported(model: Model, by_predictor: Array) -> tuple[Array, list[str]]:
    """With a yes/no's sign that of its event, and several classes each against the first; and the
    name of each part."""
    outcome = model.outcome
    if isinstance(outcome, Classes) and len(by_predictor) > 1:
        return by_predictor - by_predictor[0], [f"{SCORE}: {label}" for label in outcome.written]
    sign = -1 if isinstance(outcome, Classes) and outcome.event == 0 else 1
    return sign * by_predictor, [SCORE, SPREAD][: len(by_predictor)]


def _noise(regression: Regression) -> float:
    """Its sd; or 1, on a scale of logs."""
    auxiliary = regression.coefficients.auxiliary
    return float(np.exp(auxiliary[0].mean())) if regression.family.has_units else 1.0


def _of_groups(model: Model, regression: Regression) -> list[Table]:
    """A group whose label is only a hash counts as any other."""
    groups, effects = model.schema.groups, regression.coefficients.groups
    if groups is None or effects is None:
        return []
    listed = [at for at, label in enumerate(groups.labels) if not str(label).startswith(HASHED)]
    keys: list[Key] = [*(_text(groups.labels[at]) for at in listed), OTHER_GROUP]
    of_group = Axis(groups.name, keys, np.zeros((0, len(keys))))
    draws, parts = _reported(model, effects.of(np.array([*listed, UNNAMED])))
    tables = _tables(parts, [of_group], draws[:, 0])
    for term, place in enumerate(effects.slopes, 1):
        axis = _axis(model, place)
        axis = _thinned(axis, axis.terms)
        points = draws[:, term, :, None] * axis.terms[0, :, None]
        tables += _tables(parts, [of_group, axis], points.reshape(len(parts), -1, effects.draws))
    return tables


def _axis(model: Model, place: int) -> Axis:
    """A number has all its candidate lines, over the range in which it is not unfamiliar."""
    column: Column = model.schema.columns[place]
    cells = possible_cells(column) if isinstance(column, Category) else _candidates(column)
    keys = [key_of(column, cell) for cell in cells]
    if any(skip.column == place for skip in model.schema.skips):
        cells, keys = np.append(cells, np.nan), [*keys, NOT_ASKED]
    return Axis(column.name, keys, column.encode(cells))


def key_of(column: Column, cell: float) -> Key:
    return _text(column.levels[int(cell)]) if isinstance(column, Category) else float(cell)


def _text(label: object) -> str:
    return spelling(label) if isinstance(label, float) else str(label)


def _candidates(column: Number) -> Array:
    margin = UNFAMILIAR_WIDTHS * (column.high - column.low)
    low = column.low - margin if column.low < 0 else max(column.low - margin, 0)
    return _round_values(low, column.high + margin, column.step)


def _round_values(low: float, high: float, least_step: float = 0.0) -> Array:
    """Multiples of a power of ten, or of `least_step`, that span the range."""
    step = max(10 ** np.floor(np.log10((high - low) / CANDIDATES)), least_step)
    values = step * np.arange(np.floor(low / step), np.ceil(high / step) + 1)
    return np.array([float(f"{value:.12g}") for value in values])


def _thinned(axis: Axis, curves: Array) -> Axis:
    """With the lines of a number that `curves` (any, keys) need, and all its others."""
    x = np.array([key for key in axis.keys if isinstance(key, float)])
    kept = [*(_corners(x, curves[:, : len(x)]) if len(x) else []), *range(len(x), len(axis.keys))]
    return Axis(axis.name, [axis.keys[at] for at in kept], axis.terms[:, kept])


def _corners(x: Array, curves: Array) -> list[int]:
    """Add the point that is missed most, until none is missed (Douglas and Peucker 1973)."""
    kept = [0, len(x) - 1]
    while True:
        misses = np.max([np.abs(np.interp(x, x[kept], y[kept]) - y) for y in curves], axis=0)
        if misses.max() <= TOLERANCE:
            return kept
        kept = sorted([*kept, int(misses.argmax())])


def _of_outcome(model: Model, regression: Regression) -> list[Table]:
    """The limits, and the family's other parameters."""
    family, outcome = regression.family, model.outcome
    auxiliary = regression.coefficients.auxiliary.T
    others = family.report(np.zeros(len(auxiliary)), auxiliary)
    if isinstance(family, Ordinal):
        assert isinstance(outcome, Classes)
        order = np.argsort(family.ranks or range(family.classes))
        grades: list[Key] = [outcome.written[place] for place in order[:-1]]
        return [Table(LIMIT, (outcome.name,), (grades,), others["cutpoints"].T)]
    if isinstance(outcome, Classes):
        return []
    tables = [Table(name, (), (), own[None]) for name, own in others.items()]
    if family.support.whole:
        return tables
    limits = _limits(outcome, regression)
    return [limits] if outcome.is_time else [limits, *tables]


def _limits(outcome: Targets, regression: Regression) -> Table:
    """The outcome on the latent scale, under each draw; for a time, the exponential of that."""
    scale, errors, noise = outcome.scales[0], regression.warp_errors, _noise(regression)
    if errors is None:  # any two points would do, so these lie past all that can be predicted
        reach = 10 * np.abs(regression.coefficients.coef[0, 1:].mean(axis=1)).sum() + 20 * noise
        low, high = regression.coefficients.coef[0, 0].mean() + np.array([-reach, reach])
    else:
        low, high = errors.family.span
    low, high = max(low, scale.bounds.low), min(high, scale.bounds.high)
    y = np.unique(_round_values(low, high).clip(scale.bounds.low, scale.bounds.high))
    y = np.union1d(y, errors.warp.knots.clip(y[0], y[-1])) if errors else y

    latent = np.tile(scale.warped(y)[:, None], regression.coefficients.draws)
    if errors is not None:
        latent -= np.array([errors.shifts_at(z) for z in latent[:, 0]])
    if outcome.is_time:  # a cumulative hazard is nearly straight in time, and its log is not
        latent = np.exp(latent)
        typical = latent.mean(axis=1) * np.exp(-regression.coefficients.coef[0, 0].mean())
        kept = _corners(y, np.array([typical, np.sqrt(typical)]))
    else:
        kept = _corners(y, latent.mean(axis=1)[None] / noise)
    return Table(LIMIT, (outcome.name,), (y[kept].tolist(),), latent[kept])
