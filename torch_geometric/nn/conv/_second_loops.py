r"""A matrix cannot hold the second loop that :class:`SimpleConv` adds."""
from typing import Any

from torch import Tensor

from torch_geometric import corrections
from torch_geometric.utils import is_sparse, to_edge_index

_BOTH_COUNT = corrections._Change(
    "'SimpleConv' counts both the loops of a sparse matrix and those that it "
    "adds")


def unpack_if_looped(adj_t: Any, weight: Tensor | None, aggr: Any,
                     mode: str) -> tuple[Any, Tensor | None]:
    r"""Returns a matrix that has loops as an edge list, with its values."""
    if mode == 'stock' or not is_sparse(adj_t):
        return adj_t, weight
    if isinstance(adj_t, Tensor) and aggr in ('add', 'sum'):
        return adj_t, weight  # The merged loop gives the same sum.
    index, values = to_edge_index(adj_t)
    if not (index[0] == index[1]).any():
        return adj_t, weight
    if _BOTH_COUNT.is_unreported(mode):
        _BOTH_COUNT.report()
    return index.flip(0), values
