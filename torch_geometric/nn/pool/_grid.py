r"""Numbers the voxel of each point, with the first axis running fastest."""
import torch
from torch import Tensor


def grid_cluster(pos: Tensor, size: Tensor, start: Tensor | None,
                 end: Tensor | None) -> Tensor:
    if pos.size(0) == 0:
        return pos.new_empty(0, dtype=torch.long)
    start = pos.amin(dim=0) if start is None else start
    end = pos.amax(dim=0) if end is None else end
    cell = ((pos - start) / size).detach().trunc()
    last = ((end - start) / size).detach().trunc()
    if not bool((size > 0).all()):
        raise ValueError("The 'size' of a voxel must be positive")
    if not bool(cell.isfinite().all() & last.isfinite().all()):
        raise ValueError("'pos', 'start' or 'end' holds NaN or infinity, so a "
                         "point has no voxel. Remove such points")

    # A point outside the grid would share its number with another voxel,
    # even one of another graph. So the grid grows to hold it.
    first = cell.amin(dim=0).clamp(max=0)
    last = last.maximum(cell.amax(dim=0))
    if float((last - first + 1).log2().sum()) > 62.9:
        raise ValueError("The grid has more voxels than int64 can number. "
                         "Choose a larger 'size', or remove far points")
    counts = last.long() - first.long() + 1
    strides = torch.cat([counts.new_ones(1), counts[:-1]]).cumprod(dim=0)
    return ((cell.long() - first.long()) * strides).sum(dim=1)
