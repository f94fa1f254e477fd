"""From a file and options to what an estimator needs, for `fit` and `compare`."""

from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Self

from typer import Argument, Option
lazy import numpy as np
lazy import pandas as pd

import howsure
from howsure.cli.common import column, columns, note
from howsure.errors import HowsureError, about, counted, require_choice
lazy from howsure.columns.codebook import Codebook
lazy from howsure.columns.codes import codes_for, matching, without, written
lazy from howsure.columns.labels import match
lazy from howsure.columns.table import first_of
lazy from howsure.estimator import Estimator
lazy from howsure.families import ClassFamily, Family
lazy from howsure.files.options import Options
lazy from howsure.files.reading import read_whole
lazy from howsure.model.choice import family_names, holds_classes

Data = Annotated[
    list[Path],
    Argument(
        metavar="DATA",
        help="CSV, TSV, Excel, Parquet, JSON, SPSS, Stata, SAS or LAS; - for standard input. "
        "Several LAS files, or a folder of them, have the well as their group.",
    ),
]
Target = Annotated[
    list[str],
    Option(metavar="COL", help="The outcome. Repeat it for several numbers (networks only)."),
]
Status = Annotated[
    str | None,
    Option(
        metavar="COL",
        help="For a target that is a time: 1 or yes if the event was seen then, and 0 or no if "
        "follow-up ended.",
    ),
]
Upper = Annotated[
    str | None,
    Option(
        metavar="COL",
        help="The outcome lies between the target and this column. A blank end is open.",
    ),
]
Bounds = Annotated[
    str | None,
    Option(
        metavar="LOW:HIGH",
        help="A number's floor and ceiling. Leave out either for none. By default they are found.",
    ),
]
Drop = Annotated[list[str] | None, Option(metavar="COL|GLOB", help="Not an input. Repeatable.")]
Event = Annotated[
    str | None,
    Option(metavar="LABEL", help="The class whose risk is reported, if neither reads as yes."),
]
FamilyName = Annotated[
    str,
    Option(
        "--family",
        metavar="NAME",
        help="The outcome's distribution: bernoulli, categorical, ordinal, gaussian, student, "
        "negative_binomial, transformation or proportional_hazards.",
    ),
]
Order = Annotated[
    list[str] | None,
    Option(metavar="LABEL", help="The outcome's classes, lowest first. Repeat it for each."),
]
Group = Annotated[str | None, Option(metavar="COL", help="The column of sites, wells or people.")]
Treatment = Annotated[
    str | None,
    Option(metavar="COL", help="The column that is chosen, and not asked; see contrast."),
]
Along = Annotated[
    str | None,
    Option(metavar="COL", help="The column of depths or times, along which errors go together."),
]
Blank = Annotated[
    list[str] | None,
    Option(
        metavar="[COL=]VALUE",
        help="A code for a missing answer, in all columns or in COL|GLOB. Repeatable.",
    ),
]
Categorical = Annotated[
    list[str] | None,
    Option(metavar="COL|GLOB", help="Its numbers stand for categories. Repeatable."),
]
Skip = Annotated[
    list[str] | None,
    Option(
        metavar="COL:GATE=ANSWER",
        help="COL|GLOB does not apply where the column GATE has this answer. Repeatable. By "
        "default, such columns are found from their blanks.",
    ),
]
Applies = Annotated[
    list[str] | None,
    Option(metavar="COL|GLOB", help="It applies to everyone: a blank is only unknown. Repeatable."),
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The random seed.")]


class Method(StrEnum):
    BAYES = "bayes"
    ENSEMBLE = "ensemble"
    DROPOUT = "dropout"
    MEAN_SD = "mean-sd"
    MDN = "mdn"


NETWORKS: dict[Method, dict[str, Any]] = {
    Method.ENSEMBLE: {"components": 1},
    Method.DROPOUT: {"members": 1, "dropout": 0.1, "components": 1},
    Method.MEAN_SD: {"members": 1, "components": 1},
    Method.MDN: {},
}
CLASS_METHODS = [Method.BAYES, Method.ENSEMBLE, Method.DROPOUT]


@dataclass(frozen=True)
class Study:
    X: Any
    y: Any
    weights: Any
    classes: bool
    settings: dict[str, Any]

    @classmethod
    def read(
        cls,
        paths: list[Path],
        options: Options,
        *,
        target: list[str],
        status: str | None,
        upper: str | None,
        bounds: str | None,
        drop: list[str] | None,
        event: str | None,
        family: str,
        order: list[str] | None,
        group: str | None,
        treatment: str | None,
        along: str | None,
        weight: str | None,
        blank: list[str] | None,
        categorical: list[str] | None,
        skip: list[str] | None,
        applies: list[str] | None,
        seed: int,
    ) -> Self:
        require_choice("--family", family, ["auto", *family_names(Family)])
        if (status or upper or bounds) and (event or order or family in family_names(ClassFamily)):
            raise HowsureError(
                "--status, --upper and --bounds are for numbers, and --event, --order and "
                "a family of classes do not go with them."
            )
        if (status or upper) and (len(target) > 1 or (status and upper)):
            raise HowsureError("A censored outcome takes one --target, with --status or --upper.")
        second, second_option = (status, "--status") if status else (upper, "--upper")
        everything: list[str] = []

        def wanted(names: list[str]) -> list[str]:
            everything[:] = names
            needed = columns(target, names, "--target") + columns([second], names, second_option)
            needed += [*columns([group], names, "--group"), *columns([weight], names, "--weight")]
            needed += columns([along], names, "--along") + columns(
                [treatment], names, "--treatment"
            )
            dropped = set(columns(drop or [], names, "--drop")).difference(needed)
            return [name for name in names if name not in dropped]

        def as_text(names: list[str]) -> list[str]:
            return columns(categorical or [], names, "--categorical")

        known = tuple(filter(None, [*target, second, group, treatment, along, weight]))
        options = replace(options, known=known, wanted=wanted, as_text=as_text)
        table = read_whole(paths, options).dropna(how="all")
        names = list(table)
        targets = [str(column(name, names, "--target")) for name in target]
        second = column(second, names, second_option)
        if second in targets:
            raise HowsureError(f"--target and {second_option} both name {second!r}.")
        targets += filter(None, [second])
        weight = column(weight, names, "--weight")
        codes = blank_codes(blank or [], everything, [name for name in names if name != weight])
        codebook = Codebook.of(table)
        y = pd.DataFrame(
            {n: without(table[n], codebook.synonyms(n, tuple(codes.get(n, ())))) for n in targets}
        ).infer_objects()
        classes = len(targets) == 1 and bool(family in family_names(ClassFamily) or event or order)
        if len(targets) == 1 and family == "auto" and not classes and not bounds:
            classes = holds_classes(y.iloc[:, 0])
        may_be_risk = len(targets) == 1 and family in ("auto", "bernoulli") and not bounds
        if may_be_risk and (found := _codes_beside_two_classes(y.iloc[:, 0])):
            codes.setdefault(targets[0], []).extend(found)
            classes = True
        X = table.drop(columns=[*targets, *filter(None, [weight])])
        roles = table.attrs.get("roles", {})
        of_wells = {role: n for n, role in roles.items() if n in X and X[n].nunique() > 1}
        settings: dict[str, Any] = {
            "family": family,
            "group": column(group, list(X), "--group") or of_wells.get("group"),
            "along": column(along, list(X), "--along") or of_wells.get("along"),
            "treatment": column(treatment, list(X), "--treatment"),
            "blank": codes or None,
            "categorical": [
                n for n in columns(categorical or [], everything, "--categorical") if n in X
            ]
            or None,
            "skips": skips_setting(skip or [], applies or [], [n for n in X if n != group]),
            "random_state": seed,
        }
        y = y if len(targets) > 1 else y.iloc[:, 0]
        if second:
            y = _censored(paths[0], y, codebook, has_status=bool(status))
        if classes:
            settings["event"] = event
        if bounds:
            settings["bounds"] = _bounds(bounds)
        return cls(
            X,
            _ordered(y, order) if order else y,
            table[weight] if weight else None,
            classes,
            settings,
        )

    def estimator(self, method: Method, **more: object) -> Estimator:
        if method == Method.BAYES:
            bayesian = howsure.BayesianClassifier if self.classes else howsure.BayesianRegressor
            return bayesian(**self.settings).set_params(**more)  # type: ignore[no-any-return]
        if not self.classes:
            return howsure.NeuralRegressor(**self.settings, **NETWORKS[method])
        if method not in CLASS_METHODS:
            raise HowsureError(
                f"--method {method} predicts numbers, and {self.y.name!r} holds classes. "
                "Use ensemble or dropout, or pass --family gaussian."
            )
        own = {name: value for name, value in NETWORKS[method].items() if name != "components"}
        return howsure.NeuralClassifier(**self.settings, **own)

    def suitable_methods(self) -> list[Method]:
        if self.classes:
            return CLASS_METHODS
        has_several_targets = self.y.ndim > 1
        return list(NETWORKS) if has_several_targets else list(Method)


def name_of(paths: list[Path]) -> str:
    return str(paths[0]) if len(paths) == 1 else counted(len(paths), "LAS file")


def _censored(path: Path, table: Any, codebook: Codebook, has_status: bool) -> Any:
    """From the outcome's two columns. A labelled status, as SPSS has, goes by its codes."""
    first, second = (codebook.as_amounts(name, table[name], None).rename(name) for name in table)
    with about(path):
        if has_status:
            return howsure.censored(first, second)
        return howsure.censored(lower=first, upper=second)


def _bounds(text: str) -> tuple[float | None, float | None]:
    with suppress(ValueError):
        low, high = (float(end) if end.strip() else None for end in text.split(":"))
        return low, high
    raise HowsureError(f"--bounds takes LOW:HIGH, such as 0:27, 0: or :100, and not {text!r}.")


def priors_setting(options: list[str]) -> dict[str, tuple[float, float]] | None:
    """From options such as `arm=-0.4,0.2`."""
    priors = {}
    for option in options:
        term, _, numbers = option.rpartition("=")
        try:
            mean, sd = map(float, numbers.split(","))
        except ValueError:
            raise HowsureError(
                f"--prior takes TERM=MEAN,SD, such as age=0.02,0.01, and not {option!r}."
            ) from None
        priors[term] = mean, sd
    return priors or None


def blank_codes(options: list[str], names: list[str], used: list[str]) -> dict[str, list[Any]]:
    """From options such as `999` and `age=999`. One may name a column that is not `used`."""
    codes: dict[str, list[Any]] = {}
    for option in options:
        pattern, _, value = option.rpartition("=")
        for name in matching(pattern or "*", names, "blank"):
            if name in used:
                codes.setdefault(name, []).append(value)
    return codes


def skips_setting(skip: list[str], applies: list[str], names: list[str]) -> object:
    """From options such as `cigarettes:smoker=no`."""
    setting: dict[str, dict[str | None, list[str]] | None] = {}
    for option in skip:
        pattern, _, condition = option.partition(":")
        gate, _, answer = condition.partition("=")
        if not (pattern and gate and answer):
            raise HowsureError(
                f"--skip takes COL:GATE=ANSWER, such as cigarettes:smoker=no, and not {option!r}."
            )
        for name in columns([pattern], names, "--skip"):
            gates = setting[name] = setting.get(name) or {}
            gates.setdefault(column(gate, names, "--skip"), []).append(answer)
    return dict.fromkeys(columns(applies, names, "--applies")) | setting or "auto"


def _codes_beside_two_classes(y: Any) -> list[float]:
    """An outcome of 0, 1 and 999 is a yes/no outcome with blanks, and not an amount."""
    if y.dtype.kind not in "fiu":
        return []
    values = np.sort(y.dropna().to_numpy(float))
    coded = np.isin(values, codes_for(values))
    found = values[coded]
    if len(np.unique(values[~coded])) != 2 or not len(found):
        return []
    note(
        f"Note: The outcome {y.name!r}: {written(found)} is taken for a code, and counts as blank "
        f"in {counted(len(found), 'row')}."
    )
    return list(np.unique(found).tolist())


def _ordered(y: Any, order: list[str]) -> Any:
    places, unknown = match(y, tuple(order))
    if unknown.any() or len(set(order)) < len(order):
        where = f" It lacks one {first_of(y, unknown)}." if unknown.any() else ""
        raise HowsureError(f"--order must list each class of {y.name!r} once.{where}")
    codes = np.nan_to_num(places, nan=-1).astype(int)
    return pd.Series(pd.Categorical.from_codes(codes, order, ordered=True), y.index, name=y.name)
