import torch

from torch_geometric.explain.algorithm.utils import set_masks
from torch_geometric.nn import MessagePassing

X, EDGES = torch.tensor([[1.], [2.]]), torch.tensor([[0, 1], [1, 0]])


class Parent(MessagePassing):
    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x)


class Child(Parent):
    pass


class Doubling(MessagePassing):
    def propagate(self, edge_index, size=None, **kwargs):
        return 2 * super().propagate(edge_index, size, **kwargs)


class DoublingChild(Doubling):
    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x)


def test_a_subclass_is_masked_after_its_parent_was_built():
    Parent()
    conv = Child()
    assert 'Child_propagate' in conv.propagate.__module__
    set_masks(conv, torch.tensor([0., 1.]), EDGES, apply_sigmoid=False)
    assert conv(X, EDGES).tolist() == [[2.], [0.]]


def test_an_inherited_propagate_runs():
    for _ in range(2):
        assert DoublingChild()(X, EDGES).tolist() == [[4.], [2.]]
