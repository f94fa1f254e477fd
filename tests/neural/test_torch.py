import pickle
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from scipy import stats

import howsure
from howsure import HowsureError
from howsure.families import Bernoulli, Categorical, Gaussian, GaussianMixture, PointEstimate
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


def test_temperature_reads_a_column_of_y_and_refuses_other_shapes():
    y, outputs = np.random.default_rng(0).normal(size=(2000, 1)), np.zeros((2000, 2))
    outputs[:, 0], fit = 3 * np.sin(np.arange(2000)), howsure.torch.fit_temperature
    found = fit(nn.Identity(), outputs, y + outputs[:, :1], Gaussian())
    assert found == pytest.approx(np.sqrt(np.mean(y**2)), rel=2e-3)
    with pytest.raises(HowsureError, match=r"shape \(2000,\), not \(1, 2000\)"):
        fit(nn.Identity(), outputs, y.T, Gaussian())
    with pytest.raises(HowsureError, match="holds -100"):
        fit(nn.Identity(), outputs, np.full(2000, -100), Categorical(2))


def test_temperature_takes_outcomes_from_a_shuffled_loader():
    x, errors = torch.tensor(np.random.default_rng(0).normal(size=(2, 1000, 1)))
    rows, fit = torch.utils.data.TensorDataset(x, x + 3 * errors), howsure.torch.fit_temperature
    loader = torch.utils.data.DataLoader(rows, 64, shuffle=True)
    found = fit(nn.Identity(), loader, None, PointEstimate())
    assert found == pytest.approx(3 * errors.square().mean().sqrt().item(), rel=2e-3)
    with pytest.raises(HowsureError, match="pass a Dataset as DataLoader"):
        fit(nn.Identity(), torch.utils.data.TensorDataset(x, x[:, 0]), None, PointEstimate())


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_point_estimates_give_model_and_held_out_rows_give_the_noise(unit):
    rng, offsets = np.random.default_rng(0), unit * np.array([-0.5, 0, 0.5])
    members = [Function(lambda x, offset=offset: x + offset) for offset in offsets]
    x = unit * rng.normal(size=4000)
    y = x + rng.choice(offsets, 4000) + unit * rng.normal(size=4000)

    unknown = predict_dist(members, x, PointEstimate())
    np.testing.assert_allclose(unknown.to_frame()["model"], offsets.var(), rtol=1e-4)
    assert unknown.to_frame()[["noise", "sd", "lower"]].isna().all(axis=None)
    for question in (unknown.interval, lambda: unknown.log_prob(y), lambda: unknown.sample(1)):
        with pytest.raises(HowsureError, match="fit_temperature"):
            question()

    noise = howsure.torch.fit_temperature(members, x, y, PointEstimate())
    assert noise == pytest.approx(unit, rel=0.04)  # its standard error is 1.3%
    known = predict_dist(members, x, PointEstimate(), temperature=noise)
    exact = stats.norm.pdf(y[:, None], x[:, None] + offsets, noise).mean(axis=1)
    np.testing.assert_allclose(known.log_prob(y), np.log(exact), atol=1e-5)


def test_many_classes_under_autocast():
    torch.manual_seed(0)
    labels = torch.arange(1000)
    with torch.autocast("cpu", torch.bfloat16):
        logits = nn.Linear(4, 1000)(torch.randn(1000, 4))
        losses = Categorical(1000).nll(logits, labels)
        exact = nn.functional.cross_entropy(logits, labels, reduction="none")
    torch.testing.assert_close(losses, exact)


@pytest.mark.parametrize("family, y", [c[:2] for c in CASES], ids=[c[0].name for c in CASES])
def test_dense_losses_skip_blanks(family, y):
    flat = torch.tensor(RAW[:, : family.size], requires_grad=True)
    is_blank = np.arange(50) % 3 == 0
    dense_y = np.where(is_blank, np.nan, y).reshape(5, 2, 5)
    for given in (dense_y, dense_y[:, None]):
        losses = family.nll(flat.reshape(5, 2, 5, -1).movedim(-1, 1), given, axis=1)
        exact = family.nll(flat, y) * torch.tensor(~is_blank)
        torch.testing.assert_close(losses, exact.reshape(5, 2, 5))
        torch.testing.assert_close(
            *(torch.autograd.grad(own.sum(), flat) for own in (losses, exact))
        )


LOGITS = torch.tensor([[9.0, 0, -3], [0.2, 0.4, 0.1], [-20, 1, 2], [0, 0, 5]])


