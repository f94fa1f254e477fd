"""The commands that check and compare models."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import howsure
from howsure.cli import common, study
from howsure.cli.common import (
    check_report,
    load_estimator,
    note,
    say,
    written,
)
from howsure.cli.study import Method, Study
from howsure.cli.tables import for_model, labelled_rows, reads_a_table
from howsure.cli.thresholds import AtLeast, AtMost, at_threshold
from howsure.errors import HowsureError, about
lazy from howsure.columns import Classes
lazy from howsure.evaluation import Evaluation
lazy from howsure.evaluation.display import Result
lazy from howsure.files.options import Options
lazy from howsure.files.reading import read_whole
lazy from howsure.model import Model
lazy from howsure.model.threshold import threshold_of
lazy from howsure.prediction.thresholds import Threshold

Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
By = Annotated[str | None, Option(metavar="COL", help="Also score each subgroup of this column.")]
Store = Annotated[bool, Option("--store", help="Save the headline scores in the model's file.")]
Folds = Annotated[int, Option(min=2, metavar="N", help="How many folds.")]
Repeats = Annotated[int, Option(min=1, metavar="N", help="How many times to draw the folds.")]
Horizon = Annotated[
    float | None,
    Option(
        metavar="TIME",
        help="For a time to an event: check the risk by this time. By default, the median time.",
    ),
]


@reads_a_table
def evaluate(
    model: common.Model,
    data: common.Data,
    by: By = None,
    report: Report = None,
    json: Json = False,
    store: Store = False,
    group: study.Group = None,
    weight: common.Weight = None,
    at_least: AtLeast = None,
    at_most: AtMost = None,
    horizon: Horizon = None,
    *,
    reading: Options,
) -> None:
    """Check a model's accuracy and calibration.

    DATA needs the outcome, and rows that the model was not trained on. For those that it was,
    use validate.

    \b
    Example:
      howsure evaluate risk.howsure held_out.csv --by sex --report report.html
    """
    check_report(report, model, data)
    found = load_estimator(model)
    checked = _checked(found.model_, at_least, at_most, horizon, store)
    X, y, others = labelled_rows(found, data, reading, by=by, group=group, weight=weight)
    with about(data):
        result = howsure.evaluate(
            found if checked is found.model_ else checked,
            X,
            y,
            sample_weight=others.pop("weight"),
            horizon=horizon,
            **others,
        )
    present(result, json, report, str(data), model)
    if store:
        _store(result, model)


@reads_a_table
def validate(
    model: common.Model,
    data: common.Data,
    by: By = None,
    report: Report = None,
    json: Json = False,
    store: Store = False,
    group: study.Group = None,
    weight: common.Weight = None,
    folds: Folds = 5,
    repeats: Repeats = 5,
    at_least: AtLeast = None,
    at_most: AtMost = None,
    horizon: Horizon = None,
    *,
    reading: Options,
) -> None:
    """Check a model on its own training table.

    It is fitted again, with the same settings, without each fold in turn. Whole groups are held
    out, if it has any. fit --validate does both steps at once.

    \b
    Example:
      howsure validate risk.howsure survey.csv --report report.html --store
    """
    check_report(report, model, data)
    found = load_estimator(model)
    checked = _checked(found.model_, at_least, at_most, horizon, store)
    X, y, others = labelled_rows(found, data, reading, by=by, group=group, weight=weight)
    if threshold := threshold_of(checked):
        others["at_least" if threshold.is_at_least else "at_most"] = _value_of(threshold)
        others["target"] = found.model_.outcome.names[threshold.target]
    with about(data):
        weights = others.pop("weight")
        result = howsure.validate(
            found,
            X,
            y,
            sample_weight=weights,
            folds=folds,
            repeats=repeats,
            horizon=horizon,
            **others,
        )
    if result.subject.is_of_copy:
        note(f"Note: {model} is not a plain fit to {data}. These scores are for one that is.")
    present(result, json, report, str(data), model)
    if store:
        _store(result, model)


def present(result: Evaluation, json: bool, report: Path | None, data: str, model: Path) -> None:
    kind = "Apparent scores" if result.apparent else "Scores"
    tables = {f"{kind}, with 95% intervals, beside those of ignoring the inputs": result.shown}
    if not json:
        if (subgroups := result.subgroups) is not None:
            is_headline = subgroups.index.get_level_values("score").isin(result.headline.index)
            tables[f"By {subgroups.index.names[0]}"] = subgroups.loc[
                is_headline, [*result.shown, "rows"]
            ]
        if result.arms is not None:
            tables["By the treatment that each row had"] = result.arms.dropna(axis=1, how="all")
        if result.fewer_answers is not None:
            tables["With a share of the answers blanked"] = result.fewer_answers
    _present(result, tables, json, report, data, str(model))


def _checked(
    model: Model, at_least: str | None, at_most: str | None, horizon: float | None, store: bool
) -> Model:
    checked = at_threshold(model, at_least, at_most)
    if horizon is not None and checked is not model:
        raise HowsureError("Pass --horizon or a threshold, and not both.")
    if store and checked is not model:
        raise HowsureError("--store keeps the scores of the whole outcome, and not at a threshold.")
    return checked


def _value_of(threshold: Threshold) -> object:
    """A number, or the label of a class."""
    if not isinstance(outcome := threshold.outcome, Classes):
        return threshold.value
    return outcome.labels[
        list(outcome.ranks or range(len(outcome.labels))).index(int(threshold.value))
    ]


def _store(result: Evaluation, path: Path) -> None:
    result.store()
    assert result.estimator is not None
    result.estimator.save(path)
    note(f"Stored the scores in {path}.")


@reads_a_table
def compare(
    data: study.Data,
    target: study.Target,
    status: study.Status = None,
    upper: study.Upper = None,
    bounds: study.Bounds = None,
    drop: study.Drop = None,
    method: Annotated[
        list[Method] | None,
        Option(
            metavar="NAME",
            help=f"One of {', '.join(Method)}. Repeatable. By default, all that suit the outcome.",
        ),
    ] = None,
    group: study.Group = None,
    treatment: study.Treatment = None,
    along: study.Along = None,
    report: Report = None,
    json: Json = False,
    folds: Folds = 5,
    horizon: Horizon = None,
    event: study.Event = None,
    family: study.FamilyName = "auto",
    order: study.Order = None,
    weight: common.Weight = None,
    blank: study.Blank = None,
    categorical: study.Categorical = None,
    skip: study.Skip = None,
    applies: study.Applies = None,
    seed: study.Seed = 0,
    *,
    reading: Options,
) -> None:
    """Cross-validate the methods, and say which to use.

    Each method is fitted once for each fold, so this takes many times as long as fit.

    \b
    Example:
      howsure compare survey.csv --target depressed --method bayes --method ensemble
    """
    check_report(report, *data)
    found = Study.read(
        data,
        reading,
        target=target,
        status=status,
        upper=upper,
        bounds=bounds,
        drop=drop,
        event=event,
        family=family,
        order=order,
        group=group,
        treatment=treatment,
        along=along,
        weight=weight,
        blank=blank,
        categorical=categorical,
        skip=skip,
        applies=applies,
        seed=seed,
    )
    models = {one.value: found.estimator(one) for one in method or found.suitable_methods()}
    with about(study.name_of(data)):
        result = howsure.compare(
            models, found.X, found.y, sample_weight=found.weights, folds=folds, horizon=horizon
        )
    tables = {f"By {result.score}, with 95% intervals": result.shown}
    _present(result, tables, json, report, study.name_of(data))


@reads_a_table
def shortlist(
    model: common.Model,
    data: common.Data,
    *,
    reading: Options,
) -> None:
    """List the shortest useful questionnaires.

    Each line adds the best next item, and gives the share of the full model's predictive power that
    the items so far keep. DATA holds typical people, and needs no outcome.

    \b
    Example:
      howsure shortlist risk.howsure survey.csv
    """
    found = load_estimator(model)
    table = read_whole(data, for_model(found, reading))
    with about(data):
        say(written(howsure.shortlist(found, table)))


def _present(
    result: Result, tables: dict[str, Any], json: bool, report: Path | None, *names: str
) -> None:
    """`names` are those of the data, and of any model."""
    if json:
        print(result.to_json())
    else:
        parts = [f"\n{title}:\n{written(table)}" for title, table in tables.items()]
        say("\n".join([*result.sentences(), *parts]))
    if report:
        result.save_html(report, *(Path(name).name for name in names))
        note(f"Wrote {report}.")
