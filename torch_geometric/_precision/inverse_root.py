import torch
from torch import Tensor

from torch_geometric._torch import is_eager
from torch_geometric._validation import caution


def inverse_root(deg: Tensor) -> Tensor:
    r"""Returns :obj:`deg**-0.5`, with zero, and a gradient of zero, where the
    degree is not positive.
    """
    if deg.is_complex():  # Each but zero has a root.
        is_zero = deg == 0
        return deg.masked_fill(is_zero,
                               1.0).pow(-0.5).masked_fill(is_zero, 0.0)
    if not torch.jit.is_scripting():
        # Elsewhere, looking would wait for the device.
        if is_eager(deg) and deg.is_cpu and deg.numel() > 0:
            if _is_positive(deg):
                return deg.pow(-0.5)
    return torch.where(deg <= 0, float('inf'), deg).rsqrt()


def _is_positive(deg: Tensor) -> bool:
    lowest = deg.min().item()
    if lowest < 0:
        caution(
            "The edge weights of some nodes have a negative sum, which has no "
            "square root, so these nodes send and receive nothing. Make "
            "'edge_weight' positive, or turn normalization off", stacklevel=5)
    return lowest > 0
