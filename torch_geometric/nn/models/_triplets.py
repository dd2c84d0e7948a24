r"""Lists the paths of two edges in a graph."""
import torch
from torch import Tensor


def edge_pairs(row: Tensor, col: Tensor) -> tuple[Tensor, Tensor]:
    r"""Returns the edges k->j and j->i of each path with k != i. They are
    sorted by the second edge, and then by k.
    """
    into = row.argsort(stable=True)
    targets, order = col[into].sort(stable=True)
    into = into[order]
    row = row.contiguous()
    begin = torch.searchsorted(targets, row)
    count = torch.searchsorted(targets, row, right=True) - begin

    second = torch.repeat_interleave(count)
    shift = begin - (count.cumsum(dim=0) - count)
    first = into[torch.arange(second.size(0), device=row.device) +
                 shift[second]]
    is_path = row[first] != col[second]
    return first[is_path], second[is_path]
