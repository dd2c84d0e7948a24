"""`find_nan(strict=False)`: only a NaN that does harm is a finding."""
import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import pyg_stable

X = torch.tensor([[1.0, 3], [0, 0], [2, 2]])
NONE = torch.zeros(3, dtype=torch.bool)


def by_rows(x):
    return x / x.sum(dim=1, keepdim=True)


def learn(loss, model):
    loss.backward()
    torch.optim.SGD(model.parameters(), lr=0.1).step()


class Masked(nn.Linear):
    def __init__(self):
        super().__init__(2, 2)
        self.inner = nn.ReLU()
        self.register_buffer('best', torch.tensor(math.inf))

    def encode(self, x):
        return self.inner(by_rows(x)).nan_to_num()

    def forward(self, x):
        return super().forward(self.encode(x)).masked_fill(x == 3, -math.inf)


def logged(model):
    print(model(X)[NONE].mean(), nn.MSELoss()(model(X)[NONE], X[NONE]))


def in_buffer(model):
    nn.Sequential(nn.BatchNorm1d(2), model)(by_rows(X))


def in_weight(model):
    model(X)
    model.weight.data.copy_(by_rows(X)[:2])
    in_weight.kept = model


def empty_selection(model):
    learn(F.cross_entropy(model(X)[NONE], torch.arange(3)[NONE]), model)


def one_of_two(model):
    masked = (X - 1).sqrt()
    model(torch.where(X > 0, masked, by_rows(X)))


@pytest.mark.parametrize('script', [
    lambda model: learn(model(by_rows(X).nan_to_num()).sum(), model),
    lambda model: learn(model(by_rows(X)[::2]).sum(), model),
    lambda model: model((X * 99).exp().clamp(max=1)),
    lambda model: Masked()(X),
    lambda model: Masked().encode(X),
    logged,
])
def test_a_harmless_nan_stops_only_the_strict_search(script):
    with pyg_stable.find_nan(strict=False) as search:
        script(nn.Linear(2, 2))
    assert 'No NaN or overflow reached' in str(search)
    with pytest.raises(pyg_stable.NonFiniteError), pyg_stable.find_nan():
        script(nn.Linear(2, 2))


@pytest.mark.parametrize('script, made_by, reached, cure', [
    (lambda model: model(by_rows(X)), 'x / x.sum', 'output', 'divisor'),
    (lambda model: model(X * math.nan), 'math.nan', 'output', 'mask'),
    (lambda model: model((X * 99).exp()), 'exp()', 'output', 'maximum'),
    (lambda model: learn((model(X) * 0).log().sum(), model), 'log()', 'loss',
     'not positive'),
    (lambda model: (model(X) * 0).sqrt().sum().backward(), 'sqrt()',
     'gradient', 'derivative'),
    (lambda model: torch.autograd.grad((model.bias * 0).sqrt()[0], model.bias),
     'sqrt()', 'gradient', 'derivative'),
    (empty_selection, 'cross_entropy', 'loss', 'empty'),
    (in_buffer, 'x / x.sum', "buffer 'running_mean'", 'divisor'),
    (in_weight, 'x / x.sum', "weight 'weight'", 'divisor'),
    (one_of_two, 'x / x.sum', 'output', 'divisor'),
])  # yapf: disable
def test_a_finding_names_where_it_was_made(script, made_by, reached, cure):
    backward = torch.autograd.backward
    with pytest.raises(pyg_stable.NonFiniteError) as caught:
        with pyg_stable.find_nan(strict=False):
            script(nn.Linear(2, 2))
    found = caught.value.finding
    assert made_by in found.place.source and reached in found.reached
    assert cure in str(found) and 'learning rate' not in str(found)
    assert torch.autograd.backward is backward


def test_the_probing_of_a_scaler_is_harmless():
    model = nn.Linear(2, 2)
    scaler = torch.amp.GradScaler('cpu', init_scale=2.0**18)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    with pyg_stable.find_nan(strict=False):
        for _ in range(8):
            optimizer.zero_grad()
            with torch.autocast('cpu', torch.float16):
                scaler.scale(model(X).float().sum()).backward()
            scaler.step(optimizer)
            scaler.update()
    assert scaler.get_scale() < 2**16


def test_a_report_says_if_nothing_was_watched():
    for make in pyg_stable.find_nan, pyg_stable.audit_mps:
        with make() as idle:
            pass
        with make() as without_model:
            X + 1
        assert str(idle).startswith('Nothing was watched')
        assert str(without_model).startswith('No model was watched')
