"""The commands that make and show models."""

import re
import shlex
import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Option
lazy import pandas as pd

import howsure
from howsure.cli import checking, common, study
from howsure.cli.common import (
    aligned,
    check_output,
    check_report,
    column,
    columns,
    load_estimator,
    note,
    say,
    written,
)
from howsure.cli.study import Method, Study
from howsure.cli.tables import labelled_rows, reads_a_table
from howsure.errors import HowsureError, about, counted
lazy from howsure.bayes.equation import Equation
lazy from howsure.bayes.workbook import write_workbook
lazy from howsure.columns import Censoring, Classes
lazy from howsure.columns.codes import without
lazy from howsure.columns.treatment import with_reference
lazy from howsure.evaluation.formatting import ratio
lazy from howsure.evaluation.shift import is_like_training
lazy from howsure.files.atomic import replacing
lazy from howsure.files.options import Options
lazy from howsure.files.text import encoding_of, opened
lazy from howsure.files.writing import write_table
lazy from howsure.model import Model

Output = Annotated[Path, Option("--output", "-o", metavar="MODEL", help="Where to save the model.")]
MOST_LISTED, MOST_LISTED_CLASSES = 200, 12


@reads_a_table
def fit(
    data: study.Data,
    target: study.Target,
    output: Output,
    status: study.Status = None,
    upper: study.Upper = None,
    bounds: study.Bounds = None,
    drop: study.Drop = None,
    method: Annotated[
        Method,
        Option(
            metavar="NAME",
            help="bayes is Bayesian regression. The networks are ensemble, dropout (MC dropout), "
            "mean-sd (one mean and sd) and mdn (mixture density, for several peaks).",
        ),
    ] = Method.BAYES,
    event: study.Event = None,
    family: study.FamilyName = "auto",
    order: study.Order = None,
    group: study.Group = None,
    treatment: study.Treatment = None,
    reference: Annotated[
        str | None,
        Option(metavar="LABEL", help="The treatment that the others are measured against."),
    ] = None,
    along: study.Along = None,
    slope: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Its effect varies by group. Repeatable (bayes)."),
    ] = None,
    keep_groups: Annotated[
        bool, Option(help="Save the groups' effects. Labels that could be people's are hashed.")
    ] = True,
    weight: common.Weight = None,
    blank: study.Blank = None,
    categorical: study.Categorical = None,
    skip: study.Skip = None,
    applies: study.Applies = None,
    sparse: Annotated[
        bool, Option("--sparse", help="Expect a few strong inputs among many (bayes).")
    ] = False,
    smooth: Annotated[
        bool, Option(help="Let effects curve, and look for pairs that interact (bayes).")
    ] = True,
    interaction: Annotated[
        list[str] | None,
        Option(
            metavar="COL:COL",
            help="One's effect depends on the other. Repeatable; 'none' for none. By default, "
            "clear pairs are found (bayes).",
        ),
    ] = None,
    prior: Annotated[
        list[str] | None,
        Option(
            metavar="TERM=MEAN,SD",
            help="A normal prior for one term of show's table. Repeatable (bayes).",
        ),
    ] = None,
    validate: Annotated[
        bool, Option("--validate", help="Also cross-validate the model, and store its scores.")
    ] = False,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="With --validate: also write a report.")
    ] = None,
    folds: checking.Folds = 5,
    repeats: checking.Repeats = 5,
    horizon: checking.Horizon = None,
    wording: Annotated[
        Path | None,
        Option(metavar="FILE.toml", help="A title, labels, units and more, for the web page."),
    ] = None,
    seed: study.Seed = 0,
    *,
    reading: Options,
) -> None:
    """Learn a model from a table, and save it.

    Every column but the target is an input, unless it is dropped. Text and blanks need no
    preparing. The notes say how each column was read, and what looked odd.

    \b
    Example:
      howsure fit survey.csv --target depressed -o risk.howsure
    """
    check_output(output, *data, wording)
    check_report(report, *data)
    if not validate and (report or horizon is not None or (folds, repeats) != (5, 5)):
        raise HowsureError("--report, --folds, --repeats and --horizon go with --validate.")
    if reference is not None and treatment is None:
        raise HowsureError("--reference goes with --treatment.")
    if report and report.resolve() == output.resolve():
        raise HowsureError(f"The model and the report would both be {output}. Name another.")
    if method != Method.BAYES and (prior or sparse or interaction or slope or not smooth):
        raise HowsureError(
            "--prior, --sparse, --interaction, --slope and --no-smooth apply to --method bayes "
            "only."
        )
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
    if wording:
        found.X.attrs = _worded(found, wording)
    if reference is not None:
        name = found.settings["treatment"]
        codes = tuple((found.settings["blank"] or {}).get(name, ()))
        found.X[name] = with_reference(name, without(found.X[name], codes), reference)
    is_word = interaction in (["auto"], ["none"])
    pairs = [
        tuple(column(name, list(found.X), "--interaction") for name in pair.split(":"))
        for pair in interaction or []
        if not is_word
    ]
    model = found.estimator(
        method,
        prior="sparse" if sparse else "normal",
        smooth=smooth and "auto",
        priors=study.priors_setting(prior or []),
        interactions=interaction[0] if interaction and is_word else pairs or "auto",
        slopes=columns(slope or [], list(found.X), "--slope"),
        keep_groups=keep_groups,
    )
    with about(study.name_of(data)):
        model.fit(found.X, found.y, found.weights)
    note("\n".join(["", _columns(model.model_), "", _cohort(model.model_), *model.describe()]))
    if advice := _on_event(model.model_):
        note(advice)
    model.save(output)
    note(f"Saved to {output}.")
    if validate:
        with about(study.name_of(data)):
            result = howsure.validate(
                model,
                found.X,
                found.y,
                sample_weight=found.weights,
                folds=folds,
                repeats=repeats,
                horizon=horizon,
            )
        result.store()
        model.save(output)
        checking.present(result, False, report, study.name_of(data), output)
        note(f"Stored the scores in {output}.")


