import copy
import pickle

import pytest
import torch

from torch_geometric.amp import GradScaler
from torch_geometric.testing import withCUDA, withDevice
from torch_geometric.testing.recorder import OperationRecorder

# Factors that are no powers of two, so that every reciprocal is rounded.
OPTIONS = dict(init_scale=1000.0, growth_factor=1.7, backoff_factor=0.3,
               growth_interval=3)


def train(scaler, model, clip=False, **kwargs):
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1, **kwargs)
    device = model.weight.device
    for step in range(20):
        x = torch.arange(8.0, device=device).view(2, 4).cos() * (step + 1)
        optimizer.zero_grad()
        with torch.autocast(device.type, dtype=torch.float16):
            loss = model(x).float().square().mean()
        scaler.scale(loss * (1e6 if step % 7 == 6 else 1)).backward()
        if clip:
            scaler.unscale_(optimizer)
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        yield scaler.state_dict(), model.weight.tolist()


@withCUDA
@pytest.mark.parametrize('clip', [False, True])
@pytest.mark.parametrize('fused', [False, True])
def test_grad_scaler_matches_pytorch(device, clip, fused):
    torch.manual_seed(0)
    model = torch.nn.Linear(4, 2).to(device)
    theirs = torch.amp.GradScaler(device.type, **OPTIONS)
    expected = list(train(theirs, copy.deepcopy(model), clip, fused=fused))
    assert list(train(GradScaler(**OPTIONS), model, clip,
                      fused=fused)) == expected

    scales = torch.tensor([state['scale'] for state, _ in expected])
    assert (scales.diff() > 0).any() and (scales.diff() < 0).any()


@withDevice
def test_grad_scaler_needs_no_float64_or_mps_kernel(device):
    def old_mps_lacks(op):
        return op.makes_float64 or op.name.startswith('_amp_foreach')

    param = torch.nn.Parameter(torch.ones(1, device=device))
    optimizer = torch.optim.SGD([param], lr=0.25)
    scaler = GradScaler(init_scale=4.0, growth_interval=1)
    refuse = old_mps_lacks if device.type in ('cpu', 'mps') else None

    history = []
    with OperationRecorder(refuse):
        for slope in [1.0, float('inf'), float('nan'), 2.0]:
            optimizer.zero_grad()
            scaler.scale((slope * param).sum()).backward()
            scaler.step(optimizer)
            scaler.update()
            history.append((param.item(), scaler.get_scale()))
    assert history == [(0.75, 8), (0.75, 4), (0.75, 2), (0.25, 4)]

    scaler.update(torch.tensor(16.0, device=device))
    assert scaler.get_scale() == 16


def test_grad_scaler_state_travels_both_ways():
    ours, theirs = GradScaler(**OPTIONS), torch.amp.GradScaler('cpu')
    state, _ = list(train(ours, torch.nn.Linear(4, 2)))[-1]
    theirs.load_state_dict(state)
    back = GradScaler()
    back.load_state_dict(theirs.state_dict())
    assert back.state_dict() == state
    assert pickle.loads(pickle.dumps(ours)).state_dict() == state


def test_grad_scaler_with_sparse_gradients():
    table = torch.nn.Embedding.from_pretrained(torch.zeros(3, 1), freeze=False,
                                               sparse=True)
    scaler = GradScaler()
    scaler.scale(table(torch.tensor([0, 0, 2])).sum()).backward()
    scaler.step(torch.optim.SGD(table.parameters(), lr=1.0))
    assert table.weight.view(-1).tolist() == [-2, 0, -1]


def test_grad_scaler_disabled():
    scaler, loss = GradScaler(enabled=False), torch.ones(())
    assert scaler.scale(loss) is loss
    assert scaler.state_dict() == {}


def test_grad_scaler_misuse():
    param = torch.nn.Parameter(torch.ones(1))
    optimizer, scaler = torch.optim.SGD([param]), GradScaler(init_scale=2.0)
    with pytest.raises(AssertionError, match="did not use scaler.scale"):
        scaler.unscale_(optimizer)

    scaler.scale(param.sum()).backward()
    scaler.unscale_(optimizer)
    with pytest.raises(RuntimeError, match="already been called"):
        scaler.unscale_(optimizer)
    assert param.grad.item() == 1

    half = torch.nn.Parameter(torch.ones(1).half())
    scaler.scale(half.sum()).backward()
    with pytest.raises(ValueError, match="Keep the parameters in float32"):
        scaler.unscale_(torch.optim.SGD([param, half]))
    assert param.grad.item() == 1
