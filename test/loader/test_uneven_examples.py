import pytest
import torch

from torch_geometric.data import Data
from torch_geometric.loader import DataLoader, DenseDataLoader


def test_lists_of_different_lengths():
    graph = Data(num_nodes=1)
    with pytest.raises(ValueError, match='different lengths'):
        list(DataLoader([[graph], [graph, graph]], batch_size=2))


def test_an_attribute_that_the_first_dense_graph_lacks():
    x = torch.ones(2, 2)
    with pytest.raises(ValueError, match="'y'"):
        list(DenseDataLoader([Data(x), Data(x, y=x)], batch_size=2))
