import torch
from torch import Tensor

from torch_geometric._half import narrow, widen


def normalize(x: Tensor, p: float = 2.0, dim: int = -1) -> Tensor:
    r"""As :func:`torch.nn.functional.normalize`, but a zero row stays zero in
    half precision, and passes on a gradient of zero, not of 1e12.
    """
    wide = widen(x)
    norm = wide.norm(p, dim, keepdim=True)
    norm = torch.where(norm == 0, float('inf'), norm.clamp_min(1e-12))
    return narrow(wide / norm, x)
