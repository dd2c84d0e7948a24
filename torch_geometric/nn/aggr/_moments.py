r"""Means and variances from the native core, in two passes."""
from typing import Any

from torch import Tensor

from torch_geometric._ops import group_moments, heuristics
from torch_geometric._unchanged import why_replaced

_MOMENTS = ('MeanAggregation', 'VarAggregation')


def moments_by_kernel(aggr: Any, cls: type, names: list[str], x: Tensor,
                      index: Tensor | None, size: int | None,
                      dim: int) -> list[Tensor] | None:
    r"""Returns the result of each named aggregation, in place of the rest of
    :obj:`cls.forward`.
    """
    if (index is None or size is None or 'VarAggregation' not in names
            or not heuristics.pays_for_statistics(x, index)
            or dim not in (0, -2) or size < 1 or aggr.semi_grad
            or len(names) != len({*names} & {*_MOMENTS})
            or why_replaced(aggr, cls, (), 'forward') is not None):
        return None
    try:
        moments = group_moments(x, index, int(size))
    except IndexError:  # The plain operations word the error.
        return None
    return [moments[_MOMENTS.index(name)] for name in names]
