import jax
import numpy as np
import pytest

import howsure
from howsure import HowsureError
from howsure.families import Categorical, GaussianMixture
from tests.test_families import CASES, RAW

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
nn, distributions = torch.nn, torch.distributions
predict_dist = howsure.torch.predict_dist


def reference(family, outputs):
    a, b, c = (outputs[:, place % family.size] for place in range(3))
    return {
        "gaussian": lambda: distributions.Normal(a, b.exp()),
        "student": lambda: distributions.StudentT(2 + c.exp(), a, b.exp()),
        "negative_binomial": lambda: distributions.NegativeBinomial(b.exp(), logits=a - b),
        "bernoulli": lambda: distributions.Bernoulli(logits=a),
        "categorical": lambda: distributions.Categorical(logits=outputs),
        "mixture": lambda: distributions.MixtureSameFamily(
            distributions.Categorical(logits=outputs[:, 4:]),
            distributions.Normal(outputs[:, :2], outputs[:, 2:4].exp()),
        ),
    }[family.name]()


@pytest.mark.parametrize("extreme", [False, True])
@pytest.mark.parametrize("family, y", [c[:2] for c in CASES], ids=[c[0].name for c in CASES])
def test_loss_and_gradients_agree_across_frameworks(family, y, extreme):
    raw = RAW[:, : family.size].astype(np.float32)
    if extreme:
        raw = raw * (50 if family.name in ("bernoulli", "categorical") else 5)

    def with_torch(loss, dtype):
        outputs = torch.tensor(raw, dtype=dtype, requires_grad=True)
        losses = loss(outputs, torch.tensor(y, dtype=dtype))
        losses.sum().backward()
        return losses.detach().numpy(), outputs.grad.numpy()

    exact = with_torch(family.nll, torch.float64)
    found = [with_torch(family.nll, torch.float32)]
    found.append(
        jax.jit(lambda o: (family.nll(o, y), jax.grad(lambda o: family.nll(o, y).sum())(o)))(raw)
    )
    if family.name != "ordinal":  # which PyTorch lacks
        found.append(with_torch(lambda o, y: -reference(family, o).log_prob(y), torch.float64))
    for losses, gradients in found:
        np.testing.assert_allclose(losses, exact[0], rtol=2e-5, atol=2e-5)
        scale = 1 + np.abs(exact[1]).max(axis=1, keepdims=True)
        np.testing.assert_allclose(gradients / scale, exact[1] / scale, atol=1e-4)


class Wrapped(nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.kind, self.norm, self.head = kind, nn.BatchNorm1d(4), nn.Linear(4, 3)
        self.lstm, self.gru = (
            layer(4, 4, 2, dropout=0.5, batch_first=True) for layer in (nn.LSTM, nn.GRU)
        )
        self.transformer = nn.TransformerEncoderLayer(4, 2, 8, dropout=0.5, batch_first=True)

    def forward(self, x):
        x = {
            "lstm": lambda: self.lstm(x)[0],
            "gru": lambda: self.gru(x)[0],
            "transformer": lambda: self.transformer(x),
            "functional": lambda: nn.functional.dropout(x, 0.5, self.training),
            "none": lambda: x,
        }[self.kind]()
        return self.head(self.norm(x[:, -1]))


X = np.random.default_rng(0).normal(size=(30, 5, 4))


@pytest.mark.parametrize("kind", ["lstm", "gru", "transformer", "functional"])
def test_dropout_is_sampled_and_all_else_is_left_as_found(kind):
    module = Wrapped(kind).eval()
    module.head.train()
    modes, state = [layer.training for layer in module.modules()], torch.get_rng_state()
    first, second = (predict_dist(module, X, Categorical(3), passes=8) for _ in range(2))
    assert (first.uncertainty()["model"] > 0).all()
    np.testing.assert_array_equal(first.proba(), second.proba())
    assert [layer.training for layer in module.modules()] == modes
    assert torch.equal(torch.get_rng_state(), state)
    assert module.norm.num_batches_tracked == 0


def test_equal_passes_are_an_error():
    with pytest.raises(HowsureError, match="no active dropout"):
        predict_dist(Wrapped("none"), X, Categorical(3), passes=4)


def test_arrays_tensors_and_loaders_give_the_members_mixture():
    members, tensor = [Wrapped("gru").eval() for _ in range(3)], torch.tensor(X).float()
    exact = torch.stack([member(tensor).softmax(-1) for member in members]).mean(0).detach()
    rows = torch.utils.data.TensorDataset(tensor, torch.zeros(30))
    for given in (X, tensor, torch.utils.data.DataLoader(rows, 7)):
        np.testing.assert_allclose(
            predict_dist(members, given, Categorical(3)).proba(), exact, 1e-5
        )
    with pytest.raises(HowsureError, match="shuffle=False"):
        predict_dist(members, torch.utils.data.DataLoader(rows, shuffle=True), Categorical(3))


def test_temperature_undoes_a_known_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(5000, 3))
    y = np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)
    fit = howsure.torch.fit_temperature
    assert fit(nn.Identity(), 3 * logits, y, Categorical(3)) == pytest.approx(3, rel=0.08)
    narrow, y = np.zeros((5000, 3)), rng.normal(0, 2, 5000)
    assert fit(nn.Identity(), narrow, y, GaussianMixture(1)) == pytest.approx(2, rel=0.04)
