import math

import pytest
import torch
import torch.nn.functional as F

import pyg_stable
from torch_geometric import EdgeIndex, nn
from torch_geometric.amp import GradScaler

EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


class Apply(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def train(function, x, steps=1, half=False, scaler=None):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), Apply(function),
                                torch.nn.BatchNorm1d(2))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    scaler = scaler or GradScaler(enabled=False)
    train.model = model
    for _ in range(steps):
        optimizer.zero_grad()
        with torch.autocast('cpu', torch.float16, enabled=half):
            loss = model(x).float().sin().sum()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
    return model


def finding(*args, **kwargs):
    with pytest.raises(pyg_stable.NonFiniteError) as caught:
        with pyg_stable.find_nan():
            train(*args, **kwargs)
    return caught.value.finding


X = torch.tensor([[1.0, 2], [3, -4], [0, 1]])


def test_an_overflow_is_named_before_it_ruins_the_buffers():
    found = finding(lambda x: (x * 300) @ (x * 300).t() @ x, X, half=True)
    assert (found.kind.name, found.operation) == ('OVERFLOW', 'mm')
    assert found.module == 'Sequential.1 (Apply)'
    assert 'x * 300' in found.place.source and found.place.file == __file__
    assert 'float16 [3, 2] from' in str(found) and 'custom_fwd' in str(found)
    assert train.model[2].running_mean.isfinite().all()


def test_the_step_is_counted():
    calls = iter([1.0, 1.0, -1.0])
    found = finding(lambda x: x + (x.exp() * next(calls)).log(), X, steps=3)
    assert (found.kind.name, found.operation, found.step) == ('NAN', 'log', 3)


@pytest.mark.parametrize('scaler', [None, GradScaler])
def test_backward_points_to_its_forward_line(scaler):
    def distance(x):
        return x + (x - x).square().sqrt()

    found = finding(distance, X, scaler=scaler and scaler())
    assert found.place.backward and 'sqrt()' in found.place.source
    assert found.module == 'Sequential.1 (Apply)'
    assert 'derivative' in str(found)


def test_an_infinity_is_traced_to_its_zero():
    def normalize(x):
        scale = 1 / torch.tensor([[1.0], [0], [2]])
        return x * (scale * 0)

    found = finding(normalize, X)
    assert found.kind.name == 'NAN_FROM_INFINITY'
    assert '1 / torch' in found.source.place.source and 'divisor' in str(found)


def test_a_nan_of_the_data_is_told_apart():
    found = finding(lambda x: x, X.where(X != 0, math.nan))
    assert found.kind.name == 'DATA' and 'not at fault' in str(found)


def masked_softmax(x):
    return x + x.masked_fill(torch.eye(3, 2).bool(), -math.inf).softmax(0)


def filled_later(x):
    torch.use_deterministic_algorithms(True)  # So that it holds NaN.
    out = torch.empty_like(x)
    torch.use_deterministic_algorithms(False)
    out[torch.tensor([0])] = x[:1]
    out[1:] = x[1:]
    return out


def masked_degree(x):
    scale = torch.tensor([[1.0], [0], [4]]).pow(-0.5)
    return x * scale.masked_fill_(scale == math.inf, 0)


def missing_labels(x):
    y = torch.tensor([1.0, math.nan, 0])
    return x + F.mse_loss(x[~y.isnan(), 0], y[~y.isnan()])


@pytest.mark.parametrize('function', [
    masked_softmax,
    filled_later,
    masked_degree,
    missing_labels,
    lambda x: nn.GCNConv(2, 2, add_self_loops=False)(x, EDGES[:, :1]),
    lambda x: nn.GATConv(2, 2)(x, EdgeIndex(EDGES)),
    lambda x: nn.SAGEConv(2, 2, ['max', 'std'], True)(x, EDGES[:, :1]),
    lambda x: nn.GPSConv(2, None)(x, EDGES, torch.tensor([0, 0, 1])),
    lambda x: nn.GCNConv(2, 2)(x, torch.eye(3).to_sparse_csr()),
])  # yapf: disable
def test_no_alarm_and_no_change(function):
    with pyg_stable.find_nan():
        watched = train(function, X, steps=2)
    torch.testing.assert_close(watched.state_dict(),
                               train(function, X, steps=2).state_dict(),
                               rtol=0, atol=0)


def test_the_probing_of_the_scaler_is_no_alarm():
    scaler = GradScaler(init_scale=2.0**24)
    with pyg_stable.find_nan():
        train(lambda x: x, X, steps=14, half=True, scaler=scaler)
    assert scaler.get_scale() < 2**20