def show(
    model: common.Model,
    shrunk: Annotated[
        bool, Option("--shrunk", help="Give the shrunk coefficients, which predict.")
    ] = False,
    level: Annotated[
        float, Option(metavar="P", help="The level of the effects' intervals, between 0 and 1.")
    ] = 0.9,
    equation: Annotated[
        bool, Option("--equation", help="Write the whole model as tables of points instead.")
    ] = False,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="For --equation. An .xlsx file works out predictions. Without it, CSV on standard "
            "output.",
        ),
    ] = None,
) -> None:
    """Describe a saved model.

    Prints its training data, its columns, each term's effect, and any stored scores.

    \b
    Example:
      howsure show risk.howsure --equation -o risk.xlsx
    """
    if output and not equation:
        raise HowsureError("-o goes with --equation.")
    check_output(output, model)
    found = load_estimator(model).model_
    if equation:
        _write_equation(found, output)
        return
    say("\n".join([*found.describe(), _cohort(found), *found.cohort.notes, "", _columns(found)]))
    if found.predictor.terms:
        table = found.summary(level, shrunk)
        kind, key = "Shrunk coefficients" if "shrunk" in table else "Effects", table.attrs["key"]
        table = table.drop(columns="shrunk", errors="ignore").astype({"ess": int})
        for name in table.filter(like="_ratio"):
            table[name] = table[name].map(ratio)
        table = table.rename(columns=lambda name: re.sub(r".*(?=ratio_)", "", name))
        say("\n".join([f"\n{kind}, with {100 * level:g}% intervals:", written(table), *key]))
    if validation := found.validation:
        table = pd.DataFrame(list(validation.scores.values()), index=list(validation.scores))
        say(f"\nScores on {validation.basis}, with 95% intervals:")
        say("\n".join([written(table), *validation.findings]))


