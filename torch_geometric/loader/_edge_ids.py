r"""Turns the places of sampled edges into their places in the user's graph."""
import contextlib

from torch import Tensor


def original_ids(perm: Tensor, edge: Tensor) -> Tensor:
    r"""Returns :obj:`perm[edge]`, which can take as long as the sampling."""
    # It refuses what a user's sampler may give: negative ids, another device.
    if isinstance(perm, Tensor) and perm.is_cpu:
        with contextlib.suppress(IndexError, RuntimeError):
            return perm.index_select(0, edge)
    return perm[edge]
