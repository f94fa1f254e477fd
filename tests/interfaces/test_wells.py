"""From a folder of LAS files to a LAS file of results."""

from pathlib import Path

import lasio
import numpy as np
import pandas as pd
import pytest

import howsure
from tests.test_together import wells

FIT = ["--target", "PHI", "--family", "gaussian", "-o", "phi.howsure"]


def write(path, rows, porosity, depth=("DEPT", "m", 1)):
    log = lasio.LASFile()
    log.well["WELL"] = rows["well"].iloc[0]
    log.append_curve(depth[0], rows["depth"].to_numpy() * depth[2], unit=depth[1])
    log.append_curve("IP", rows["impedance"].round(2).to_numpy(), unit="m/s*g/cm3")
    log.append_curve("PHI", porosity.round(5).to_numpy(), unit="v/v")
    log.write(str(path))


@pytest.fixture
def folder(tmp_path):
    X, y = wells(np.random.default_rng(0), 5, 100, correlation=0.8)
    X.loc[403, "impedance"] = np.nan
    (tmp_path / "logs").mkdir()
    for place, (_, rows) in enumerate(X.groupby("well")):
        depth = ("DEPTH", "ft", 1 / 0.3048) if place == 2 else ("DEPT", "m", 1)
        path = tmp_path / ("new.las" if place == 4 else f"logs/{place}.las")
        write(path, rows, y[rows.index], depth)
    return tmp_path / "logs"


def test_a_folder_of_wells_gives_a_log_that_lasio_reads(run, folder):
    run("fit", folder, *FIT)
    model = howsure.load("phi.howsure")
    assert (model.group, model.along) == ("WELL", "DEPT")
    run("predict", "phi.howsure", "new.las", "-o", "out.las")
    before, after = lasio.read("new.las"), lasio.read("out.las")
    pd.testing.assert_frame_equal(after.df()[["IP", "PHI"]], before.df())
    assert np.isnan(after["IP"][3]) and after["PHI_BLANKS"][3] == 1
    expected = model.predict_dist(howsure.read_table("new.las").assign(WELL="old 4")).to_frame()
    for name in ("mean", "lower", "upper"):
        np.testing.assert_allclose(after[f"PHI_{name.upper()}"], expected[name], rtol=1e-5)
        assert after.curves[f"PHI_{name.upper()}"].unit == "v/v"


def test_several_files_are_read_as_their_folder_is(run, folder):
    run("fit", *sorted(folder.iterdir()), *FIT)
    first = run("predict", "phi.howsure", "new.las")[0]
    run("fit", folder, *FIT)
    assert run("predict", "phi.howsure", "new.las")[0] == first


def test_cores_from_the_new_well_sharpen_its_log(run, folder):
    run("fit", folder, *FIT)
    log = howsure.read_table("new.las")
    log[::10].assign(WELL="old 4").to_csv("cores.csv", index=False)
    run("predict", "phi.howsure", "new.las", "-o", "before.csv")
    run("predict", "phi.howsure", "new.las", "--history", "cores.csv", "-o", "after.csv")
    before, after = pd.read_csv("before.csv"), pd.read_csv("after.csv")
    assert after["model"].median() < before["model"].median() / 10
    assert abs(np.mean(after["mean"] - log["PHI"])) < 0.01
    log[::10].assign(WELL="another").to_csv("cores.csv", index=False)
    _, notes = run("predict", "phi.howsure", "new.las", "--history", "cores.csv")
    assert "No 'WELL' of cores.csv is in new.las" in notes


def test_only_a_log_can_be_written_as_one(run, folder):
    run("fit", folder, *FIT)
    howsure.read_table("new.las").to_csv("new.csv", index=False)
    assert "LAS" in run("predict", "phi.howsure", "new.csv", "-o", "out.las", fails=True)
    assert "Only LAS files" in run("fit", "new.las", "new.csv", *FIT, fails=True)
    assert not Path("out.las").exists()


def test_other_files_in_the_folder_are_no_more_wells(run, folder):
    (folder / "0.las.csv").write_text("DEPT,PHI\n1,2\n")
    run("fit", folder, *FIT)
    run("predict", "phi.howsure", folder / "0.las", "-o", folder / "results.las")
    assert "the same depths of the well 'old 0'" in run("fit", folder, *FIT, fails=True)
