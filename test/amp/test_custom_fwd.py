from collections import namedtuple

import pytest
import torch
from torch import Tensor

from torch_geometric.amp import custom_bwd, custom_fwd
from torch_geometric.data import Data, HeteroData
from torch_geometric.testing import withDevice

DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


@custom_fwd(cast_inputs=torch.float32)
def energy(x: Tensor) -> Tensor:
    return x @ x.t()


@withDevice
def test_custom_fwd_on_function(device):
    x = torch.full((1, 2), 300.0, dtype=torch.float16, device=device)
    with torch.autocast(device.type, dtype=torch.float16):
        assert energy(x).tolist() == [[180_000.0]]
        assert energy(x=x).tolist() == [[180_000.0]]
        assert torch.is_autocast_enabled(device.type)


@withDevice
def test_custom_fwd_on_module(device):
    class Model(torch.nn.Linear):
        @custom_fwd(cast_inputs=torch.float32)
        def forward(self, x=None):
            return super().forward(self.weight if x is None else x)

    model = Model(4, 4).to(device)
    state = set(vars(model))
    x = torch.randn(3, 4, device=device).half()
    with torch.autocast(device.type, dtype=torch.float16):
        out = model(x)
        assert model().dtype == torch.float32
    assert torch.equal(out, model(x.float()))
    assert set(vars(model)) == state


@pytest.mark.parametrize('enabled', [False, True])
@pytest.mark.parametrize('cast_inputs', [None, torch.float32, torch.float16])
@pytest.mark.parametrize('dtype', [*DTYPES, torch.long])
def test_custom_fwd_matches_pytorch(enabled, cast_inputs, dtype):
    def observe(self, x, nested):
        return (x.dtype, nested['a'][0].dtype, nested['a'][1],
                torch.is_autocast_enabled('cpu'))

    ours = custom_fwd(observe, cast_inputs=cast_inputs)
    theirs = torch.amp.custom_fwd(observe, device_type='cpu',
                                  cast_inputs=cast_inputs)
    x = torch.ones(2, dtype=dtype)
    args = (torch.nn.Module(), x, {'a': [x, 'text']})
    with torch.autocast('cpu', dtype=torch.bfloat16, enabled=enabled):
        assert ours(*args) == theirs(*args)


@withDevice
@pytest.mark.parametrize('cast_inputs', [None, torch.float32])
@pytest.mark.parametrize('pytorch_bwd', [False, True])
def test_custom_fwd_on_autograd_function(device, cast_inputs, pytorch_bwd):
    decorate_bwd = custom_bwd
    if pytorch_bwd:
        decorate_bwd = torch.amp.custom_bwd(device_type=device.type)
    dtypes = []

    class Square(torch.autograd.Function):
        @staticmethod
        @custom_fwd(cast_inputs=cast_inputs)
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x @ x

        @staticmethod
        @decorate_bwd
        def backward(ctx, grad):
            x, = ctx.saved_tensors
            out = 2 * x @ grad
            dtypes.append(out.dtype)
            return out

    x = torch.full((1, 1), 3.0, device=device, requires_grad=True)
    with torch.autocast(device.type, dtype=torch.float16):
        out = Square.apply(x)
    out.backward()
    assert [out.dtype, *dtypes] == [cast_inputs or torch.float16] * 2
    assert x.grad.item() == 6


def test_custom_fwd_keeps_containers_and_their_contents():
    @custom_fwd(cast_inputs=torch.float32)
    def read(data, hetero, pair, log):
        log.extend([data.x.dtype, hetero['v'].x.dtype, pair.left.dtype])

    x = torch.ones(2).half()
    data, hetero, log = Data(x=x), HeteroData(v={'x': x}), []
    with torch.autocast('cpu'):
        read(data, hetero, namedtuple('Pair', 'left right')(x, 1), log)
    assert log == [torch.float32] * 3
    assert data.x is x and hetero['v'].x is x


def test_custom_fwd_under_other_front_ends():
    x = torch.full((1, 2), 300.0)
    if hasattr(torch.jit, 'script'):
        assert torch.jit.script(energy)(x).item() == 180_000
    with torch.autocast('cpu', dtype=torch.float16):
        assert energy(x.to('meta')).shape == (1, 1)
        compiled = torch.compile(energy, backend='eager', fullgraph=True)
        assert compiled(x.half()).item() == 180_000


def test_custom_fwd_misuse():
    with pytest.raises(ValueError, match="must be a floating-point type"):
        custom_fwd(cast_inputs='float32')
    with pytest.raises(TypeError, match="Pass a type by name"):
        custom_fwd(torch.float32)
    with pytest.raises(TypeError, match="a function or a 'forward' method"):
        custom_fwd(cast_inputs=torch.float32)(torch.nn.Linear)
