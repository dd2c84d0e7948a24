r"""The kernels in PyTorch and NumPy, for any known device.

They are the fallback for each call, and what other back ends are tested by.
"""
from torch import Tensor

from .additive import additive_grads, additive_scores
from .products import edge_dot, edge_sum, neighbor_sum
from .reduce import (
    count_rows,
    extreme_rows,
    gather_rows,
    softmax_grads,
    softmax_rows,
    sum_rows,
)


def why_refused(operation: str, tensors: list[Tensor]) -> str | None:
    r"""Says why this back end cannot take a call."""
    return None


__all__ = [
    'additive_grads',
    'additive_scores',
    'count_rows',
    'edge_dot',
    'edge_sum',
    'extreme_rows',
    'gather_rows',
    'neighbor_sum',
    'softmax_grads',
    'softmax_rows',
    'sum_rows',
    'why_refused',
]
