"""The code in the docs runs, and their links lead somewhere."""

import re
import shlex
import shutil
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NUMBER, YES_NO = range(18, 60), ["yes", "no"]
# The worked pages' data cannot ship with the tests, so random tables stand in for it.
STAND_INS = {
    "help_baseline_followup.csv": {"age": NUMBER, "sex": ["female", "male"], "cesd": NUMBER}
    | {"cesd_item_t": range(4), "cesd_6m": NUMBER, "depressed_6m": [0, 1]},
    "nhanes_phq9.csv": {"cycle": ["2013-2014", "2015-2016"], "phq9_total": range(27)}
    | dict.fromkeys(["age", "weight_exam"], NUMBER)
    | dict.fromkeys(["sex", "ethnicity", "education"], ("a", "b"))
    | dict.fromkeys(["insured", "saw_mental_health_professional"], YES_NO),
    "ctn0094_opioid_treatment.csv": {"project": [27], "age": NUMBER, "treatment": ["A", "B"]}
    | dict.fromkeys(["is_male", "job", "used_iv", "has_major_dep", "has_cocaine_dx"], YES_NO)
    | {"ctn0094_relapse_event": [0, 1], "ctn0094_relapse_time": range(1, 25)},
    "force2020_7wells.csv": {"WELL": ["16/2-6", "16/2-16", "16/5-3"], "NPHI": np.linspace(0, 0.5)}
    | dict.fromkeys(["DEPTH", "IP", "IS"], range(2000, 14_000)),
}


@pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.stem
)
def test_the_code_runs(page, run):
    if "import torch" in (text := page.read_text()):
        pytest.importorskip("torch", reason="PyTorch is not installed")
    shutil.copy(files("howsure") / "data" / "nhanes_2017_2018.csv", "survey.csv")
    rng, names = np.random.default_rng(0), {}
    for name, columns in STAND_INS.items():
        table = pd.DataFrame({column: rng.choice(cells, 200) for column, cells in columns.items()})
        table.to_csv(name, index=False)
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
