"""The one result type, and all its probability.

A *draw* is one plausible model, and a *fill* is one plausible completion of a row's blanks. Each
pair of them gives a family's outputs, and the prediction is the mixture over all the pairs:

    p(y | answers) = mean over draws d and fills f of p(y | outputs[f, d])

In reading order:

| Files                      | Job                                                           |
|----------------------------|---------------------------------------------------------------|
| `block`                    | The outputs for a few rows, and the `Source` that makes them. |
| `variance`                 | Their mean, and the variance as noise, model and missing.     |
| `reduction`                | A small mixture that stands for the whole one.                |
| `distribution`             | These two for one block, worked out when first needed.        |
| `moments`                  | Means and variances, where the outcome has bounds or a warp.  |
| `mixture`, `marginal`      | One target's CDF and quantiles: latent, and in its own units. |
| `crps`, `peaks`            | Its CRPS and its peaks.                                       |
| `rows`, `outputs`          | Which rows a prediction is for; a source of ready outputs.    |
| `batches`                  | A source of outputs that are made again when they are needed. |
| `thresholds`               | A source for whether the outcome reaches a value.             |
| `together`, `zones`        | Samples whose errors go together, and averages of them.       |
| `prediction`               | Runs a question over all the blocks.                          |
| `classes`, `numbers`       | The two kinds of prediction that users hold.                  |
| `times`                    | Numbers that are times to an event.                           |
| `layout`, `dense`          | Rows with a value for each pixel or depth.                    |
| `plots`, `maps`, `tracks`  | Pictures of one row, and of many.                             |
| `tables`                   | The table that the command line writes.                       |
"""

from howsure.prediction.block import RowBlock, Source
from howsure.prediction.classes import ClassPrediction
from howsure.prediction.dense import DensePrediction
from howsure.prediction.layout import Layout
from howsure.prediction.numbers import NumberPrediction
from howsure.prediction.prediction import Prediction
from howsure.prediction.rows import Rows
from howsure.prediction.times import TimePrediction

__all__ = [
    "ClassPrediction",
    "DensePrediction",
    "Layout",
    "NumberPrediction",
    "Prediction",
    "RowBlock",
    "Rows",
    "Source",
    "TimePrediction",
]
