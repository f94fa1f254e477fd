"""A recurrent mixture density network in PyTorch. The lines that howsure adds are marked."""

import numpy as np
import torch
from torch import nn

import howsure.torch  # howsure


class Forecaster(nn.Module):
    def __init__(self, outputs):
        super().__init__()
        self.recurrent, self.head = nn.GRU(1, 16, batch_first=True), nn.Linear(16, outputs)

    def forward(self, series):
        return self.head(self.recurrent(series)[1][0])


# A random walk jumps by 1: up 70% of the time after a rise, and 30% after a fall.
rng = np.random.default_rng(0)
X = np.cumsum(rng.normal(0, 0.2, (4000, 8, 1)), axis=1)
up = rng.random(4000) < np.where(X[:, -1, 0] > X[:, 0, 0], 0.7, 0.3)
y = X[:, -1, 0] + np.where(up, 1, -1) + rng.normal(0, 0.1, 4000)
X = torch.tensor(X).float()

torch.manual_seed(0)
losses = {}
for components in (1, 2):
    family = howsure.families.GaussianMixture(components)  # howsure
    network = Forecaster(family.size)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-2)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 800)
    for _ in range(800):
        rows = rng.integers(3000, size=128)
        optimiser.zero_grad()
        family.nll(network(X[rows]), y[rows]).mean().backward()  # howsure
        optimiser.step()
        schedule.step()
    prediction = howsure.torch.predict_dist(network, X[3000:], family)  # howsure
    losses[components] = -prediction.log_prob(y[3000:]).mean()
    print(f"NLL with {components} component(s): {losses[components]:.2f}")

rising = np.linspace(0, 0.6, 8).reshape(1, 8, 1)
branches = howsure.torch.predict_dist(network, rising, family).modes()
print(branches)
