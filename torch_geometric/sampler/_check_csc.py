r"""Checks the edges from which a sampler builds its row pointer."""
from typing import Any

from torch import Tensor

from torch_geometric._ops import IndexOutOfRange


def check_adjacency(data: Any) -> None:
    for name in ('adj', 'adj_t'):
        if isinstance(getattr(data, name, None), Tensor):
            raise TypeError(
                f"A sampler cannot read the matrix in '{name}'. Give the "
                f"edges as 'edge_index' and delete '{name}', or apply "
                f"'ToSparseTensor' as the loader's 'transform'")
        if hasattr(data, name):
            return


def check_targets(col: Tensor, size: int | None, is_sorted: bool) -> None:
    r"""PyTorch's conversion to a pointer writes wherever an index points."""
    if col.numel() == 0:
        return
    for end in map(int, col.aminmax()):
        if end < 0 or (size is not None and end >= size):
            raise IndexOutOfRange(
                f"Found node {end} in 'edge_index', but there are {size} "
                f"nodes. Each index must lie in [0, {size}): correct it, or "
                f"set 'num_nodes'")
    if is_sorted and bool((col[1:] < col[:-1]).any()):
        raise ValueError("'is_sorted=True' says that 'edge_index' is sorted "
                         "by the node that samples, but it is not. Omit it, "
                         "or call 'data.sort(sort_by_row=False)'")
