import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.datasets import load_digits
from sklearn.linear_model import BayesianRidge, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.utils import shuffle

import howsure
from howsure import HowsureError, families
from howsure.families import Categorical, PointEstimate
from tests.test_families import CASES, RAW

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
nn, last_layer, predict_dist = torch.nn, howsure.torch.last_layer, howsure.torch.predict_dist


def linear(weights):
    layer = nn.Linear(weights.shape[1] - 1, len(weights)).double()
    layer.weight.data, layer.bias.data = torch.tensor(weights[:, :-1]), torch.tensor(weights[:, -1])
    return layer


@pytest.mark.parametrize("most_exact", [2048, 0], ids=["full", "kronecker"])
def test_a_linear_model_is_bayesian_ridge_regression(most_exact, monkeypatch):
    monkeypatch.setattr("howsure.laplace.MOST_EXACT_WEIGHTS", most_exact)
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(60, 8)) @ rng.normal(size=(8, 8)), np.ones(60)])
    y = X @ rng.normal(0, 30, 9) + rng.normal(0, 100, 60)
    flat = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0)
    exact = BayesianRidge(fit_intercept=False, tol=1e-12, **flat).fit(X[:40], y[:40])

    fitted = last_layer(linear(exact.coef_[None]), X[:40, :-1], y[:40], PointEstimate())
    assert fitted.prior_precision == pytest.approx(exact.lambda_, rel=1e-4)
    assert fitted.family.sd == pytest.approx(exact.alpha_**-0.5, rel=1e-4)
    p, (mean, sd) = predict_dist(fitted, X[40:, :-1], PointEstimate()), exact.predict(X[40:], True)
    np.testing.assert_allclose([p.mean(), p.std()], [mean, sd], rtol=1e-4)
    between_rows = np.cov(p.draws(256).T, bias=True)
    np.testing.assert_allclose(between_rows, X[40:] @ exact.sigma_ @ X[40:].T, rtol=1e-3, atol=0.1)


@pytest.fixture(scope="module")
def classifier():
    torch.manual_seed(0)
    X = torch.randn(200, 2).double()
    y = torch.distributions.Categorical(logits=2 * X @ torch.randn(2, 3).double()).sample()
    module = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Dropout(0.1), nn.Linear(4, 3)).double()
    optimiser = torch.optim.Adam(module.parameters(), 0.05)
    for _ in range(100):
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(X), y).backward()
        optimiser.step()
    return module, X, y


def test_classes_have_the_hessian_of_autograd_and_the_best_evidence(classifier):
    module, X, y = classifier
    features = nn.functional.pad(module[:2](X), (0, 1), value=1).detach()
    mode = torch.column_stack([module[3].weight, module[3].bias]).detach().ravel()

    def loss(weights):
        return nn.functional.cross_entropy(features @ weights.view(3, 5).T, y, reduction="sum")

    hessian = torch.autograd.functional.hessian(loss, mode).numpy()

    def minus_log_evidence(delta):
        log_prior = stats.norm.logpdf(mode, 0, delta**-0.5).sum()
        return np.linalg.slogdet(hessian + delta * np.eye(15))[1] / 2 - log_prior

    delta = optimize.minimize_scalar(minus_log_evidence, bounds=(1e-3, 100)).x
    covariance = np.linalg.inv(hessian + delta * np.eye(15))
    fitted = last_layer(module, X, y, Categorical(3))
    assert fitted.prior_precision == pytest.approx(delta, rel=1e-3)
    np.testing.assert_allclose(fitted.posterior.covariance(), covariance, atol=1e-3)
    assert module.training

    draws = np.random.default_rng(0).multivariate_normal(mode.numpy(), covariance, 20_000)
    each = (features[:20] @ torch.tensor(draws).view(-1, 3, 5).mT).softmax(-1).numpy()
    p = predict_dist(fitted, X[:20], Categorical(3), passes=2000)
    np.testing.assert_allclose(p.proba(), each.mean(axis=0), atol=4 * each.std(0).max() / 2000**0.5)
    np.testing.assert_allclose(p.uncertainty()["model"], each.var(axis=0).sum(axis=1), rtol=0.15)


def test_kronecker_factors_are_exact_where_all_rows_have_the_same_risks(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 4)) @ rng.normal(size=(4, 4)), rng.integers(3, size=50)
    layer = linear(np.column_stack([np.zeros((3, 4)), [1.0, 0, -2]]))
    exact = last_layer(layer, X, y, Categorical(3)).posterior.covariance()
    monkeypatch.setattr("howsure.laplace.MOST_EXACT_WEIGHTS", 0)
    draws = last_layer(layer, X, y, Categorical(3)).posterior.draws(16, rng).reshape(16, 15)
    np.testing.assert_allclose(np.cov(draws.T, bias=True), exact, atol=1e-6)


