import collections

import pytest
import torch

from torch_geometric.amp import custom_fwd
from torch_geometric.data import Data, HeteroData


def in_float32(function, *args):
    with torch.autocast('cpu', torch.bfloat16):
        return custom_fwd(function, cast_inputs=torch.float32)(*args)


@pytest.mark.parametrize('dtype', [torch.float32, torch.bfloat16])
def test_writes_to_containers(dtype):
    def edit(history, cache, data, typed):
        assert history[0].dtype == data.x.dtype == torch.float32
        history.append(history.pop(0) + 1)
        cache['new'].append(1)
        cache['nested'][0].append(2)
        del cache['old'], data.y
        data.z = typed['b'].z = 3

    x = torch.ones(1, dtype=dtype)
    history, data, typed = [x + 1, x], Data(x=x, y=x), HeteroData(a={'x': x})
    cache = collections.defaultdict(list, old=x, nested=([x], ))
    in_float32(edit, history, cache, data, typed)

    assert history[0] is x and history[1].tolist() == [3]
    assert cache == {'nested': ([x, 2], ), 'new': [1]}
    assert data.x is x and data.to_dict() == {'x': x, 'z': 3}
    assert typed['a'].x is x and typed['b'].z == 3


@pytest.mark.parametrize('is_inference', [False, True])
def test_writes_to_tensors(is_inference):
    def add(total, totals):
        total.add_(1)
        totals['x'] += 2

    with torch.inference_mode(is_inference):
        first, second = (torch.ones(1).bfloat16() for _ in range(2))
        totals = {'x': second}
        in_float32(add, first, totals)
    assert (first.item(), second.item()) == (2, 3) and totals['x'] is second


def test_the_gradient_follows_a_write():
    x = torch.ones(1, dtype=torch.bfloat16, requires_grad=True)
    y = x.clone()
    in_float32(lambda y: y.mul_(3), y)
    assert torch.autograd.grad(y, x)[0].item() == 3


def test_writes_under_the_compiler():
    @custom_fwd(cast_inputs=torch.float32)
    def record(history, cache):
        history.append(history[0] + 1)
        cache['last'] = cache['nested'][0] + 2

    x = torch.ones(1).bfloat16()
    history, cache = [x], {'nested': [x], 'name': 'run'}
    with torch.autocast('cpu', torch.bfloat16):
        torch.compile(record, backend='eager', fullgraph=True)(history, cache)
    assert history == [x, 2] and history[0] is x
    assert cache == {'nested': [x], 'name': 'run', 'last': 3}
