import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from torch_geometric.testing import withDevice
from torch_geometric.utils import softmax

INF = float('inf')
SUMS = ('scatter_add', 'index_add', 'segment_', 'softmax_csr')


class SummedTypes(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.dtypes = set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func.overloadpacket.__name__.startswith(SUMS):
            self.dtypes.add(args[0].dtype)
        return func(*args, **kwargs or {})


def groups(form, counts, device):
    if form == 'ptr' and device.type == 'mps':
        pytest.skip("MPS has no segment reduction")
    if form == 'ptr':
        return {'ptr': torch.tensor([0, *counts]).cumsum(0).to(device)}
    return {'index': torch.repeat_interleave(torch.tensor(counts)).to(device)}


@withDevice
@pytest.mark.parametrize('form', ['index', 'ptr'])
@pytest.mark.parametrize('dtype', [torch.float32, torch.float16])
def test_softmax_of_a_masked_group(device, form, dtype):
    src = torch.tensor([-INF, -INF, 1, -INF, 1], dtype=dtype, device=device)
    src.requires_grad_()
    out = softmax(src, **groups(form, [2, 0, 3], device))
    assert out.tolist() == [0, 0, 0.5, 0, 0.5]

    out.backward(out.new_tensor([60_000, 1, 4, 1, 0]))
    assert src.grad.tolist() == [0, 0, 1, 0, -1]


@withDevice
@pytest.mark.parametrize('form', ['index', 'ptr'])
def test_softmax_keeps_a_real_nan_in_its_group(device, form):
    src = torch.tensor([float('nan'), 1, 2, 2], device=device)
    out = softmax(src, **groups(form, [2, 2], device))
    assert out[:2].isnan().all()
    assert out[2:].tolist() == [0.5, 0.5]


@withDevice
@pytest.mark.parametrize('form', ['index', 'ptr'])
@pytest.mark.parametrize('dtype', [torch.float16, torch.bfloat16])
def test_softmax_accumulates_in_float32(device, form, dtype):
    # The sum, 2**17, is past float16's range and bfloat16's precision.
    src = torch.zeros(2**17, 2, dtype=dtype, device=device, requires_grad=True)
    with SummedTypes() as sums:
        out = softmax(src, **groups(form, [2**17], device))
        out.backward(torch.ones_like(out))

    assert out.dtype == dtype
    assert out.unique().tolist() == [2**-17]
    assert src.grad.unique().tolist() == [0]

    # The CPU widens some sums by itself, and CUDA does not.
    assert sums.dtypes == {torch.float32}


@withDevice
def test_softmax_keeps_the_type_that_autocast_gives(device):
    src = torch.ones(2, dtype=torch.float16, device=device)
    with torch.autocast(device.type, dtype=torch.float16):
        out = softmax(src, **groups('index', [2], device))
        assert out.dtype == src.exp().dtype


def test_softmax_is_the_same_in_every_front_end():
    def attend(src, index):
        return softmax(src, index, num_nodes=2)

    args = torch.tensor([-INF, 0, 0]).half(), torch.tensor([0, 1, 1])
    functions = [torch.compile(attend, backend='eager', fullgraph=True)]
    if hasattr(torch.jit, 'script'):
        functions += [torch.jit.script(attend), torch.jit.trace(attend, args)]
    for function in functions:
        out = function(*args)
        assert out.dtype == torch.float16
        assert out.tolist() == [0, 0.5, 0.5]
