"""The code in the docs runs, and their links lead somewhere."""

import re
import shlex
import shutil
import warnings
from importlib.resources import files
from pathlib import Path

import lasio
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import howsure

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def stand_in_wells():
    """The porosity page downloads its wells, so random ones with the same curves stand in."""
    rng = np.random.default_rng(0)
    curves = {"FORCE_2020_LITHOFACIES_LITHOLOGY": (30_000, 30_000), "NPHI": (0, 0.5)}
    curves |= {"RHOB": (2, 2.7), "DTC": (60, 150), "DTS": (120, 400)}
    Path("wells").mkdir()
    for name in ("wells/a.las", "wells/b.las", "new.las"):
        well = lasio.LASFile()
        well.append_curve("DEPT", 2000 + np.arange(70.0), unit="m")
        for curve, ends in curves.items():
            well.append_curve(curve, rng.uniform(*ends, 70))
        well.write(name)


def shorten_fits(monkeypatch):
    """The pages' figures take long runs, but short ones show that their code works."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.filterwarnings("ignore", "Estimated shape parameter of Pareto")  # from so few draws
    for estimator, settings in [
        (howsure.BayesianClassifier, {"chains": 2, "draws": 50}),
        (howsure.BayesianRegressor, {"chains": 2, "draws": 50}),
        (howsure.NeuralClassifier, {"members": 4, "steps": 50}),
        (howsure.NeuralRegressor, {"members": 4, "steps": 50}),
    ]:
        for name, value in settings.items():
            monkeypatch.setitem(estimator.__init__.__kwdefaults__, name, value)


@pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.stem
)
def test_the_code_runs(page, run, monkeypatch):
    if "import torch" in (text := page.read_text()):
        pytest.importorskip("torch", reason="PyTorch is not installed")
    shutil.copy(files("howsure") / "data" / "nhanes_2017_2018.csv", "survey.csv")
    if page.stem != "README":
        shorten_fits(monkeypatch)
    if page.stem == "porosity":
        stand_in_wells()
    names = {}
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else []:
            if line.startswith("howsure ") and not line.startswith("howsure serve"):
                run(*shlex.split(line, comments=True)[1:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
            ]
