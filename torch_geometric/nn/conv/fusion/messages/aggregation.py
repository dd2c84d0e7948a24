r"""Applies a layer's aggregation to messages that are never built."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops import Edges, Messages
from torch_geometric._unchanged import is_unchanged
from torch_geometric.nn.aggr import (
    Aggregation,
    DegreeScalerAggregation,
    MeanAggregation,
    MultiAggregation,
    SumAggregation,
)
from torch_geometric.nn.aggr._together import has_own_parts, reduce_together


def is_linear(aggr: Aggregation | None) -> bool:
    return type(aggr) is SumAggregation or type(aggr) is MeanAggregation


def parts_of(aggr: Any) -> list[Aggregation]:
    r"""Returns the simple aggregations in it, or else itself."""
    if is_unchanged(aggr, DegreeScalerAggregation):
        return parts_of(aggr.aggr)
    if is_unchanged(aggr, MultiAggregation) and has_own_parts(aggr):
        return list(aggr.aggrs)
    return [aggr]


def aggregate(aggr: Aggregation, edges: Edges, inputs: Messages,
              dtype: torch.dtype, shift: Tensor | float | None = None,
              towers: int | None = None) -> Tensor | None:
    r"""As :func:`reduce_together`. With :obj:`towers`, the aggregation takes
    each message as that many rows.
    """
    outs = reduce_together(parts_of(aggr), edges, inputs, dtype, shift)
    if outs is None:
        return None
    if towers is not None:
        outs = [out.unflatten(1, (towers, -1)) for out in outs]
    return _combine(aggr, outs, edges)


def _combine(aggr: Aggregation, outs: list[Tensor], edges: Edges) -> Tensor:
    if type(aggr) is DegreeScalerAggregation:
        return aggr._by_degree(_combine(aggr.aggr, outs, edges),
                               edges.target.index, edges.num_targets, 0)
    return aggr.combine(outs) if type(aggr) is MultiAggregation else outs[0]
