"""An ensemble of U-Nets that segments simulated layers. The lines that howsure adds are marked.

With a file's name as its argument, it saves the maps of one section there.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import torch
from torch import nn

import howsure.torch  # howsure

ROCKS, SIZE = 3, 24
rng = np.random.default_rng(0)


def sections(count):
    """Noisy images (count, 1, SIZE, SIZE) of dipping, folded layers; and each pixel's rock."""
    down, across = np.mgrid[:SIZE, :SIZE]
    dip, fold, phase = rng.uniform(-1, 1, (3, count, 1, 1))
    depth = down + 0.4 * dip * across + 2 * fold * np.sin(across / 4 + 3 * phase)
    layer = ((depth + SIZE) // rng.uniform(4, 7, (count, 1, 1))).astype(int)
    rocks = rng.integers(1, ROCKS, size=(count, layer.max() + 1)).cumsum(axis=1) % ROCKS
    rock = rocks[np.arange(count)[:, None, None], layer]
    return (rock - 1 + rng.normal(0, 0.8, rock.shape))[:, None].astype("float32"), rock


def convolution(inputs, outputs):
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU())


class UNet(nn.Module):
    def __init__(self, outputs):
        super().__init__()
        self.down = convolution(1, 8)
        self.coarse = nn.Sequential(
            nn.AvgPool2d(2), convolution(8, 16), convolution(16, 8), nn.Upsample(scale_factor=2)
        )
        self.up, self.head = convolution(16, 8), nn.Conv2d(8, outputs, 1)

    def forward(self, image):
        fine = self.down(image)
        return self.head(self.up(torch.cat([fine, self.coarse(fine)], dim=1)))


family = howsure.families.Categorical(ROCKS)  # howsure


def trained(X, y, steps=150):
    network = UNet(family.size)
    optimiser = torch.optim.AdamW(network.parameters(), 2e-2)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        rows = rng.integers(len(y), size=8)
        optimiser.zero_grad()
        family.nll(network(torch.tensor(X[rows])), y[rows], axis=1).mean().backward()  # howsure
        optimiser.step()
        schedule.step()
    return network


torch.manual_seed(0)
training, held_out, (X, y) = sections(300), sections(30), sections(100)
members = [trained(*training) for _ in range(4)]
temperature = howsure.torch.fit_temperature(members, *held_out, family, axis=1)  # howsure


def predict(X):
    return howsure.torch.predict_dist(
        members, X, family, axis=1, temperature=temperature
    )  # howsure


# For classes, a 90% interval is the likeliest of them, up to 90% of the probability. The last one
# seldom fits whole, and counts in part.
prediction = predict(X)
proba = prediction.proba()  # (sections, rocks, SIZE, SIZE)
of_truth = np.take_along_axis(proba, y[:, None], axis=1)
likelier = np.sum(proba * (proba > of_truth), axis=1, keepdims=True)

# Training lacked fractured zones, in which bright and dark columns alternate.
zone, changed = np.s_[..., 7:17, 7:17], X.copy()
changed[zone] += np.resize([2, -2], 10)
fractured = predict(changed)
usual, in_zone = (own.uncertainty()["model"][zone].mean() for own in (prediction, fractured))

results = {
    "accuracy": np.mean(proba.argmax(axis=1) == y),
    "90% coverage": np.clip((0.9 - likelier) / of_truth, 0, 1).mean(),
    "model with fractures, over that without": in_zone / usual,
}
print({name: round(float(value), 3) for name, value in results.items()})

if __name__ == "__main__" and sys.argv[1:]:
    figure, axes = plt.subplots(1, 4, figsize=(14, 3), layout="constrained")
    axes[0].imshow(changed[0, 0], cmap="gray")
    for ax, part in zip(axes[1:], [None, "noise", "model"], strict=True):
        fractured.plot(0, ax, part)  # howsure
    figure.savefig(sys.argv[1])
