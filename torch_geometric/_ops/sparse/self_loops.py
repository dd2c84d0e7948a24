r"""Self-loops that an operation adds without a new list of edges.

With :obj:`adds_loops`, it leaves out the edges' own loops, and gives a loop to
each node that is at both ends. Its tensors with a row for each edge then have
more rows, called slots: those of the edges, and then one for each new loop. So
no shape depends on the values of an index.
"""
import torch
from torch import Tensor

from torch_geometric._ops.sparse.csr import check_range
from torch_geometric._ops.sparse.index import ScatterIndex
from torch_geometric._torch import is_eager


def count_loops(source: ScatterIndex, target: ScatterIndex,
                adds_loops: bool) -> int:
    if not adds_loops:
        return 0
    sizes = (source.size, target.size)
    if isinstance(sizes[0], int) and isinstance(sizes[1], int):
        return min(*sizes)  # PyTorch 2.5 cannot compile `sym_min`.
    return torch.sym_min(*sizes)


def count_slots(source: ScatterIndex, target: ScatterIndex,
                adds_loops: bool) -> int:
    return source.index.size(0) + count_loops(source, target, adds_loops)


def list_slots(source: ScatterIndex, target: ScatterIndex,
               adds_loops: bool) -> tuple[ScatterIndex, ScatterIndex]:
    r"""Returns both ends of each slot. There is one target more, at which the
    loops that are left out end.
    """
    sources, targets = source.index, target.index
    if is_eager(targets):  # The spare target would hide a bad index.
        check_range(targets, target.size)
    if adds_loops:
        loops = torch.arange(count_loops(source, target, True),
                             device=sources.device)
        targets = targets.masked_fill(sources == targets, target.size)
        sources, targets = [torch.cat([x, loops]) for x in (sources, targets)]
    options = (source.sort_from, source.is_compiled)
    return (ScatterIndex(sources, source.size, *options),
            ScatterIndex(targets, target.size + 1, *options))


def with_spare_row(x: Tensor) -> Tensor:
    return torch.cat([x, x.new_zeros(1, *x.shape[1:])])
