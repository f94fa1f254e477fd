"""A convolutional ensemble that knows when it sees a digit that it was never taught."""

import equinox as eqx
import jax
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from howsure import NeuralClassifier


def network(outputs, key):
    keys = jax.random.split(key, 3)
    return eqx.nn.Sequential(
        [
            eqx.nn.Conv2d(1, 16, 3, key=keys[0]),
            eqx.nn.Lambda(jax.nn.relu),
            eqx.nn.Lambda(jax.numpy.ravel),
            eqx.nn.Linear(16 * 6 * 6, 64, key=keys[1]),
            eqx.nn.Lambda(jax.nn.relu),
            eqx.nn.Dropout(0.0),  # the estimator's dropout= sets the rate
            eqx.nn.Linear(64, outputs, key=keys[2]),
        ]
    )


digits = load_digits()
images, labels = digits.images[:, None] / 16, digits.target
X, new, y, truth = train_test_split(images, labels, random_state=0)
X, y, known = X[y < 8], y[y < 8], truth < 8

results = {}
for name, settings in {"ensemble": {}, "MC dropout": {"members": 1, "dropout": 0.3}}.items():
    model = NeuralClassifier(network=network, steps=400, **settings).fit(X, y)
    prediction = model.predict_dist(new)
    each = prediction[known].draws(64)[:, range(known.sum()), truth[known]]
    results[name] = {
        "NLL": -prediction[known].log_prob(truth[known]).mean(),
        "NLL of one draw": -float(jax.numpy.log(each).mean()),
        "AUC for 8s and 9s": roc_auc_score(~known, prediction.uncertainty()["model"]),
    }
    print(name, {score: round(float(value), 3) for score, value in results[name].items()})
