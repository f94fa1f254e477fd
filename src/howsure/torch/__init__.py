"""Ensembles, MC dropout and last-layer Laplace for PyTorch. Needs the extra `howsure[torch]`.

| File         | Job                                                              |
|--------------|------------------------------------------------------------------|
| `inputs`     | Batches, from a tensor, an array or a DataLoader.                |
| `running`    | Calling a module, and leaving all as it was found.               |
| `squashing`  | Whether a module ends in a softmax or a sigmoid.                 |
| `features`   | The linear layer that gives a module's outputs, and its inputs.  |
| `trained`    | `last_layer`: the posterior of that layer.                       |
| `members`    | The draws that one module gives for a batch.                     |
| `ensemble`   | All the draws for all the rows, a batch at a time.               |
| `predicting` | `predict_dist` and `fit_temperature`.                            |
"""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError('howsure.torch needs PyTorch: pip install ".[torch]"')

from howsure.torch.predicting import fit_temperature, predict_dist
from howsure.torch.trained import LastLayer, last_layer

__all__ = ["LastLayer", "fit_temperature", "last_layer", "predict_dist"]
