"""Two demonstrations that need no files and no network."""

import math
import tomllib
from enum import StrEnum
from importlib.resources import as_file, files
from pathlib import Path
from typing import Annotated
lazy import warnings

from typer import Argument, Option
lazy import numpy as np
lazy from matplotlib.figure import Figure

import howsure
from howsure.cli.common import aligned, check_output, note, say
from howsure.cli.study import NETWORKS
lazy from howsure.arrays import Array
lazy from howsure.files.atomic import replacing
lazy from howsure.prediction import NumberPrediction

ANSWERS = {
    "age": 34,
    "sex": "female",
    "general_health": "fair",
    "told_doctor_trouble_sleeping": "yes",
    "sleepy_in_daytime": "often",
    "smoking": "every day",
    "income_poverty_ratio": 1.2,
    "marital": "never married",
    "sleep_hours": 6,
    "education": "some college",
    "vigorous_recreation": "no",
    "sedentary_minutes": 420,
    "bmi": 29,
    "insured": "yes",
    "asthma": "no",
}

GAP, PLACES = (6_000, 7_400), (8_500, 6_700)
"""Impedances: those without samples; and one that two rocks share, and one in the gap."""

DEMO_HEADER = "mean", "90% interval", "due to model", "peaks (weight)"


class Name(StrEnum):
    DEPRESSION = "depression"
    POROSITY = "porosity"


def demo(
    name: Annotated[Name, Argument(metavar="NAME", help="Which demonstration.")] = Name.DEPRESSION,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Where to save the depression model, or the porosity picture.",
        ),
    ] = None,
) -> None:
    """See it work, without any files of your own.

    depression shows one person's risk as their answers come in. porosity draws four kinds of
    network on a problem that has two right answers, and a gap in its data.

    \b
    Example:
      howsure demo depression -o demo.howsure
    """
    check_output(output)
    if name == Name.DEPRESSION:
        _depression(output)
    else:
        _porosity(output or Path("howsure-porosity.png"))


def _depression(output: Path | None) -> None:
    with as_file(files("howsure") / "data" / "nhanes_2017_2018.csv") as path:
        table = howsure.read_table(path)
    table.attrs |= tomllib.loads((files("howsure") / "data" / "wording.toml").read_text("utf-8"))
    say(
        f"Fitting the risk of depression (a PHQ-9 score of 10 or more) to {len(table):,} US adults."
    )
    say("Data: NHANES 2017-2018, CDC/NCHS, public domain.\n")
    with warnings.catch_warnings(action="ignore", category=howsure.HowsureWarning):
        model = howsure.BayesianClassifier().fit(
            table.drop(columns="depressed"), table["depressed"]
        )
    given = list(ANSWERS.items())
    counts = [*range(8), len(given)]
    results = model.predict_dist([dict(given[:count]) for count in counts]).to_frame()
    steps = [
        "nothing yet",
        *(f"+ {name}: {value}" for name, value in given[:7]),
        f"+ the other {len(given) - 7} answers",
    ]
    rows = [("One imagined person's answers", "risk", "90% range", "range due to blanks")]
    for step, row in zip(steps, results.itertuples(), strict=True):
        span = f"{row.probability_lower:3.0%} to {row.probability_upper:3.0%}"
        rows.append(
            (
                step,
                f"{row.probability:4.0%}",
                span,
                f"{row.missing / (row.missing + row.model):4.0%}",
            )
        )
    say(aligned(rows))
    say("\nThe range is where the risk would lie with every answer and unlimited training data.")
    say("This is a demonstration on cross-sectional data, not a diagnosis.")
    if output:
        model.save(output)
        note(f"Saved to {output}. Try: howsure serve {output}")


def two_rocks(rows: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Impedance and porosity of a simulated shale and a stiffer sandstone."""
    sand = rng.random(rows) < 0.5
    porosity = np.where(sand, rng.uniform(0.12, 0.34, rows), rng.uniform(0.02, 0.2, rows))
    impedance = np.where(sand, 14_000 - 24_000 * porosity, 9_900 - 20_000 * porosity)
    return impedance + rng.normal(0, 250, rows), porosity


def _porosity(output: Path) -> None:
    impedance, porosity = two_rocks(4000, np.random.default_rng(0))
    is_sampled = (impedance < GAP[0]) | (impedance > GAP[1])
    impedance, porosity = impedance[is_sampled], porosity[is_sampled]
    across, up = np.linspace(4_000, 13_500, 190), np.linspace(0, 0.42, 160)
    titles = ["Ensemble", "MC dropout", "Mean and sd", "Mixture density network"]
    say("Simulated data: two rock types that can share one impedance, and a gap with no samples.\n")
    figure = Figure((13, 5.6), layout="constrained")
    figure.suptitle("Predicted density of porosity, over simulated samples of two rock types")
    above, below = figure.subplots(2, 4, sharex=True, sharey="row", height_ratios=[5, 2])
    lines = {place: [[f"At an impedance of {place:,}", *DEMO_HEADER]] for place in PLACES}
    for top, bottom, title, settings in zip(above, below, titles, NETWORKS.values(), strict=True):
        model = howsure.NeuralRegressor(**settings).fit({"impedance": impedance}, porosity)
        prediction = model.predict_dist({"impedance": across})
        density = np.exp(prediction.log_prob(up[1:, None]))
        top.pcolormesh(across, up[1:], np.sqrt(density), cmap="Blues", vmin=0, vmax=6)
        top.plot(impedance[:400], porosity[:400], ".", color="#c55a11", markersize=2)
        top.set(title=title)
        sds = np.sqrt(prediction.uncertainty())
        bottom.axvspan(*GAP, color="#eeeeee", label="no samples")
        bottom.plot(across, sds["noise"], color="#7f7f7f", label="noise")
        bottom.plot(across, sds["model"], color="#1f4e79", label="model")
        bottom.set(xlabel="Acoustic impedance (m/s \N{MULTIPLICATION SIGN} g/cm³)")
        for place in PLACES:
            lines[place].append([title, *_in_words(model.predict_dist({"impedance": place}))])
    above[0].set_ylabel("Porosity")
    below[0].set(ylabel="Doubt, as an sd", ylim=(0, None))
    figure.legend(*below[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    say("\n\n".join(map(aligned, lines.values())))
    say("\nA single network cannot tell its model part, except away from the samples.")
    kind = output.suffix[1:].lower()
    with replacing(output) as stream:
        figure.savefig(stream, format=kind if kind in ("svg", "pdf") else "png", dpi=110)
    say(f"The picture is in {output}.")


def _in_words(one: NumberPrediction) -> tuple[str, ...]:
    """One row, under DEMO_HEADER."""
    row = one.to_frame().iloc[0]
    peaks = " or ".join(f"{own.value:.2f} ({own.weight:.0%})" for own in one.modes().itertuples())
    share = "unknown" if math.isnan(row["model"]) else f"{row['model'] / row['sd'] ** 2:.0%}"
    return f"{row['mean']:.2f}", f"{row['lower']:.2f} to {row['upper']:.2f}", share, peaks