@reads_a_table
def recalibrate(
    model: common.Model,
    data: common.Data,
    output: Output,
    weight: common.Weight = None,
    *,
    reading: Options,
) -> None:
    """Adjust a model to a new site or year.

    DATA needs the outcome, and new rows. Risks get a new level and slope, and numbers a new
    location and spread. The old model stays as it is.

    \b
    Example:
      howsure recalibrate risk.howsure our_clinic.csv -o local.howsure
    """
    check_output(output, model, data)
    found = load_estimator(model)
    X, y, others = labelled_rows(found, data, reading, weight=weight)
    with about(data):
        cells = found.model_.schema.read(X)
        is_suspect = is_like_training(found.model_, len(cells.index), cells)
        found = found.recalibrate(X, y, others["weight"])
    if is_suspect:
        note(
            "Note: These rows are about as many as the training table's, and nothing tells the two "
            "apart. If they are largely the same rows, recalibrating makes the model worse."
        )
    found.save(output)
    note(f"{found.model_.recalibrations[-1]}\nSaved to {output}.")


def _write_equation(model: Model, output: Path | None) -> None:
    equation = Equation.of(model)
    if output and output.suffix.lower() == ".xlsx":
        with replacing(output) as stream:
            write_workbook(equation, stream)
        note(f"Wrote {output}. Type one row's answers on its first sheet.")
    else:
        write_table([equation.to_frame().astype({"value": str, "value_2": str})], output)
        note("\n".join(equation.instructions()))


def _cohort(model: Model) -> str:
    cohort, outcome = model.cohort, model.outcome
    rows = f"Trained on {counted(cohort.rows, 'row')}"
    if not isinstance(outcome, Classes):
        return f"{rows}."
    counts = enumerate(cohort.class_counts[:MOST_LISTED_CLASSES])
    return f"{rows}: {'; '.join(f'{outcome.title(place)} in {n:,}' for place, n in counts)}."


def _on_event(model: Model) -> str:
    outcome = model.outcome
    if not (isinstance(outcome, Classes) and len(outcome.labels) == 2 and outcome.event is None):
        return ""
    other, reported = outcome.written
    return (
        f"Note: Neither class of {outcome.name!r} reads as yes, so effects and risks are of "
        f"{reported!r}. For the other, pass --event {shlex.quote(other)}."
    )


def _columns(model: Model) -> str:
    rows = [("column", "read as", "blank", "values")]
    for one, share in zip(
        model.schema.columns[:MOST_LISTED], model.cohort.blank_shares, strict=False
    ):
        kind, values = one.describe()
        rows.append((one.name, kind, "<1%" if 0 < share < 0.005 else f"{share:.0%}", values))
    rest = len(model.schema.columns) - MOST_LISTED
    return aligned(rows) + (f"\n... and {rest:,} more" if rest > 0 else "")


def _worded(found: Study, path: Path) -> dict[str, Any]:
    """The file's own labels and units, under those of the TOML file."""
    try:
        with path.open("rb") as stream, opened(stream, encoding_of(stream)) as text:
            given = tomllib.loads(text.read())
    except tomllib.TOMLDecodeError as error:
        raise HowsureError(f"{path} cannot be read as TOML: {error}") from error
    censoring = Censoring.of(found.y)
    outcomes = [censoring.name, *censoring.columns] if censoring else list(pd.DataFrame(found.y))
    attrs, names = dict(found.X.attrs), [*found.X, *outcomes]
    attrs["measures"] = attrs.get("units", {})  # a new file's units must agree with these
    for kind, texts in given.items():
        where = f"[{kind}] in {path}"
        if kind in ("title", "cases", "notice"):
            attrs[kind] = texts
        elif kind not in ("labels", "units", "levels", "sections") or not isinstance(texts, dict):
            raise HowsureError(
                f"{path} may hold title, cases, notice, [labels], [units], [levels] and "
                f"[sections], and not {kind!r}."
            )
        elif kind in ("levels", "sections") and any(type(t) is not list for t in texts.values()):
            raise HowsureError(f'Each entry of {where} must be a list, such as ["a", "b"].')
        elif kind == "sections":
            attrs[kind] = {n: columns(map(str, own), names, where) for n, own in texts.items()}
        else:
            attrs[kind] = attrs.get(kind, {}) | {
                column(n, names, where): t for n, t in texts.items()
            }
    return attrs
