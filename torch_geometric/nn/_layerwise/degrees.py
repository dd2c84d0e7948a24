r"""Normalises the batches of a GCN by the degrees of the whole graph."""
import copy
from typing import Any

import torch
from torch import Tensor

from torch_geometric._precision.inverse_root import inverse_root
from torch_geometric.nn.conv import GCNConv
from torch_geometric.typing import SparseTensor
from torch_geometric.utils import add_remaining_self_loops, scatter


def needs_degrees(layer: Any) -> bool:
    return isinstance(layer, GCNConv) and layer.normalize


class WholeGraphGCN:
    r"""Call :meth:`degrees` as the layer on each batch, and then it."""
    def __init__(self, layer: GCNConv) -> None:
        self._layer, self._plain = layer, copy.copy(layer)
        self._plain.normalize = self._plain.add_self_loops = False

    def degrees(self, x: Tensor, edge_index: Any,
                edge_weight: Tensor | None = None) -> Tensor:
        edge_index, weight = self._with_loops(x, edge_index, edge_weight)
        return scatter(weight.double(), edge_index[1], dim_size=len(x))

    def __call__(self, degree: Tensor, x: Tensor, edge_index: Any,
                 edge_weight: Tensor | None = None) -> Tensor:
        edge_index, weight = self._with_loops(x, edge_index, edge_weight)
        source, target = inverse_root(degree)[edge_index]
        return self._plain(x, edge_index, (source * weight * target).to(x))

    def _with_loops(self, x: Tensor, edge_index: Any,
                    weight: Tensor | None) -> tuple[Tensor, Tensor]:
        if isinstance(edge_index, SparseTensor):
            target, source, weight = edge_index.coo()
            edge_index = torch.stack([source, target])
        fill = 2.0 if self._layer.improved else 1.0
        ones = torch.ones(edge_index.size(1), device=x.device)
        if not self._layer.add_self_loops:
            return edge_index, ones if weight is None else weight
        if weight is not None:
            return add_remaining_self_loops(edge_index, weight, fill, len(x))
        # Without weights, a loop that repeats counts once.
        is_stock = self._layer._result_mode == 'stock'
        edge_index, extra = add_remaining_self_loops(
            edge_index, 0 * ones, 0.0 if is_stock else fill - 1, len(x))
        return edge_index, extra + 1
