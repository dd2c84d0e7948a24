r"""The kernels in C++, for the CPU. Without a built library, importing this
raises an :class:`ImportError`.
"""
from torch import Tensor

from . import library  # noqa: F401


def why_refused(operation: str, tensors: list[Tensor]) -> str | None:
    r"""Says why this back end cannot take a call."""
    if all(tensor.is_cpu for tensor in tensors):
        return None
    return 'it runs on the CPU alone'