@pytest.mark.parametrize(
    "ending",
    [
        lambda z: (z, "a state"),
        lambda z: SimpleNamespace(logits=z),
        lambda z: {"aux": -z, "out": z},
        nn.Softmax(1),
        nn.LogSoftmax(1),
        lambda z: z.exp() / z.exp().sum(1, keepdim=True),
        lambda z: (z.softmax(1), z),
    ],
)
def test_any_ending_gives_the_same_probabilities(ending):
    found = predict_dist(Function(ending), LOGITS, Categorical(3), temperature=2)
    np.testing.assert_allclose(found.proba(), (LOGITS / 2).softmax(1), rtol=1e-5)


@pytest.mark.parametrize(
    "ending",
    [
        nn.Sigmoid(),
        lambda z: z.sigmoid_().squeeze(),
        lambda z: 1 / (1 + torch.exp(-z)),
        lambda z: torch.cat([0 * z, z], 1).softmax(1)[:, 1],
        nn.Identity(),
    ],
)
def test_a_sigmoid_is_told_from_logits_that_lie_between_0_and_1(ending):
    logits = torch.tensor([[0.1], [0.9], [0.5]])
    found = predict_dist(Function(ending), logits, Bernoulli(), batch_size=2)
    np.testing.assert_allclose(found.proba()[:, 1:], logits.sigmoid(), rtol=1e-5)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(
    "ending",
    [
        lambda z: z.sigmoid()[..., 1:-1],
        lambda z: nn.functional.interpolate(z.sigmoid(), scale_factor=2, mode="linear"),
        lambda z: (z.sigmoid() + z.flip(-1).sigmoid()) / 2,
        lambda z: z.sigmoid().clamp(0.01, 0.99),
    ],
    ids=["cropped", "upsampled", "averaged", "clamped"],
)
def test_a_sigmoid_is_noticed_through_the_steps_after_it(ending, mode):
    with mode():
        found = predict_dist(Function(ending), LOGITS[:, None], Bernoulli(), axis=1)
    np.testing.assert_allclose(found.proba()[:, 1:], ending(LOGITS[:, None]), rtol=1e-5)


@pytest.mark.parametrize(
    "ending",
    [
        lambda z: z.sigmoid() @ torch.full((1, 1), 0.5),
        lambda z: z * z.sigmoid(),
        lambda z: (z, z.sigmoid())[0],
        lambda z: torch.log(z.sigmoid() / (1 - z.sigmoid())),
    ],
    ids=["hidden", "gate", "unused", "undone"],
)
def test_a_sigmoid_on_the_way_to_logits_is_left_alone(ending):
    x = torch.tensor([[0.1], [0.9], [0.5]])
    found = predict_dist(Function(ending), x, Bernoulli())
    np.testing.assert_allclose(found.proba()[:, 1:], ending(x).sigmoid(), rtol=1e-5)


def test_a_saturated_sigmoid_stays_finite():
    found = predict_dist(nn.Sigmoid(), torch.tensor([200.0, -200, 9.2]), Bernoulli())
    np.testing.assert_allclose(found.proba()[:, 1], [1, 0, 0.9999], atol=2e-6)


def test_a_loader_that_reorders_or_shares_out_rows_is_refused():
    class Backwards(torch.utils.data.Sampler):
        def __iter__(self):
            return iter([3, 2, 1, 0])

    shared_out = torch.utils.data.DistributedSampler(LOGITS, num_replicas=2, rank=0, shuffle=False)
    for given in ({"sampler": shared_out}, {"sampler": Backwards()}, {"batch_sampler": [[1], [0]]}):
        with pytest.raises(HowsureError, match="in order"):
            predict_dist(
                nn.Identity(), torch.utils.data.DataLoader(LOGITS, **given), Categorical(3)
            )


def test_outputs_that_are_not_kept_come_out_the_same(monkeypatch):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(1, 4, 1), nn.Dropout(0.5), nn.Conv2d(4, 3, 1))
    images, order = torch.randn(40, 1, 20, 30), np.random.default_rng(0).permutation(40)

    def predicted():
        with torch.autocast("cpu", torch.bfloat16):
            return predict_dist(module, images, Categorical(3), 20, axis=1, batch_size=4)

    kept = predicted()
    monkeypatch.setattr("howsure.torch.ensemble.MOST_KEPT_BYTES", 0)
    made_again = predicted()
    assert len(pickle.dumps(made_again)) < len(pickle.dumps(kept)) / 5
    nn.init.zeros_(module[0].weight), images.zero_()  # neither may reach the prediction
    np.testing.assert_array_equal(made_again.proba(), kept.proba())
    np.testing.assert_allclose(made_again[order].proba(), kept.proba()[order], rtol=1e-12)
