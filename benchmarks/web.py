"""The page's speed, and its behaviour under load, on loopback."""

import json
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import numpy as np

import howsure
from benchmarks.common import HOWSURE, nhanes_task, show, timed

JSON = {"Content-Type": "application/json"}


@contextmanager
def serving(model):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [*HOWSURE, "serve", model, "--port", str(port)]
    with subprocess.Popen(words, stderr=subprocess.PIPE) as server:
        try:
            server.stderr.readline()
            post(port, "/api/predict", {"rows": []})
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


def page():
    """Milliseconds for one update of the NHANES page, over 200 patterns of blanks."""
    train, tests = nhanes_task()
    rng, X, lines = np.random.default_rng(0), tests["(a)"][0][:200], {}
    X = X.mask(rng.random(X.shape) < rng.random((len(X), 1)))
    people = [row.dropna().to_dict() for _, row in X.iterrows()]
    for model in (howsure.BayesianClassifier(), howsure.NeuralClassifier(steps=300)):
        with tempfile.TemporaryDirectory() as folder:
            model.fit(*train).save(path := Path(folder, "model"))
            with serving(path) as (port, _):
                times = [1000 * timed(post, port, "/api/view", person)[1] for person in people]
                if not lines:
                    crowd(port, people, model.predict_proba(X)[:, 1])
        lines[type(model).__name__] = {"median": np.median(times), "slowest": max(times)}
    show(lines, 3)


PARTS = [page]
