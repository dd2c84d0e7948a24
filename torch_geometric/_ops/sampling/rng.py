r"""The key of a call's random choices."""
import torch
from torch import Tensor


def draw_key() -> Tensor:
    r"""Draws the one number from which all choices of a call follow. It comes
    from the CPU's generator on any device, so each device chooses alike.
    """
    return torch.randint(4611686018427387904, [1], device='cpu')  # 2**62
