r"""Lets a layer say what its message is, so that it need not be built."""

from .messages.spmm import as_spmm, weighted_copy

__all__ = ['as_spmm', 'weighted_copy']
