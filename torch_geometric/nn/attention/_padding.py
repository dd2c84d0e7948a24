from typing import Optional

import torch
from torch import Tensor

from torch_geometric import corrections

NO_LEAK = corrections._Change(
    "Linear attention leaves out the padding of the smaller graphs in a batch")


def clear_padding(x: Tensor, mask: Optional[Tensor]) -> Tensor:
    r"""Zeroes the padded rows: a weight of zero would let a NaN through."""
    if mask is None:
        return x
    shape = list(mask.shape) + [1] * (x.dim() - mask.dim())
    return x.masked_fill(~mask.view(shape), 0.0)


def key_mask(mask: Optional[Tensor], result_mode: str) -> Optional[Tensor]:
    r"""Returns the mask of the keys in linear attention, which PyG 2.8.1 did
    not mask.
    """
    if mask is None or result_mode == 'stock':
        return None
    if not torch.jit.is_scripting():
        if NO_LEAK.is_unreported(result_mode, mask) and not bool(mask.all()):
            NO_LEAK.report()
    return mask