def test_loaders_softmax_and_pixels_give_the_same_posterior_from_one_pass(classifier):
    module, X, y = classifier
    exact = last_layer(module, X[:190], y[:190], Categorical(3))
    rows = torch.utils.data.TensorDataset(X[:190], y[:190])
    shuffled, seen = torch.utils.data.DataLoader(rows, 32, shuffle=True), []
    with module[0].register_forward_hook(lambda *call: seen.append(len(call[-1]))):
        found = [last_layer(nn.Sequential(module, nn.Softmax(1)), shuffled, None, Categorical(3))]
    assert sum(seen) == 190

    pixelwise = nn.Sequential(nn.Conv1d(2, 4, 1), nn.Tanh(), nn.Identity(), nn.Conv1d(4, 3, 1))
    weights = module.state_dict().items()
    pixelwise.double().load_state_dict({k: w[..., None] if w.ndim > 1 else w for k, w in weights})
    images, labels = X.view(10, 20, 2).mT, np.where(np.arange(200) < 190, y, np.nan)
    found.append(last_layer(pixelwise, images, labels.reshape(10, 20), Categorical(3), axis=1))
    for own in found:
        np.testing.assert_allclose(own.posterior.covariance(), exact.posterior.covariance(), 1e-4)
    dense = predict_dist(found[1], images, Categorical(3)).proba().swapaxes(1, 2).reshape(200, 3)
    np.testing.assert_allclose(dense, predict_dist(exact, X, Categorical(3)).proba(), atol=0.01)


@pytest.mark.parametrize("family", [c[0] for c in CASES], ids=lambda family: family.name)
def test_information_is_the_expected_hessian(family):
    packed, count = 0.5 * RAW[0, : family.size], 50_000
    y = family.sample(np.tile(packed, (count, 1)), np.random.default_rng(1)).ravel()
    exact = torch.autograd.functional.hessian(
        lambda o: family.nll(o, y).mean(), torch.tensor(packed)
    )
    found = family.information(np.tile(packed, (count // 64, 1))).mean(axis=0)
    # Both are means of 50,000 terms, with standard errors of at most 2% of the largest entry.
    np.testing.assert_allclose(found, exact, atol=0.06 * exact.max())


def test_a_temperature_mends_the_underconfidence_on_separable_classes():
    images, labels = load_digits(return_X_y=True)
    X, y = shuffle(images / 16, labels, random_state=0)
    plain = LogisticRegression(C=100, max_iter=500).fit(X[:500], y[:500])
    layer, family = linear(np.column_stack([plain.coef_, plain.intercept_])), Categorical(10)
    fitted = last_layer(layer, X[:500], y[:500], family)
    temperature = howsure.torch.fit_temperature(fitted, X[500:900], y[500:900], family)
    before, after = (
        -predict_dist(fitted, X[900:], family, temperature=own).log_prob(y[900:]).mean()
        for own in (None, temperature)
    )
    assert after < 1.25 * log_loss(y[900:], plain.predict_proba(X[900:])) < before


class Skipping(nn.Module):
    """The skip is slight beside the outputs, and is most of what they vary by."""

    def __init__(self):
        super().__init__()
        self.head = linear(np.array([[0.1, 0.1, 2500]]))

    def forward(self, x):
        return self.head(x).add_(x[:, :1])


class Cosine(nn.Linear):
    def forward(self, x):
        return super().forward(nn.functional.normalize(x))


def test_outputs_that_are_not_just_weights_times_features_are_refused(classifier):
    _, X, y = classifier
    for module in (Skipping(), Cosine(2, 1, bias=False)):
        with pytest.raises(HowsureError, match="does not end in a linear layer"):
            last_layer(module, X, y, PointEstimate())


def test_what_cannot_be_approximated_is_refused(classifier):
    module, X, y = classifier
    with pytest.raises(HowsureError, match="does not end in a linear layer"):
        last_layer(nn.Sequential(module, nn.ReLU(inplace=True)), X, y, Categorical(3))
    with pytest.raises(HowsureError, match="200 rows, and y has 199"):
        last_layer(module, X, y[1:], Categorical(3))
    fitted = last_layer(layer := linear(np.ones((3, 3))), X, y, Categorical(3))
    with pytest.raises(HowsureError, match="was given Categorical"):
        predict_dist(fitted, X, families.Student())
    nn.init.zeros_(layer.bias)
    with pytest.raises(HowsureError, match="has changed"):
        predict_dist(fitted, X, Categorical(3))
