from typing import Optional

import torch
from torch import Tensor

from torch_geometric._lookup import gather


def squared_deviations(x: Tensor, mean: Tensor, index: Optional[Tensor],
                       ptr: Optional[Tensor], dim: int) -> Tensor:
    if index is None:
        assert ptr is not None
        if ptr.numel() < 2:
            return x
        # Rows outside all segments take the nearest one's mean, in vain.
        rows = torch.arange(x.size(dim), dtype=ptr.dtype, device=ptr.device)
        index = torch.searchsorted(ptr.flatten()[1:-1].contiguous(), rows,
                                   right=True)
    # Deviations sum to zero, so no gradient would pass through the mean. Its
    # second derivative does, which is why it is not detached.
    return (x - gather(mean, dim, index)).square()


def with_semi_grad(var: Tensor, mean: Tensor) -> Tensor:
    r"""Returns :obj:`var` with the gradient of :obj:`-mean**2` alone."""
    square = mean * mean
    return var.detach() - (square - square.detach())
