import functools
from unittest import mock

import pytest
import torch
import torch.nn.functional as F

from torch_geometric._unchanged import is_unchanged, why_replaced
from torch_geometric.nn import (
    GATConv,
    GATv2Conv,
    MessagePassing,
    SumAggregation,
)
from torch_geometric.nn.conv import gat_conv
from torch_geometric.utils import _softmax, add_remaining_self_loops


def wrapped(function):
    return functools.wraps(function)(lambda *args: function(*args))


def reason(conv):
    return why_replaced(conv, GATConv, ('edge_update', 'update', 'propagate'),
                        'forward')


@pytest.mark.parametrize('holder, name, make', [
    (GATConv, 'update', wrapped),
    (GATConv, 'propagate', wrapped),
    (MessagePassing, 'update', lambda old: mock.Mock()),
    (GATConv, 'edge_update', lambda old: GATv2Conv.edge_update),
    (gat_conv, 'softmax', wrapped),
    (gat_conv, 'softmax', functools.partial),
    (gat_conv, 'add_self_loops', lambda old: add_remaining_self_loops),
    (_softmax, 'scatter', wrapped),
    (F, 'dropout', wrapped),
])
def test_a_replacement_is_named_for_as_long_as_it_stands(holder, name, make):
    conv = GATConv(1, 1)
    assert reason(conv) is None
    with mock.patch.object(holder, name, make(getattr(holder, name))):
        assert f'{name}`' in reason(conv)
    assert reason(conv) is None


def test_new_code_in_the_same_function_is_noticed(monkeypatch):
    conv = GATConv(1, 1)
    assert reason(conv) is None
    monkeypatch.setattr(gat_conv.softmax, '__code__', (lambda: 0).__code__)
    assert reason(conv) == 'calls a replaced `softmax`'


def test_a_subclass_may_call_the_running_method():
    class Outer(GATConv):
        def forward(self, *args):
            return super().forward(*args)

    conv = Outer(1, 1)
    assert reason(conv) is None
    conv.update = print
    assert reason(conv) == 'overrides `update`'


def test_is_unchanged():
    aggr = SumAggregation()
    assert is_unchanged(aggr, SumAggregation)
    assert not is_unchanged(aggr, torch.nn.Module)
    with aggr.register_forward_hook(print):
        assert not is_unchanged(aggr, SumAggregation)
