import types

import pytest
import torch

import torch_geometric.typing
from torch_geometric import backend
from torch_geometric.nn import HeteroDictLinear, Linear, RGCNConv
from torch_geometric.nn.to_hetero_module import ToHeteroLinear
from torch_geometric.utils import segment


@pytest.mark.parametrize('aggr, wanted', [('mean', 10), ('max', 11)])
def test_each_relation_is_aggregated_alone(monkeypatch, aggr, wanted):
    # With weights of one, this is what the extension computes.
    ops = types.SimpleNamespace(segment_matmul=lambda x, ptr, weight: x)
    monkeypatch.setattr('torch_geometric.nn.conv.rgcn_conv.pyg_lib',
                        types.SimpleNamespace(ops=ops))
    for flag in ['WITH_SEGMM', 'WITH_COMPILED_SEGMM']:
        monkeypatch.setattr(torch_geometric.typing, flag, True, raising=False)
    monkeypatch.setattr(backend, 'use_segment_matmul', True)
    conv = RGCNConv(1, 1, 2, aggr=aggr, root_weight=False)
    conv.weight.data.fill_(1)
    out = conv(torch.tensor([[1.0], [3], [8]]),
               torch.tensor([[0, 1, 2], [0, 0, 0]]), torch.tensor([0, 0, 1]))
    assert out[0] == wanted


@pytest.mark.parametrize('values, reduce, wanted', [
    ([1, 2, 4], 'sum', [3, 0, 4]),
    ([1.0, 2, 4], 'add', [3, 0, 4]),
    ([1, 2, torch.inf], 'min', [1, 0, torch.inf]),
])
def test_segments(values, reduce, wanted):
    ptr = torch.tensor([0, 2, 2, 3])
    assert segment(torch.tensor(values), ptr, reduce).tolist() == wanted


def test_a_linear_layer_for_each_type_without_a_bias():
    layer = ToHeteroLinear(Linear(1, 1, bias=False), ['a'])
    assert layer({'a': torch.ones(1, 1)})['a'] == layer.hetero_module.weight


def test_a_grouped_product_gives_each_type_its_own_rows(monkeypatch):
    ops = types.SimpleNamespace(grouped_matmul=lambda xs, *_: xs)
    monkeypatch.setattr('torch_geometric.nn.dense.linear.pyg_lib',
                        types.SimpleNamespace(ops=ops))
    for flag in ['WITH_GMM', 'WITH_COMPILED_GMM']:
        monkeypatch.setattr(torch_geometric.typing, flag, True, raising=False)
    monkeypatch.setattr(backend, 'use_segment_matmul', True)
    x = dict(b=torch.ones(1, 1), a=torch.zeros(1, 1))
    assert HeteroDictLinear(1, 1, ['a', 'b'])(x) == x
