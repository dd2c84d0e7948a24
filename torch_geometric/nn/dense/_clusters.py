r"""Terms of dense pooling that stay finite for empty graphs and clusters."""
import torch
from torch import Tensor


def divide(numerator: Tensor, denominator: Tensor) -> Tensor:
    r"""For a numerator that vanishes with its denominator: zero there."""
    return numerator / (denominator + (denominator == 0))


def normalize_adjacency(adj: Tensor, degree: Tensor) -> Tensor:
    # Below this a cluster is unused, and the gradient would overflow.
    scale = torch.where(degree > 1e-20, degree, float('inf')).rsqrt()
    return adj * scale.unsqueeze(1) * scale.unsqueeze(2)
