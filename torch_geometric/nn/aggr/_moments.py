r"""Means and variances from the native core, which builds no deviations."""
from typing import Any

from torch import Tensor

from torch_geometric._ops import heuristics, reduce_on_core, snapshot
from torch_geometric._unchanged import why_replaced

_MOMENTS = {'MeanAggregation': 'mean', 'VarAggregation': 'var'}


def moments_by_kernel(aggr: Any, cls: type, names: list[str], x: Tensor,
                      index: Tensor | None, size: int | None,
                      dim: int) -> list[Tensor] | None:
    r"""Returns the result of each named aggregation, in place of the rest of
    :obj:`cls.forward`.
    """
    if (index is None or size is None or 'VarAggregation' not in names
            or not heuristics.is_large_on_cpu(x)
            or not heuristics.pays_to_reduce_on_core(x) or aggr.semi_grad
            or not all(name in _MOMENTS for name in names)
            or why_replaced(aggr, cls, (), 'forward') is not None):
        return None
    rows = snapshot(x) if x.requires_grad else x
    return reduce_on_core(rows, index, dim, size,
                          ','.join(_MOMENTS[name] for name in names))
