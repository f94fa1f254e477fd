"""`howsure.torch.last_layer`, on handwritten digits. Needs laplace-torch and timm."""

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from torch import nn

import howsure.torch
from benchmarks.common import cpu_seconds, show
from howsure.families import Categorical

HELD_OUT = 200


def digits(seed):
    images, labels = load_digits(return_X_y=True)
    return train_test_split(
        torch.tensor(images / 16).float(), torch.tensor(labels), random_state=seed
    )


def train(module, X, y):
    optimiser = torch.optim.AdamW(module.parameters(), 1e-2)
    for _ in range(500):
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(X), y).backward()
        optimiser.step()
    return module.eval()


def peer():
    """Against laplace-torch: CPU seconds to fit, choose the prior and predict with 256 draws."""
    from laplace import Laplace

    torch.set_num_threads(1)
    torch.manual_seed(0)
    (X, new, y, _), family = digits(0), Categorical(10)
    module = train(nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 10)), X, y)
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(X, y), 128)

    def theirs(structure, draws=256):
        fitted = Laplace(module, "classification", "last_layer", structure)
        fitted.fit(loader)
        fitted.optimize_prior_precision(pred_type="glm", method="marglik")
        return fitted, fitted(new, link_approx="mc", n_samples=draws).numpy()

    def ours(draws=256):
        fitted = howsure.torch.last_layer(module, loader, None, family)
        return fitted, howsure.torch.predict_dist(fitted, new, family, draws).proba()

    seconds = cpu_seconds([ours, lambda: theirs("full"), lambda: theirs("kron")])
    own, proba = ours(10_000)
    lines = {"howsure": {"seconds": seconds[0], "prior precision": own.prior_precision}}
    features = nn.functional.pad(module[:2](new), (0, 1), value=1).detach().numpy()
    covariance = own.posterior.covariance().reshape(10, 33, 10, 33)
    variances = np.einsum("ni,kikj,nj->nk", features, covariance, features)
    for structure, time in zip(("full", "kron"), seconds[1:], strict=True):
        fitted, their_proba = theirs(structure, 10_000)
        _, by_row = fitted._glm_predictive_distribution(new)
        ratios = by_row.diagonal(dim1=1, dim2=2).numpy() / variances
        lines[f"laplace-torch, {structure}"] = {
            "seconds": time,
            "prior precision": fitted.prior_precision.item(),
            "our share of its time": seconds[0] / time,
            "largest relative gap in a logit's variance": np.abs(ratios - 1).max(),
            "largest gap in a probability": np.abs(their_proba - proba).max(),
        }
    show(lines, 3)


def resnet():
    """A new head on ResNet-18 for digits 0-7: the AUC for telling 8s and 9s from these."""
    import timm

    body = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    mean, sd = (torch.tensor(body.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))

    def as_pictures(rows):
        return (nn.functional.interpolate(rows.view(-1, 1, 8, 8), 64, mode="bilinear") - mean) / sd

    lines, family = {}, Categorical(8)
    for seed in range(3):
        torch.manual_seed(seed)
        X, new, y, truth = digits(seed)
        X, new, y, is_new = as_pictures(X[y < 8]), as_pictures(new), y[y < 8], truth >= 8
        (held_out, X), (held_out_y, y) = X.tensor_split([HELD_OUT]), y.tensor_split([HELD_OUT])
        with torch.no_grad():
            features, new_features = body(X), body(new)
        head = train(nn.Linear(512, 8), features, y)
        plain, known = head(new_features).detach().softmax(1), np.flatnonzero(~is_new)
        lines[f"split {seed}, largest softmax value"] = {
            "AUC": roc_auc_score(is_new, -plain.max(1).values),
            "log loss on 0-7": -plain[known, truth[known]].log().mean().item(),
        }
        fitted = howsure.torch.last_layer(nn.Sequential(body, head), X, y, family)
        found = howsure.torch.fit_temperature(fitted, held_out, held_out_y, family)
        for name, temperature in {"model": None, "model at a fitted temperature": found}.items():
            p = howsure.torch.predict_dist(fitted, new, family, temperature=temperature)
            lines[f"split {seed}, {name}"] = {
                "AUC": roc_auc_score(is_new, p.uncertainty()["model"]),
                "log loss on 0-7": -p[known].log_prob(truth[known]).mean(),
            }
    show(lines, 3)


PARTS = [peer, resnet]
