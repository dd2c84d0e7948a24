r"""The results of sorting and coalescing, from a sort of packed edges."""
from collections.abc import Callable
from typing import Any

from torch import Tensor

from torch_geometric._lookup import take
from torch_geometric._unchanged import calls_originals
from torch_geometric.utils._packed_sort import is_long_edge_list, sort_edges
from torch_geometric.utils._scatter import scatter


def sorted_edges(caller: Callable, edge_index: Any, edge_attr: Any,
                 num_nodes: Any, by_row: bool, reduce: str | None = None,
                 both_ways: bool = False) -> Any:
    r"""Returns what :obj:`caller` would, or :obj:`None` to let it go on. With
    :obj:`reduce`, repeated edges are merged.
    """
    if not is_long_edge_list(edge_index):
        return None
    is_list = isinstance(edge_attr, (list, tuple))
    values = edge_attr if is_list else [edge_attr] * isinstance(
        edge_attr, Tensor)
    if (both_ways and values) or not calls_originals(caller):
        return None
    found = sort_edges(edge_index, num_nodes, by_row, with_order=bool(values),
                       merge=reduce is not None, both_ways=both_ways)
    if found is None:
        return None

    edge_index, order, is_first = found
    values = [take(x, order) if isinstance(x, Tensor) else x[order]
              for x in values]  # yapf: disable
    del found, order
    if values and reduce is not None and is_first is not None:
        group, size = is_first.cumsum(0).sub_(1), edge_index.size(1)
        values = [scatter(x, group, 0, size, reduce) for x in values]

    if is_list:
        return edge_index, values
    if values:
        return edge_index, values[0]
    return (edge_index, None) if edge_attr is None else edge_index
