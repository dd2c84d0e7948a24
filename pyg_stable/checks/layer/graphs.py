"""The inputs that layers are tried on."""
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

_NODE_FIELDS = ('x', 'pos', 'node_type', 'batch')
_EDGE_FIELDS = ('edge_weight', 'edge_attr', 'edge_type')


@dataclasses.dataclass(frozen=True)
class Graphs:
    """A batch of graphs, with every attribute that a layer may ask for."""
    x: Tensor
    pos: Tensor
    node_type: Tensor
    batch: Tensor
    edge_index: Any
    edge_weight: Any
    edge_attr: Any
    edge_type: Any
    num_graphs: int

    def tensors(self) -> dict[str, Tensor]:
        return {k: v for k, v in vars(self).items() if isinstance(v, Tensor)}

    def replace(self, **fields: Any) -> 'Graphs':
        return dataclasses.replace(self, **fields)

    def map_floats(self, function: Callable[[Tensor], Tensor]) -> 'Graphs':
        return self.replace(
            **{
                name: function(value)
                for name, value in self.tensors().items()
                if value.is_floating_point()
            })

    def to(self, device: torch.device) -> 'Graphs':
        return self.replace(**{
            name: value.to(device)
            for name, value in self.tensors().items()
        })

    def take_edges(self, key: Tensor) -> 'Graphs':
        return self.replace(
            edge_index=self.edge_index[:, key],
            **{name: getattr(self, name)[key]
               for name in _EDGE_FIELDS})

    def take_nodes(self, nodes: Tensor) -> 'Graphs':
        """Keeps `nodes`, in that order, and the edges between them."""
        labels = torch.full_like(self.batch, -1)
        labels[nodes] = torch.arange(len(nodes), device=nodes.device)
        out = self.take_edges((labels[self.edge_index] >= 0).all(dim=0))
        return out.replace(
            edge_index=labels[out.edge_index],
            **{name: getattr(self, name)[nodes]
               for name in _NODE_FIELDS})

    def alone(self, graph: int) -> 'Graphs':
        out = self.take_nodes((self.batch == graph).nonzero().view(-1))
        return out.replace(batch=out.batch * 0, num_graphs=1)


@dataclasses.dataclass(frozen=True)
class GraphMaker:
    channels: int
    edge_dim: int
    device: torch.device

    def ordinary(self, sizes: Sequence[int] = (7, 4, 12)) -> Graphs:
        """Directed, unsorted and connected, with a loop and no repeats."""
        random, parts, start = _random(), [], 0
        for size in sizes:
            adj = torch.rand(size, size, generator=random) < 2 / max(size, 1)
            nodes = torch.arange(size)
            adj[nodes[:-1], nodes[1:]] = adj[nodes[1:], nodes[:-1]] = True
            adj[:1, :1] = size > 1
            parts.append(adj.nonzero().t() + start)
            start += size
        edges = torch.cat(parts, dim=1)
        shuffle = torch.randperm(edges.size(1), generator=random)
        return self.of(sizes, edges[:, shuffle])

    def hub(self, degree: int) -> Graphs:
        leaves = torch.arange(1, degree + 1)
        edges = torch.stack([leaves, leaves * 0])
        return self.of([degree + 1], torch.cat([edges, edges.flip(0)], dim=1))

    def ring(self, size: int) -> Graphs:
        nodes = torch.arange(size)
        return self.of([size], torch.stack([nodes, nodes.roll(1)]))

    def of(self, sizes: Sequence[int], edge_index: Tensor) -> Graphs:
        random, nodes, edges = _random(), sum(sizes), edge_index.size(1)
        return Graphs(
            # Off centre, so that long sums grow.
            x=torch.randn(nodes, self.channels, generator=random) + 0.25,
            pos=torch.randn(nodes, 3, generator=random),
            node_type=torch.randint(2, (nodes, ), generator=random),
            batch=torch.repeat_interleave(torch.tensor(sizes)),
            edge_index=edge_index,
            edge_weight=torch.rand(edges, generator=random) + 0.5,
            edge_attr=torch.rand(edges, self.edge_dim, generator=random),
            edge_type=torch.randint(2, (edges, ), generator=random),
            num_graphs=len(sizes),
        ).to(self.device)


def _random() -> torch.Generator:
    return torch.Generator().manual_seed(0)
