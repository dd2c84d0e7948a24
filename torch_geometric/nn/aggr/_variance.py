from typing import Optional

from torch import Tensor

from torch_geometric._ordered import gather
from torch_geometric.index import ptr2index


def squared_deviations(x: Tensor, mean: Tensor, index: Optional[Tensor],
                       ptr: Optional[Tensor], dim: int) -> Tensor:
    if index is None:
        assert ptr is not None
        index = ptr2index(ptr.view(-1), output_size=x.size(dim))
    # Deviations sum to zero, so no gradient would pass through the mean. Its
    # second derivative does, which is why it is not detached.
    return (x - gather(mean, dim, index)).square()


def with_semi_grad(var: Tensor, mean: Tensor) -> Tensor:
    r"""Returns :obj:`var` with the gradient of :obj:`-mean**2` alone."""
    square = mean * mean
    return var.detach() - (square - square.detach())
