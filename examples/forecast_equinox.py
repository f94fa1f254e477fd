"""A recurrent mixture density network, for a series whose future forks."""

import equinox as eqx
import jax
import numpy as np

from howsure import NeuralRegressor


class Forecaster(eqx.Module):
    cell: eqx.nn.GRUCell
    head: eqx.nn.Linear

    def __init__(self, outputs, key):
        first, second = jax.random.split(key)
        self.cell, self.head = (
            eqx.nn.GRUCell(1, 16, key=first),
            eqx.nn.Linear(16, outputs, key=second),
        )

    def __call__(self, series):
        state, _ = jax.lax.scan(lambda h, x: (self.cell(x, h), None), jax.numpy.zeros(16), series)
        return self.head(state)


# A random walk jumps by 1: up 70% of the time after a rise, and 30% after a fall.
rng = np.random.default_rng(0)
X = np.cumsum(rng.normal(0, 0.2, (4000, 8, 1)), axis=1)
up = rng.random(4000) < np.where(X[:, -1, 0] > X[:, 0, 0], 0.7, 0.3)
y = X[:, -1, 0] + np.where(up, 1, -1) + rng.normal(0, 0.1, 4000)

losses = {}
for components in (1, 2):
    model = NeuralRegressor(network=Forecaster, members=4, components=components, steps=500)
    model.fit(X[:3000], y[:3000])
    losses[components] = -model.predict_dist(X[3000:]).log_prob(y[3000:]).mean()
    print(f"NLL with {components} component(s): {losses[components]:.2f}")

rising = np.linspace(0, 0.6, 8).reshape(1, 8, 1)
branches = model.predict_dist(rising).modes()
print(branches)
