"""A real local cluster of two worker processes."""

import os
import signal
from pathlib import Path

import dask.dataframe
import joblib
import pandas as pd
import pyarrow
import pyarrow.parquet as pq
import pytest
from dask.distributed import Client, LocalCluster, WorkerPlugin

import howsure
from tests.conftest import clinic

X = clinic(2400, seed=1, blank=0.3)[0].assign(id=[f"{n:04}" for n in range(2400)])


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster) as client:
        yield client


class Saboteur(WorkerPlugin):
    """Kills one worker, once, just as it starts its third task."""

    def __init__(self, mark):
        self.mark, self.started = mark, 0

    def transition(self, key, start, finish, **details):
        self.started += finish == "executing"
        if self.started == 3 and not self.mark.exists():
            self.mark.touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)


def assert_as_in_one_process(found, model):
    assert found["id"].tolist() == X["id"].tolist()
    exact = model.predict_dist(X).to_frame()
    pd.testing.assert_frame_equal(found.drop(columns="id"), exact, check_dtype=False, atol=1e-7)


def test_a_dask_dataframe(client, models):
    model = models["neural score"]
    found = howsure.dask.predict(model, dask.dataframe.from_pandas(X, 3), keep=["id"])
    assert_as_in_one_process(found.compute(), model)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_compare_through_joblib(client):
    inputs, ill, _ = clinic(200)
    models = [howsure.BayesianClassifier(chains=1, draws=50)]
    alone = howsure.compare(models, inputs, ill, folds=3).scores
    with joblib.parallel_config("dask"):
        spread = howsure.compare(models, inputs, ill, folds=3).scores
    assert spread["log_loss"].iloc[0] == pytest.approx(alone["log_loss"].iloc[0])


def test_the_command_survives_a_killed_worker(client, models, run, tmp_path):
    models["bayes risk"].save("model")
    Path("people").mkdir()
    for part in range(12):
        X[200 * part : 200 * (part + 1)].to_parquet(f"people/{part:02}.parquet", index=False)
    client.register_plugin(Saboteur(tmp_path / "killed"))
    run(
        "predict",
        "model",
        "people",
        "--cluster",
        client.scheduler.address,
        "--keep",
        "id",
        "-o",
        "out",
    )
    assert Path("killed").exists()
    assert_as_in_one_process(pd.read_parquet("out"), models["bayes risk"])


def test_the_command_reads_as_one_process_does(client, models, run):
    models["bayes risk"].save("model")
    Path("people").mkdir()
    ids = [10**16 + 1, 10**16 + 2, None]
    for part, bmi in ((2, "22,5"), (10, "30,125")):
        cells = {"id": ids, "model": ["a"] * 3, "age": [part * 5] * 3, "bmi": [bmi] * 3}
        pq.write_table(pyarrow.table(cells), f"people/part.{part}.parquet")
    words = ["predict", "model", "people", "--keep", "id", "--keep", "model", "-o"]
    run(*words, "alone.parquet")
    run(*words, "out", "--cluster", client.scheduler.address)
    found = pd.read_parquet("out")
    pd.testing.assert_frame_equal(found, pd.read_parquet("alone.parquet"))
    assert found["id"].dropna().tolist() == ids[:2] * 2
