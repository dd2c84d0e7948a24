import sys
import typing
from typing import List, Optional, Union

import pytest
import torch
from torch import Tensor

from torch_geometric.inspector import eval_type, type_repr
from torch_geometric.nn import GATConv
from torch_geometric.nn.conv.utils import supports_bipartite_graphs

NAMES = {'Optional': Optional, 'Union': Union, 'Tensor': Tensor}


def test_type_parameters_are_passed_where_python_requires_them(monkeypatch):
    calls = []
    monkeypatch.setattr(sys, 'version_info', (3, 15, 0))
    monkeypatch.setattr(typing, '_eval_type', lambda *args: calls.append(args))
    eval_type(Tensor, NAMES)
    monkeypatch.undo()
    assert calls == [(Tensor, NAMES, None, ())]


@pytest.mark.filterwarnings('error::DeprecationWarning')
def test_names_in_strings_are_resolved():
    assert eval_type('Optional[Tensor]', NAMES) == Optional[Tensor]
    assert eval_type(List['Tensor'], NAMES) == List[Tensor]


def test_a_union_is_written_as_torchscript_reads_it():
    assert type_repr(Optional[Tensor], NAMES) == 'Optional[Tensor]'
    assert type_repr(Union[int, str, None], NAMES) == 'Union[int, str, None]'


def test_a_layer_runs_its_generated_code():
    conv = GATConv(2, 3)
    assert conv.propagate.__module__.endswith('GATConv_propagate')
    assert conv.edge_updater.__module__.endswith('GATConv_edge_updater')
    assert conv(torch.ones(2, 2), torch.tensor([[0], [1]])).shape == (2, 3)


def test_the_cheatsheet_reads_a_union():
    assert supports_bipartite_graphs('GATConv')
    assert not supports_bipartite_graphs('GCNConv')
