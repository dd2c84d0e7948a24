import torch
from torch import Tensor


def append_features(old: Tensor, new: Tensor) -> Tensor:
    r"""The result has the old type, unless that would cut off fractions."""
    dtype = old.dtype if old.is_floating_point() else torch.promote_types(
        old.dtype, new.dtype)
    return torch.cat([old.to(dtype), new.to(old.device, dtype)], dim=-1)
