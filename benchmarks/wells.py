"""Porosity from two impedances, in a well that training lacked."""

import numpy as np
import pandas as pd

import howsure
from benchmarks import rivals
from benchmarks.common import by_rival, resumed, show, table

INPUTS = ["IP", "IS"]


def left_out(method, logs, well):
    """The scores with both impedances, and then with the shear blank."""
    train, test = logs[logs["WELL"] != well], logs[logs["WELL"] == well]
    tables, y = [test[INPUTS], test[INPUTS].assign(IS=np.nan)], train["NPHI"].to_numpy()
    if isinstance(method, type):
        model = method(group="WELL").fit(train.drop(columns="NPHI"), y)
        quantiles = [model.predict_dist(new).quantile(rivals.LEVELS).T for new in tables]
    else:
        quantiles, _ = by_rival(method, train[INPUTS], y, tables, True, train["WELL"].to_numpy())
    both, shear_blank = (rivals.scores(own, test["NPHI"].to_numpy()) for own in quantiles)
    return both | {f"{name}, shear blank": value for name, value in shear_blank.items()}


def porosity():
    """CRPS and 90% coverage, leaving out one well at a time; pooled over rows."""
    logs = table("wells/force2020_7wells.csv")[["WELL", *INPUTS, "NPHI"]].dropna()
    sizes, lines = logs["WELL"].value_counts(normalize=True), {}
    for method in (howsure.NeuralRegressor, rivals.catboost_numbers):
        found = pd.DataFrame(
            resumed(f"wells/{method.__name__}-{place}", left_out, method, logs, well)
            for place, well in enumerate(sizes.index)
        )
        lines[method.__name__] = (sizes.to_numpy() @ found).to_dict()
    show(lines, 3)


PARTS = [porosity]
