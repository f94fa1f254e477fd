import warnings

import numpy as np
import pandas as pd

import howsure
from tests.conftest import clinic

X, ILL, _ = clinic(400, blank=0)


def fitted(table, y=ILL, kind=None, **more):
    """A quick model, and all that its fit said."""
    with warnings.catch_warnings(record=True, action="always") as said:
        model = (kind or howsure.BayesianClassifier)(chains=1, draws=100, **more).fit(table, y)
    notes = [str(one.message) for one in said if one.category is howsure.HowsureWarning]
    return model, " ".join(notes)


def outcomes(risks):
    """Events spread evenly, so that any run of rows with one risk has just that share of them."""
    return pd.Series(np.diff(np.floor(np.cumsum(risks) + 1e-9), prepend=0).astype(int), name="y")


def risks(model, **columns):
    return model.predict_proba(pd.DataFrame(columns))[:, 1]


def flags(model, **columns):
    """Each row's number of blanks, and its unfamiliar columns."""
    frame = model.predict_dist(pd.DataFrame(columns)).to_frame()
    return list(zip(frame["blanks"], frame["unfamiliar"], strict=True))


def saved(model, folder):
    model.save(folder / "model")
    return (folder / "model").read_bytes()
