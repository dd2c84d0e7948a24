r"""Lets a layer say what its message is, so that it need not be built."""

from .copies import weighted_copy

__all__ = ['weighted_copy']
