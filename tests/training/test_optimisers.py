import numpy as np
import pytest

from sentcnn.training.optimisers import DenseOptimiser, Optimiser

torch = pytest.importorskip("torch")

RATES = {"adam": 1e-3, "momentum": 0.01, "adadelta": 1.0, "adagrad": 0.05}
TORCH_RULES = {
    "adam": torch.optim.Adam,
    "momentum": lambda values, lr: torch.optim.SGD(values, lr, momentum=0.9),
    "adadelta": lambda values, lr: torch.optim.Adadelta(values, lr, rho=0.95, eps=1e-6),
    "adagrad": torch.optim.Adagrad,
}
SHAPE = (6, 20)


class Twin:
    """torch.optim on a copy of the values, with decay applied as AdamW applies it."""

    def __init__(self, values, name, weight_decay):
        self.parameter = torch.tensor(values, dtype=torch.float64, requires_grad=True)
        self.rule = TORCH_RULES[name]([self.parameter], lr=RATES[name])
        self.keep = 1 - RATES[name] * weight_decay

    def update(self, gradient):
        self.parameter.data *= self.keep
        self.parameter.grad = torch.tensor(gradient, dtype=torch.float64)
        self.rule.step()

    @property
    def values(self):
        return self.parameter.detach().numpy()


def normal(random, shape=SHAPE):
    return random.standard_normal(shape, np.float32) * np.float32(0.1)


@pytest.mark.parametrize("weight_decay", [0, 0.01])
@pytest.mark.parametrize("name", RATES)
def test_each_rule_takes_the_steps_of_torch_optim(name, weight_decay):
    random = np.random.default_rng(0)
    values = normal(random)
    ours, twin = Optimiser(values, name, weight_decay), Twin(values, name, weight_decay)
    for step in range(1, 51):
        gradient = normal(random)
        ours.update(gradient, RATES[name], step)
        twin.update(gradient)
        np.testing.assert_allclose(values, twin.values, atol=2e-6)


@pytest.mark.parametrize("name", RATES)
def test_a_row_with_no_gradient_rests(name):
    random = np.random.default_rng(0)
    values = normal(random)
    ours = Optimiser(values, name, 0.01)
    ours.update(normal(random), RATES[name], 1)
    before = values.copy()
    ours.update(normal(random)[:2], RATES[name], 2, np.array([4, 1], np.int32))
    ours.catch_up()
    assert np.flatnonzero((values != before).any(axis=1)).tolist() == [1, 4]


@pytest.mark.parametrize("weight_decay", [0, 0.01])
@pytest.mark.parametrize("name", RATES)
def test_a_row_that_catches_up_is_where_torch_has_it(name, weight_decay):
    random = np.random.default_rng(0)
    values = normal(random)
    values[0] = 0
    ours, twin = DenseOptimiser(values, name, weight_decay), Twin(values, name, weight_decay)
    periods = np.array([1000, 1, 2, 7, 40, 250])  # the last outlasts its velocity
    for step in range(1, 401):
        rows = np.flatnonzero((step - 2) % periods == 0).astype(np.int32)
        rows = rows[rows > 0]
        ours.catch_up(rows)
        np.testing.assert_allclose(values[rows], twin.values[rows], atol=1e-5)
        gradient = np.zeros(SHAPE, np.float32)
        gradient[rows] = normal(random)[rows]
        ours.update(gradient[rows], RATES[name], step, rows)
        twin.update(gradient)
    ours.catch_up()
    np.testing.assert_allclose(values, twin.values, atol=1e-5)
    assert not values[0].any()
