import sys
from types import SimpleNamespace

import torch

from torch_geometric.utils import from_dgl

KIND = ('a', 'to', 'a')


class Edges(dict):
    def __call__(self, form, etype):
        return torch.tensor([0]), torch.tensor([1])


class Graph:
    """What DGL's graphs with types offer."""
    is_homogeneous, ntypes, canonical_etypes = False, [], [KIND]
    edges = Edges({KIND: SimpleNamespace(data=dict(w=torch.tensor([5])))})

    def edge_attr_schemes(self, kind):
        return dict(w='its shape and dtype')


def test_the_features_of_typed_edges(monkeypatch):
    monkeypatch.setitem(sys.modules, 'dgl', SimpleNamespace(DGLGraph=Graph))
    assert from_dgl(Graph())[KIND].w == torch.tensor([5])
