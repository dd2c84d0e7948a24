r"""Gathers and reductions whose order of additions is fixed.

They take over while :func:`torch.use_deterministic_algorithms` is on.
"""

from .dispatch import use_ordered
from .ops import gather, ordered_scatter, scatter_few_rows, take

__all__ = [
    'gather', 'ordered_scatter', 'scatter_few_rows', 'take', 'use_ordered'
]
