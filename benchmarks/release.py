"""Today's source against the first release, in one run, on the NHANES task."""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import howsure
from benchmarks import common
from benchmarks.common import log_loss, nhanes_task, quickest, show, timed

ROOT, RELEASE, EXPLAINED_ROWS = Path(__file__).parents[1], "4eb7810", 1000


def measured(kind):
    """By whichever howsure was imported. A tiny fit first loads the libraries."""
    (X, y), tests = nhanes_task()
    howsure.BayesianClassifier(draws=10).fit(X[:300], y[:300]).predict(X[:9])
    model, seconds = timed(getattr(howsure, kind)().fit, X, y)
    line = {"fit, s": seconds} | {name: log_loss(model, *test) for name, test in tests.items()}
    line["predict (b), s"] = quickest(lambda: model.predict_proba(tests["(b)"][0]), 2)
    model.explain(X[:2])
    line["explain, s"] = timed(model.explain, tests["(a)"][0][:EXPLAINED_ROWS])[1]
    return line


def by_source(source, kind):
    words = [sys.executable, "-W", "ignore", "-m", __name__, kind, common.OPTIONS["data"]]
    environment = os.environ | {"PYTHONPATH": str(source)}
    return json.loads(subprocess.check_output(words, env=environment, cwd=ROOT))


def speed():
    """Seconds and log losses. `explain` has 1,000 rows."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder)
        for kind in ("BayesianClassifier", "NeuralClassifier"):
            old, new = (by_source(Path(root, "src"), kind) for root in (folder, ROOT))
            ratios = {name: old[name] / new[name] for name in old}
            show({f"{kind}, 0.1.0": old, "today": new, "ratio": ratios})


PARTS = [speed]

if __name__ == "__main__":
    common.OPTIONS["data"] = sys.argv[2]
    print(json.dumps(measured(sys.argv[1])))
