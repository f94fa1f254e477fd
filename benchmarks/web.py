"""The page's speed, and its behaviour under load, on loopback."""

import json
import os
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import numpy as np

import howsure
from benchmarks.common import HOWSURE, nhanes_task, show, timed

JSON = {"Content-Type": "application/json"}


@contextmanager
def serving(*models):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [*HOWSURE, "serve", *models, "--port", str(port)]
    with subprocess.Popen(words, stderr=subprocess.PIPE) as server:
        try:
            server.stderr.readline()
            post(port, "/api/view", {})
            yield port, server.pid
        finally:
            server.terminate()


def post(port, path, body):
    """JSON for JSON, and bytes for bytes."""
    raw = isinstance(body, bytes)
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", path, body if raw else json.dumps(body), {} if raw else JSON)
        reply = connection.getresponse()
        if reply.status != 200:
            raise RuntimeError(reply.read())
        return reply.read() if raw else json.load(reply)


def crowd(port, people, risks):
    """Twenty clients for 30 seconds. Each checks that the risk is that of the person it sent."""
    end = time.monotonic() + 30

    def client(place):
        right = []
        while time.monotonic() < end:
            place = (place + 20) % len(people)
            (row,) = post(port, "/api/predict", {"rows": [people[place]]})["rows"]
            right.append(abs(row["probability"] - risks[place]) < 1e-6)
        return right

    with ThreadPoolExecutor(20) as pool:
        right = np.concatenate(list(pool.map(client, range(20))))
    print(f"Twenty clients: {len(right):,} replies, no error, {np.sum(~right)} wrong.\n")


def updates(port, process, people):
    """Milliseconds for each, and the mean that the server spent on a core."""

    def spent():
        ticks = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
        return 1000 * sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def update(person):
        """Far values are confirmed, or their results would be withheld, and quick."""
        return post(port, "/api/view", {"answers": person, "confirmed": list(person)})

    start = spent()
    times = [1000 * timed(update, person)[1] for person in people]
    processor = (spent() - start) / len(people)
    return {"median": np.median(times), "slowest": max(times), "processor": processor}


def page():
    """Milliseconds for one update of the NHANES page, over 200 patterns of blanks."""
    train, tests = nhanes_task()
    rng, X, lines = np.random.default_rng(0), tests["(a)"][0][:200], {}
    X = X.mask(rng.random(X.shape) < rng.random((len(X), 1)))
    people = [row.dropna().to_dict() for _, row in X.iterrows()]
    inputs, care = train[0].iloc[:, :-1], train[0]["saw_mental_health_professional"]
    models = {
        "Bayesian": howsure.BayesianClassifier().fit(*train),
        "neural": howsure.NeuralClassifier(steps=300).fit(*train),
        "care": howsure.BayesianClassifier().fit(inputs, care),
    }
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, model in models.items():
            model.save(name)
        for names in (["Bayesian"], ["neural"], ["Bayesian", "care"]):
            with serving(*names) as (port, process):
                lines[" and ".join(names)] = updates(port, process, people)
                if names == ["Bayesian"]:
                    crowd(port, people, models["Bayesian"].predict_proba(X)[:, 1])
    show(lines, 3)


PARTS = [page]
