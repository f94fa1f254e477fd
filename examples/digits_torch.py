"""A convolutional ensemble in PyTorch. The lines that howsure adds are marked."""

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from torch import nn

import howsure.torch  # howsure

family = howsure.families.Categorical(8)  # howsure


def trained(X, y, dropout=0.0):
    layers = nn.Conv2d(1, 16, 3), nn.ReLU(), nn.Flatten(), nn.Linear(16 * 6 * 6, 64), nn.ReLU()
    network = nn.Sequential(*layers, nn.Dropout(dropout), nn.Linear(64, family.size))
    optimiser = torch.optim.AdamW(network.parameters(), 5e-3)
    for _ in range(300):
        rows = torch.randint(len(y), (64,))
        optimiser.zero_grad()
        family.nll(network(X[rows]), y[rows]).mean().backward()  # howsure
        optimiser.step()
    return network


torch.manual_seed(0)
digits = load_digits()
images, labels = torch.tensor(digits.images[:, None] / 16).float(), digits.target
X, new, y, truth = train_test_split(images, labels, random_state=0)
X, y, known = X[y < 8], torch.tensor(y[y < 8]), truth < 8

results = {}
methods = {
    "ensemble": ([trained(X, y) for _ in range(8)], 1),
    "MC dropout": (trained(X, y, 0.3), 64),
}
for name, (modules, passes) in methods.items():
    prediction = howsure.torch.predict_dist(modules, new, family, passes)  # howsure
    each = prediction[known].draws(64)[:, range(known.sum()), truth[known]]
    results[name] = {
        "NLL": -prediction[known].log_prob(truth[known]).mean(),
        "NLL of one draw": -np.log(each).mean(),
        "AUC for 8s and 9s": roc_auc_score(~known, prediction.uncertainty()["model"]),
    }
    print(name, {score: round(float(value), 3) for score, value in results[name].items()})
