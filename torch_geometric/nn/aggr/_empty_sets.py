from typing import Any

import torch
from torch import Tensor

from torch_geometric import corrections

_ZEROS = corrections._Change(
    "Attention over an empty set, such as the neighbors of an isolated node, "
    "gives zeros")


def _zero_empty_sets(self: Any, x: Tensor, mask: Tensor) -> Tensor:
    r"""Zeroes :obj:`x[i]` for each row of :obj:`mask` without an element.

    Use it as a method: in a decorated :meth:`forward`, TorchScript finds no
    function.
    """
    if self._result_mode == 'stock':
        return x
    is_empty = ~mask.any(dim=1).view(-1, 1, 1)
    if not torch.jit.is_scripting():
        if _ZEROS.is_unreported(self._result_mode, x) and bool(is_empty.any()):
            _ZEROS.report()
    return x.masked_fill(is_empty, 0.0)
