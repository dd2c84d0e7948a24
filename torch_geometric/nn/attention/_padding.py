from typing import Optional

from torch import Tensor


def clear_padding(x: Tensor, mask: Optional[Tensor]) -> Tensor:
    r"""Zeroes the padded rows: a weight of zero would let a NaN through."""
    if mask is None:
        return x
    return x.masked_fill(~mask.unsqueeze(-1), 0.0)
