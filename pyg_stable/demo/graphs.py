"""The demo's data: the real sets where given, and generated ones otherwise."""
from pathlib import Path

import torch
import torch.nn.functional as F

from torch_geometric.data import Data
from torch_geometric.datasets import (
    HeterophilousGraphDataset,
    Planetoid,
    TUDataset,
)
from torch_geometric.utils import to_undirected

# Workers run in a scratch folder, into which the real sets are copied.
_REAL = Path('data')


def citations() -> Data:
    if _REAL.exists():
        return Planetoid(str(_REAL / 'Planetoid'), 'Cora')[0]
    return _communities(nodes=2000, edges=6000, features=32, classes=7)


def crowd() -> Data:
    if _REAL.exists():
        return HeterophilousGraphDataset(str(_REAL / 'Heterophilous'),
                                         'Tolokers')[0]
    return _communities(nodes=12_000, edges=100_000, features=10, classes=2)


def molecules() -> list[Data]:
    if _REAL.exists():
        return list(TUDataset(str(_REAL / 'TU'), 'MUTAG'))
    return _chains_and_stars(graphs=160, max_nodes=28)


def proteins() -> list[Data]:
    if _REAL.exists():
        return list(TUDataset(str(_REAL / 'TU'), 'PROTEINS'))
    return _chains_and_stars(graphs=160, max_nodes=20)


def _communities(nodes: int, edges: int, features: int, classes: int) -> Data:
    """A heavy-tailed graph whose edges and features both hint at the class."""
    random = torch.Generator().manual_seed(0)
    y = torch.arange(nodes) % classes
    x = torch.rand(nodes, features, generator=random)
    x += 0.5 * F.one_hot(y, features)

    source = torch.randint(nodes, (edges, ), generator=random)
    rank = torch.rand(edges, generator=random)**3 * (nodes // classes)
    target = rank.long() * classes + y[source]
    is_train = torch.arange(nodes) < nodes // 10
    return Data(x=x, y=y, train_mask=is_train, test_mask=~is_train,
                edge_index=to_undirected(torch.stack([source, target])))


def _chains_and_stars(graphs: int, max_nodes: int) -> list[Data]:
    random, out = torch.Generator().manual_seed(0), []
    for i in range(graphs):
        nodes = int(torch.randint(8, max_nodes + 1, (), generator=random))
        is_star, leaves = i % 2, torch.arange(1, nodes)
        edges = torch.stack([leaves, (leaves - 1) * (1 - is_star)])
        kinds = torch.randint(3, (nodes, ), generator=random)
        out.append(
            Data(x=F.one_hot(kinds, 3).float(), y=torch.tensor([is_star]),
                 edge_index=to_undirected(edges)))
    return out
