r"""Runs one or several simple aggregations in one pass over messages."""
import math
from typing import Any

import torch
from torch import Tensor

import torch_geometric.backend
from torch_geometric import _ops
from torch_geometric._ops import Edges, Messages, heuristics
from torch_geometric._torch import is_eager, standalone
from torch_geometric._unchanged import is_unchanged
from torch_geometric.nn.aggr import basic
from torch_geometric.nn.aggr.base import Aggregation
from torch_geometric.nn.aggr.fused import FusedAggregation

_PLAIN_KINDS = {
    basic.SumAggregation: 'sum',
    basic.MeanAggregation: 'mean',
    basic.MaxAggregation: 'amax',
    basic.MinAggregation: 'amin',
}
_KINDS = (*_PLAIN_KINDS, basic.StdAggregation, basic.VarAggregation,
          basic.SoftmaxAggregation)


def kinds_of(aggrs: list[Aggregation]) -> list[str] | None:
    r"""Names the reduction of each, if each has one."""
    kinds = []
    for aggr in aggrs:
        kind = _kind(aggr)
        if kind is None:
            return None
        kinds.append(kind)
    # The operation takes one sharpness.
    return kinds if ''.join(kinds).count('softmax') <= 1 else None


def has_own_parts(multi: Any) -> bool:
    r"""Whether a :class:`MultiAggregation` would call just its parts."""
    return (multi.fused_aggr is None
            or is_unchanged(multi.fused_aggr, FusedAggregation))


def _kind(aggr: Any) -> str | None:
    if type(aggr) not in _KINDS or not is_unchanged(aggr, type(aggr)):
        return None
    if type(aggr) is basic.StdAggregation:
        return 'var' if _kind(aggr.var_aggr) == 'var' else None
    if type(aggr) is basic.VarAggregation:
        return None if aggr.semi_grad else 'var'
    if type(aggr) is basic.SoftmaxAggregation:
        is_fixed = aggr.semi_grad and not aggr.learn
        return 'fixed softmax' if is_fixed else 'softmax'
    return _PLAIN_KINDS[type(aggr)]


def reduce_together(
        aggrs: list[Aggregation], edges: Edges, inputs: Messages,
        dtype: torch.dtype,
        shift: Tensor | float | None = None) -> list[Tensor] | None:
    r"""Returns what each would give for the messages, which are of
    :obj:`dtype`. :obj:`shift` is added to each message: a number, or a row for
    each target.
    """
    kinds, x = kinds_of(aggrs), inputs.x
    if kinds is None:
        return None
    dtypes, sharpness = [dtype] * len(aggrs), None
    for i, aggr in enumerate(aggrs):
        if type(aggr) is not basic.SoftmaxAggregation:
            continue
        if not isinstance(aggr.t, Tensor):
            wide = torch.promote_types(dtype, torch.float32)
            sharpness = x.new_full((1, x.size(1)), aggr.t, dtype=wide)
        elif aggr.t.dim() == 1 and aggr.t.size(0) in (1, x.size(1)):
            sharpness = _ops.snapshot(aggr.t).expand(1, x.size(1))
            dtypes[i] = torch.promote_types(dtype, aggr.t.dtype)
        else:
            return None

    inputs = Messages(*inputs[:4], sharpness, inputs.is_rectified,
                      ','.join(kinds))
    outs = _ops.reduce_each_way(edges, inputs)
    if shift is not None:
        count = edges.count_by_target().view(-1, 1).to(outs[0].dtype)
        once = count.clamp(max=1) * shift
        outs = [
            out if kind == 'var' else out +
            (count * shift if kind == 'sum' else once)
            for out, kind in zip(outs, kinds, strict=True)
        ]
    return [(_root(out) if type(aggr) is basic.StdAggregation else out).to(to)
            for out, aggr, to in zip(outs, aggrs, dtypes, strict=True)]


def _root(var: Tensor) -> Tensor:
    # As `StdAggregation`, which counts a variance of up to 1e-5 as none.
    std = var.clamp(min=1e-5).sqrt()
    return std.where((std > math.sqrt(1e-5)) | std.isnan(), 0.0)


def reduce_rows_together(multi: Any, x: Tensor, index: Tensor | None,
                         size: int | None, dim: int) -> list[Tensor] | None:
    r"""The same for messages that are built, where that pays."""
    switch = torch_geometric.backend.use_fused_message_passing
    if (switch is False or index is None or size is None
            or not is_eager(x, index) or x.numel() == 0
            or not x.is_floating_point() or dim % x.dim() != 0
            or index.shape != x.shape[:1]
            or not heuristics.is_lookup(x, index) or
            not (switch or heuristics.pays_to_reduce_together(x, int(size)))):
        return None
    aggrs = list(multi.aggrs)
    kinds = kinds_of(aggrs)
    if (kinds is None or (x.dim() != 2 and 'softmax' in ''.join(kinds))
            or not _ops.has_kernel('reduce_messages', x,
                                   reductions=','.join(kinds))
            or not has_own_parts(multi)):
        return None
    try:
        edges = Edges.of_rows(index, int(size))
    except _ops.IndexOutOfRange:  # The plain operations word the error.
        return None
    rows = _ops.snapshot(x.reshape(x.size(0), -1))
    outs = reduce_together(aggrs, edges, Messages(rows), x.dtype)
    return outs and [standalone(out.view(-1, *x.shape[1:])) for out in outs]
