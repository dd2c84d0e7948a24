r"""Looks at tensors, and hands them out, in ways that leave no trace."""
import numpy as np
import torch
from torch import Tensor


def as_array(tensor: Tensor) -> np.ndarray:
    r"""Returns an array to read, on the memory of a tensor on the CPU.

    After :meth:`torch.Tensor.numpy`, a tensor can never be resized.
    """
    return np.from_dlpack(tensor)


def standalone(out: Tensor) -> Tensor:
    r"""Returns a new result as a tensor that is no view.

    A view cannot be detached in place, nor edited in another grad mode than
    its own. Backward must not need the tensor that :obj:`out` views.
    """
    out = out.contiguous()
    if not out._is_view():
        return out
    return torch.ops.aten._unsafe_view.default(out, out.shape)
