"""Training and prediction against plain PyTorch."""

from itertools import pairwise

import numpy as np
import torch

import howsure
import howsure.torch
from benchmarks.common import afresh, cpu_seconds, quickest, show, timed
from howsure.families import Categorical, PointEstimate
from tests.oracles import cohort

MEMBERS, COMPONENTS = 8, 3


def network(*sizes):
    layers = [
        part for pair in pairwise(sizes) for part in (torch.nn.Linear(*pair), torch.nn.SiLU())
    ]
    return torch.nn.Sequential(*layers[:-1])


def mixture(outputs):
    means, log_sds, logits = outputs.split(COMPONENTS, dim=-1)
    return torch.distributions.MixtureSameFamily(
        torch.distributions.Categorical(logits=logits, validate_args=False),
        torch.distributions.Normal(means, log_sds.exp(), validate_args=False),
        validate_args=False,
    )


def train(X, y, hidden, steps):
    X, y = (torch.tensor(part, dtype=torch.float32) for part in (X, y))
    members = [network(X.shape[1], *hidden, 3 * COMPONENTS) for _ in range(MEMBERS)]
    for member in members:
        optimiser = torch.optim.AdamW(member.parameters(), 5e-3)
        for _ in range(steps):
            rows = torch.randint(len(y), (128,))
            optimiser.zero_grad()
            (-mixture(member(X[rows])).log_prob(y[rows]).mean()).backward()
            torch.nn.utils.clip_grad_norm_(member.parameters(), 1.0)
            optimiser.step()
    return members


def plain(hidden):
    """The same network as `network`, for `network=`."""
    import equinox
    import jax

    return lambda outputs, key: equinox.nn.MLP(
        8, outputs, hidden[0], len(hidden), jax.nn.silu, key=key
    )


def training():
    """Seconds for eight mixture density networks. Ours is a whole `fit`, with its checks."""
    (X, y), lines = cohort(5000, 8, family="gaussian"), {}
    train(X, y, (8,), 5)
    for hidden, steps in (((64, 64), 3000), ((256, 256, 256), 1000)):
        theirs = timed(train, X, y, hidden, steps)[1]
        for name, own in {
            "same": {"network": plain(hidden)},
            "built-in": {"hidden": hidden},
        }.items():
            model = howsure.NeuralRegressor(components=COMPONENTS, steps=steps, **own)
            cold, warm = (timed(model.fit, X, y)[1] for _ in range(2))
            lines[f"{len(hidden)} x {hidden[0]}, {steps:,} steps, {name} network"] = {
                "PyTorch": theirs,
                "howsure": warm,
                "compiling": cold - warm,
                "ratio": theirs / warm,
            }
    show(lines, 3)


def prediction():
    """Seconds for means and 90% intervals. PyTorch takes quantiles of 1,000 samples."""
    X, y = cohort(100_000, 8, family="gaussian")
    model = howsure.NeuralRegressor(components=COMPONENTS, steps=200).fit(X[:5000], y[:5000])
    members, lines = train(X, y, (64, 64, 64), 200), {}

    @torch.no_grad()
    def theirs(rows):
        for part in torch.tensor(rows, dtype=torch.float32).split(4096):
            each = mixture(torch.stack([member(part) for member in members]))
            samples = each.sample((1000 // MEMBERS,)).flatten(0, 1)
            each.mean.mean(dim=0), np.quantile(samples.numpy(), [0.05, 0.95], axis=0)

    for count in (100, 10_000, 100_000):
        rows, repeats = X[:count], {100: 20, 10_000: 3}.get(count, 1)
        ours = quickest(lambda rows=rows: model.predict_dist(rows).to_frame(), repeats)
        peer = quickest(lambda rows=rows: theirs(rows), repeats)
        lines[f"{count:,} rows"] = {"PyTorch": peer, "howsure": ours, "ratio": peer / ours}
    show(lines, 3)


def segmenter(width):
    nn = torch.nn
    layers = [nn.Conv2d(1, width, 3, padding=1), nn.ReLU(), nn.Conv2d(width, width, 3, padding=1)]
    return nn.Sequential(*layers, nn.ReLU(), nn.Dropout2d(0.2), nn.Conv2d(width, 3, 1))


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.recurrent, self.head = torch.nn.LSTM(4, 64, batch_first=True), torch.nn.Linear(64, 1)

    def forward(self, logs):
        return self.head(self.recurrent(logs)[0])


def overhead():
    """CPU seconds of `howsure.torch.predict_dist`, against the bare forward passes."""
    nn = torch.nn
    torch.set_num_threads(1)
    convolution = nn.Conv2d(1, 16, 3), nn.ReLU(), nn.Dropout(0.2), nn.Flatten(), nn.Linear(576, 10)
    mlps = [network(30, 256, 256, 256, 10) for _ in range(5)]
    lines = {
        "5 MLPs of 3 x 256": against_bare(mlps, (10_000, 30), Categorical(10)),
        "A small CNN, 20 passes": against_bare(
            [nn.Sequential(*convolution)], (4096, 1, 8, 8), Categorical(10), passes=20
        ),
        "3 classes for 64 x 64 pixels, 10 passes": against_bare(
            [segmenter(32)], (32, 1, 64, 64), Categorical(3), passes=10, axis=1, batch_size=16
        ),
        "A number for 200 depths, 5 LSTMs": against_bare(
            [Recurrent() for _ in range(5)], (512, 200, 4), PointEstimate(1.0), batch_size=128
        ),
    }
    show(lines, 3)


def against_bare(members, shape, family, passes=1, axis=-1, batch_size=1024):
    X = torch.randn(shape)

    @torch.no_grad()
    def bare():
        return [m(part) for part in X.split(batch_size) for m in members for _ in range(passes)]

    def ours():
        options = {"axis": axis, "batch_size": batch_size}
        return howsure.torch.predict_dist(members, X, family, passes, **options)

    before, after, in_all = cpu_seconds([bare, ours, lambda: ours().uncertainty()])
    return {"bare": before, "ratio": after / before, "with means and parts": in_all / before}


def segmented(passes):
    X = torch.randn(200, 1, 64, 64)
    howsure.torch.predict_dist(segmenter(4), X, Categorical(3), passes, axis=1).uncertainty()


def memory():
    """Peak GB of a process that predicts 3 classes for 200 images of 64 x 64, by dropout passes."""
    lines = {
        f"{passes} passes": {
            "all outputs": 200 * 64 * 64 * 3 * passes * 4 / 1e9,
            "peak": afresh(segmented, passes)[2],
        }
        for passes in (10, 200)
    }
    show(lines, 3)


PARTS = [training, prediction, overhead, memory]
