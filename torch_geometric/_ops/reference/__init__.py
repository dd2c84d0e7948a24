r"""The kernels in PyTorch and NumPy, for any known device.

They are the fallback for each call, and what other back ends are tested by.
"""
from torch import Tensor

from .additive import additive_grads, additive_scores
from .composed import (
    attend,
    attend_grads,
    normalized_sum,
    reduce_messages,
    reduce_messages_grads,
    typed_sum,
    typed_sum_grads,
)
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
    'attend',
    'attend_grads',
    'count_rows',
    'edge_dot',
    'edge_sum',
    'extreme_rows',
    'gather_rows',
    'neighbor_sum',
    'normalized_sum',
    'reduce_messages',
    'reduce_messages_grads',
    'softmax_grads',
    'softmax_rows',
    'sum_rows',
    'typed_sum',
    'typed_sum_grads',
    'why_refused',
]
