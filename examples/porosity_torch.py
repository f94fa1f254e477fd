"""Recurrent networks that give porosity at each depth. The lines that howsure adds are marked.

They are ordinary networks, with one output and the squared error. With a file's name as its
argument, it saves the curves of one well there.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import nn

import howsure.torch  # howsure

DEPTHS, COAL = 40, slice(17, 23)
rng = np.random.default_rng(0)


def wells(count):
    """Standardised density and gamma ray logs (count, DEPTHS, 2); and porosity in %."""
    quality, shale = 2.5 * gaussian_filter1d(rng.normal(size=(2, count, DEPTHS)), 2, axis=-1)
    porosity = 18 + 5 * np.tanh(quality) - 2 * shale
    logs = np.stack([(18 - porosity) / 4 + 0.5 * shale, shale], axis=-1)
    logs += rng.normal(0, 0.2, logs.shape)
    return logs.astype("float32"), porosity + rng.normal(0, 1, porosity.shape)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.recurrent, self.head = nn.LSTM(2, 16, batch_first=True), nn.Linear(16, 1)

    def forward(self, logs):
        return 18 + 4 * self.head(self.recurrent(logs)[0])  # (wells, DEPTHS, 1)


def trained(X, y, steps=200):
    network, X, y = Recurrent(), torch.tensor(X), torch.tensor(y[..., None]).float()
    optimiser = torch.optim.AdamW(network.parameters(), 2e-2)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        rows = rng.integers(len(y), size=16)
        optimiser.zero_grad()
        nn.functional.mse_loss(network(X[rows]), y[rows]).backward()
        optimiser.step()
        schedule.step()
    return network


torch.manual_seed(0)
training, (held_out, cores), (X, y) = wells(200), wells(100), wells(200)
cores[rng.random(cores.shape) < 0.5] = np.nan  # only some depths have a core
members = [trained(*training) for _ in range(5)]

family = howsure.families.PointEstimate()  # howsure
noise = howsure.torch.fit_temperature(members, held_out, cores, family)  # howsure
prediction = howsure.torch.predict_dist(members, X, family, temperature=noise)  # howsure
lower, upper = prediction.interval(0.9)  # each (wells, DEPTHS)

# Training lacked coal, which is far lighter than any of its rocks.
coal = X.copy()
coal[:, COAL, 0] = -6
with_coal = howsure.torch.predict_dist(members, coal, family, temperature=noise)  # howsure
usual, in_coal = (own.uncertainty()["model"][:, COAL].mean() for own in (prediction, with_coal))

results = {
    "noise sd": noise,
    "90% coverage": np.mean((lower <= y) & (y <= upper)),
    "model in coal, over that without": in_coal / usual,
}
print({name: round(float(value), 3) for name, value in results.items()})

if __name__ == "__main__" and sys.argv[1:]:
    figure, axes = plt.subplots(3, 1, figsize=(7, 7), sharex=True, layout="constrained")
    prediction.plot(0, axes[0]).plot(y[0], "k.")  # howsure
    with_coal.plot(0, axes[1])  # howsure
    with_coal.plot(0, axes[2], "model")  # howsure
    figure.savefig(sys.argv[1])
