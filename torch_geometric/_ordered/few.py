r"""Reduces a few rows into a large output at the cost of those rows.

Plans, wider types and masks would each take a pass over the whole output.
"""
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ordered.plan import check_range
from torch_geometric._ordered.rows import filled
from torch_geometric._ordered.views import as_array

# Finding the groups in use costs as much as a pass over this many elements:
_ELEMENTS_PER_ROW, _ELEMENTS_PER_CALL = 2**7, 2**18


def has_few_rows(src: Tensor, index: Tensor, size: int,
                 sorts_anyway: bool = False) -> bool:
    r"""Whether most of a large output on the CPU stays empty."""
    rows = index.numel()
    if sorts_anyway:
        return 0 < 4 * rows < size and src.is_cpu
    return (0 < 4 * rows < size and src.is_cpu and src.numel() // rows * size
            >= _ELEMENTS_PER_ROW * rows + _ELEMENTS_PER_CALL)


def is_plain_sum(src: Tensor, dim: int) -> bool:
    r"""Whether rows can be added straight into the output."""
    return dim % src.dim() == 0 and src.element_size() >= 4


def on_used_groups(reduce: Callable[[Tensor, int], Tensor], index: Tensor,
                   dim: int, size: int, empty: float = 0.0) -> Tensor:
    r"""Calls :obj:`reduce` with an index and a size that leave out the empty
    groups, and spreads its result over all groups.
    """
    check_range(index, size)
    groups, members = np.unique(as_array(index), return_inverse=True)
    rows = reduce(torch.from_numpy(members), groups.size)

    shape = list(rows.shape)
    shape[dim] = size
    out = filled(rows, shape, empty)
    return out.index_copy_(dim, torch.from_numpy(groups).long(), rows)
