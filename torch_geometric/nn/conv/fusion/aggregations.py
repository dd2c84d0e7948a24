r"""Applies a layer's aggregation to messages that are never built."""
import torch
from torch import Tensor

from torch_geometric._ops import Edges, Messages
from torch_geometric._runtime import has_hooks
from torch_geometric.nn.aggr import (
    Aggregation,
    DegreeScalerAggregation,
    MeanAggregation,
    MultiAggregation,
    SumAggregation,
)
from torch_geometric.nn.aggr._together import kinds_of, reduce_together


def is_linear(aggr: Aggregation | None) -> bool:
    return type(aggr) is SumAggregation or type(aggr) is MeanAggregation


def parts_of(aggr: Aggregation) -> list[Aggregation] | None:
    r"""Returns the simple aggregations in it, if all can be fused."""
    if aggr is None or has_hooks(aggr) or 'forward' in aggr.__dict__:
        return None
    if type(aggr) is DegreeScalerAggregation:
        return parts_of(aggr.aggr)
    parts = list(aggr.aggrs) if type(aggr) is MultiAggregation else [aggr]
    return None if kinds_of(parts) is None else parts


def aggregate(aggr: Aggregation, edges: Edges, inputs: Messages,
              dtype: torch.dtype, shift: Tensor | float | None = None,
              towers: int | None = None) -> Tensor | None:
    r"""As :func:`reduce_together`. With :obj:`towers`, the aggregation takes
    each message as that many rows.
    """
    parts = parts_of(aggr)
    if parts is None:
        return None
    outs = reduce_together(parts, edges, inputs, dtype, shift)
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
