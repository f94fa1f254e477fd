"""Two demonstrations that need no files and no network."""

import tomllib
from enum import StrEnum
from importlib.resources import as_file, files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import howsure
from howsure.cli.common import aligned, check_output, note, say
from howsure.cli.study import NETWORKS

if TYPE_CHECKING:
    import numpy as np

    from howsure.arrays import Array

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
    network on a problem that has two right answers.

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
    import warnings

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


def two_rocks(rows: int, rng: "np.random.Generator") -> tuple["Array", "Array"]:
    """Impedance and porosity of a simulated shale and a stiffer sandstone."""
    import numpy as np

    sand = rng.random(rows) < 0.5
    porosity = np.where(sand, rng.uniform(0.12, 0.34, rows), rng.uniform(0.02, 0.2, rows))
    impedance = np.where(sand, 14_000 - 24_000 * porosity, 9_900 - 20_000 * porosity)
    return impedance + rng.normal(0, 250, rows), porosity


def _porosity(output: Path) -> None:
    import numpy as np
    from matplotlib.figure import Figure

    from howsure.files.atomic import replacing

    impedance, porosity = two_rocks(3000, np.random.default_rng(0))
    across, up = np.linspace(5_000, 12_000, 140), np.linspace(0, 0.4, 160)
    titles = ["Ensemble", "MC dropout", "Mean and sd", "Mixture density network"]
    say("Simulated data: two rock types that can share one impedance.\n")
    figure = Figure((13, 3.8), layout="constrained")
    figure.suptitle("Predicted density of porosity, over simulated samples of two rock types")
    rows = [("At an impedance of 8,500", "mean", "90% interval", "peaks (weight)")]
    for ax, title, settings in zip(
        figure.subplots(1, 4, sharey=True), titles, NETWORKS.values(), strict=True
    ):
        model = howsure.NeuralRegressor(**settings).fit({"impedance": impedance}, porosity)
        density = np.exp(model.predict_dist({"impedance": across}).log_prob(up[:, None]))
        ax.pcolormesh(across, up, np.sqrt(density), cmap="Blues", vmin=0, vmax=6)
        ax.plot(impedance[:400], porosity[:400], ".", color="#c55a11", markersize=2)
        ax.set(title=title, xlabel="Acoustic impedance (m/s \N{MULTIPLICATION SIGN} g/cm³)")
        one = model.predict_dist({"impedance": 8_500})
        peaks = " or ".join(
            f"{peak.value:.2f} ({peak.weight:.0%})" for peak in one.modes().itertuples()
        )
        lower, upper = one.interval()
        rows.append((title, f"{one.mean()[0]:.2f}", f"{lower[0]:.2f} to {upper[0]:.2f}", peaks))
    figure.axes[0].set_ylabel("Porosity")
    say(aligned(rows))
    kind = output.suffix[1:].lower()
    with replacing(output) as stream:
        figure.savefig(stream, format=kind if kind in ("svg", "pdf") else "png", dpi=110)
    say(f"\nThe picture is in {output}.")
