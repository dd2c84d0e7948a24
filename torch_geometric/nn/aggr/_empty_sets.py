from torch import Tensor
from torch.nn import Module


def _zero_empty_sets(self: Module, x: Tensor, mask: Tensor) -> Tensor:
    r"""Zeroes :obj:`x[i]` for each row of :obj:`mask` without an element.

    Use it as a method: in a decorated :meth:`forward`, TorchScript finds no
    function.
    """
    return x.masked_fill(~mask.any(dim=1).view(-1, 1, 1), 0.0)
