"""The layers that people train beside the six of the main tables."""
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import Linear

from benchmark.cases import Case
from benchmark.systems import DGL, HEADS, System
from benchmark.tasks import Graph, Steps

Forward = Callable[[Tensor], Tensor]

EDGE_FEATURES, RELATIONS = 4, 16


def layer(system: System, case: Case, data: Graph) -> Steps:
    x, grad = torch.randn(2, len(data['x']), case.channels)
    forward = _LAYERS[case.model](system, data['edge_index'], *x.shape)
    while True:
        yield lambda: forward(x.detach().requires_grad_()).backward(grad)


def _own(system: Any, edges: Tensor, nodes: int, channels: int) -> Forward:
    lin = Linear(channels, channels)
    degree = edges[1].bincount(minlength=nodes)
    norm = degree[edges].prod(dim=0).rsqrt()
    if isinstance(system, DGL):
        graph = system.graph('', edges, nodes)
        return lambda x: system.dgl.ops.u_mul_e_sum(graph, lin(x),
                                                    norm.view(-1, 1))

    from torch_geometric.nn import MessagePassing

    class Conv(MessagePassing):
        def forward(self, x: Tensor) -> Tensor:
            return self.propagate(edges, x=lin(x), norm=norm)

        def message(self, x_j: Tensor, norm: Tensor) -> Tensor:
            return norm.view(-1, 1) * x_j

    return Conv()


def _maximum(system: Any, edges: Tensor, nodes: int, channels: int) -> Forward:
    if isinstance(system, DGL):  # Its 'pool' has one more projection.
        graph = system.graph('', edges, nodes)
        lin, root = Linear(channels, channels), Linear(channels, channels)
        return lambda x: lin(system.dgl.ops.copy_u_max(graph, x)) + root(x)
    conv = system.pyg.nn.SAGEConv(channels, channels, 'max')
    return lambda x: conv(x, edges)


def _several(system: Any, edges: Tensor, nodes: int, channels: int) -> Forward:
    conv = system.pyg.nn.SAGEConv(channels, channels, ['mean', 'max', 'std'])
    return lambda x: conv(x, edges)


def _gine(system: Any, edges: Tensor, nodes: int, channels: int) -> Forward:
    attr = torch.randn(edges.size(1), EDGE_FEATURES)
    if isinstance(system, DGL):
        graph = system.graph('', edges, nodes)
        conv = system.dgl.nn.GINEConv(Linear(channels, channels))
        lin = Linear(EDGE_FEATURES, channels)
        return lambda x: conv(graph, x, lin(attr))
    conv = system.pyg.nn.GINEConv(Linear(channels, channels),
                                  edge_dim=EDGE_FEATURES)
    return lambda x: conv(x, edges, attr)


def _gen(system: Any, edges: Tensor, nodes: int, channels: int) -> Forward:
    attr = torch.randn(edges.size(1), EDGE_FEATURES)
    conv = system.pyg.nn.GENConv(channels, channels, edge_dim=EDGE_FEATURES)
    return lambda x: conv(x, edges, attr)


def _pna(system: Any, edges: Tensor, nodes: int, channels: int) -> Forward:
    conv = system.pyg.nn.PNAConv(
        channels, channels, ['mean', 'min', 'max', 'std'],
        ['identity', 'amplification', 'attenuation'],
        edges[1].bincount(minlength=nodes).bincount())
    return lambda x: conv(x, edges)


def _rgcn(system: Any, edges: Tensor, nodes: int, channels: int) -> Forward:
    types = torch.randint(RELATIONS, (edges.size(1), ))
    if isinstance(system, DGL):  # Its own projects each edge, and is slower.
        graphs = [
            system.graph('', edges[:, types == k], nodes)
            for k in range(RELATIONS)
        ]
        root = Linear(channels, channels)
        lins = [Linear(channels, channels, bias=False) for _ in graphs]
        return lambda x: sum(
            (lin(system.dgl.ops.copy_u_mean(graph, x))
             for lin, graph in zip(lins, graphs, strict=True)), root(x))
    conv = system.pyg.nn.RGCNConv(channels, channels, RELATIONS)
    return lambda x: conv(x, edges, types)


def _typed(system: Any, edges: Tensor, nodes: int, channels: int) -> Forward:
    types = torch.randint(RELATIONS, (nodes, ))
    lin = system.pyg.nn.HeteroLinear(channels, channels, RELATIONS)
    return lambda x: lin(x, types)


def _hgt(system: Any, edges: Tensor, nodes: int, channels: int) -> Forward:
    """The even and the odd nodes are two types, with four types of edges."""
    kinds = 2 * (edges[0] % 2) + edges[1] % 2
    by_type = {
        ('ab'[kind // 2], 'to', 'ab'[kind % 2]): edges[:, kinds == kind] // 2
        for kind in range(4)
    }  # yapf: disable
    conv = system.pyg.nn.HGTConv(channels, channels,
                                 (['a', 'b'], list(by_type)), HEADS)

    def forward(x: Tensor) -> Tensor:
        out = conv(dict(zip('ab', x.chunk(2), strict=True)), by_type)
        return torch.cat([out['a'], out['b']])

    return forward


def _compiled(system: Any, edges: Tensor, nodes: int,
              channels: int) -> Forward:
    conv = system.layer('GATConv', channels, channels)
    conv.compile()
    return lambda x: conv(x, edges)


_LAYERS = {
    'own layer, no marker': _own,
    'SAGEConv, max': _maximum,
    'SAGEConv, mean, max and std': _several,
    'GINEConv, 4 edge features': _gine,
    'GENConv, 4 edge features': _gen,
    'PNAConv': _pna,
    'RGCNConv, 16 relations': _rgcn,
    'HeteroLinear, 16 types': _typed,
    'HGTConv, 4 relations': _hgt,
    'GATConv, compiled': _compiled,
}
