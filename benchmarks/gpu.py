"""The networks on a GPU: whether they agree with the CPU, and how long a large ensemble takes."""

import tempfile
from pathlib import Path

import jax
import numpy as np

import howsure
from benchmarks.common import people, show, timed


def networks():
    """Each model is fitted on each device. That of the CPU is then opened on the GPU too."""
    X, y = people(42_000, 30)
    new, truth, lines = X[40_000:], y[40_000:], {}
    sizes = {"default": {}, "large": {"members": 16, "hidden": (512,) * 3, "steps": 500}}
    for size, settings in sizes.items():
        with tempfile.TemporaryDirectory() as folder:
            for device in ("cpu", "gpu"):
                jax.config.update("jax_default_device", jax.devices(device)[0])
                model = howsure.NeuralRegressor(**settings)
                line = {"fit, s": timed(model.fit, X[:40_000], y[:40_000])[1]}
                model.predict(new[:10])
                means, line["predict, s"] = timed(model.predict, new)
                line["CRPS"] = float(model.predict_dist(new).crps(truth).mean())
                if device == "cpu":
                    model.save(Path(folder, "model"))
                    on_cpu = means
                else:
                    moved = howsure.load(Path(folder, "model")).predict(new)
                    line["largest gap, sds"] = float(np.abs(moved - on_cpu).max() / y.std())
                lines[f"{size}, {device}"] = line
                show(lines, 3)


PARTS = [networks]
