"""The same layers in each library, behind one interface."""
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn import Linear, Module

HEADS = 4


class System(Protocol):
    def layer(self, name: str, inputs: int, outputs: int,
              heads: int = HEADS) -> Module:
        ...

    def graph(self, name: str, edge_index: Tensor, num_nodes: int) -> Any:
        """Returns the edges in the form that layer `name` is given."""

    def call(self, layer: Module, x: Tensor, graph: Any) -> Tensor:
        ...

    def pool(self, x: Tensor, batch: Tensor, size: int) -> Tensor:
        ...


class PyG:
    def __init__(self, csr: bool) -> None:
        import torch_geometric

        self.pyg, self.csr = torch_geometric, csr

    def layer(self, name: str, inputs: int, outputs: int,
              heads: int = HEADS) -> Module:
        cls = getattr(self.pyg.nn, name)
        if name == 'GINConv':
            return cls(Linear(inputs, outputs))
        if name in ('GCNConv', 'SAGEConv'):
            return cls(inputs, outputs)
        return cls(inputs, outputs // heads, heads)

    def graph(self, name: str, edge_index: Tensor, num_nodes: int) -> Any:
        if not self.csr:
            return edge_index
        return self.pyg.utils.to_torch_csr_tensor(edge_index.flip(0),
                                                  size=num_nodes)

    def call(self, layer: Module, x: Tensor, graph: Any) -> Tensor:
        return layer(x, graph)

    def pool(self, x: Tensor, batch: Tensor, size: int) -> Tensor:
        return self.pyg.nn.global_add_pool(x, batch, size)


class DGL:
    def __init__(self) -> None:
        import dgl
        import dgl.nn

        self.dgl = dgl

    def layer(self, name: str, inputs: int, outputs: int,
              heads: int = HEADS) -> Module:
        nn = self.dgl.nn
        if name == 'GCNConv':
            return nn.GraphConv(inputs, outputs)
        if name == 'SAGEConv':
            return nn.SAGEConv(inputs, outputs, 'mean')
        if name == 'GINConv':
            return nn.GINConv(Linear(inputs, outputs))
        # The nearest to `TransformerConv` has one projection, not four.
        cls = nn.DotGatConv if name == 'TransformerConv' else getattr(nn, name)
        return cls(inputs, outputs // heads, heads, allow_zero_in_degree=True)

    def graph(self, name: str, edge_index: Tensor, num_nodes: int) -> Any:
        graph = self.dgl.graph(tuple(edge_index), num_nodes=num_nodes)
        if name in ('GCNConv', 'GATConv', 'GATv2Conv'):  # As PyG's layers do.
            graph = graph.add_self_loop()
        return graph

    def call(self, layer: Module, x: Tensor, graph: Any) -> Tensor:
        return layer(graph, x).flatten(1)

    def pool(self, x: Tensor, batch: Tensor, size: int) -> Tensor:
        return x.new_zeros(size, x.size(1)).index_add_(0, batch, x)


class CompiledPyG(PyG):
    def layer(self, name: str, inputs: int, outputs: int,
              heads: int = HEADS) -> Module:
        module = super().layer(name, inputs, outputs, heads)
        module.compile()
        return module


class SeededPyG(PyG):
    """It loads with `SeededLoader`."""


def load(name: str) -> System:
    if name.endswith('flag'):
        torch.use_deterministic_algorithms(True)
    if name == 'fused':
        import torch_geometric.backend
        torch_geometric.backend.use_fused_message_passing = True
    if name == 'triton':
        import torch_geometric.backend
        torch_geometric.backend.kernels = 'triton'
    if name.endswith('compiled'):
        return CompiledPyG(csr=False)
    if name == 'seeded':
        return SeededPyG(csr=False)
    return DGL() if name == 'dgl' else PyG(csr=name == 'csr')
