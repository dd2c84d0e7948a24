r"""Makes and describes the matrices that `csrc/table.h` reads."""
import math
from collections.abc import Sequence

import torch
from torch import Tensor

from torch_geometric._ops.native.library import Words, call

_SLOW_TO_FILL, _LARGE = 2**17, 2**22  # In bytes.


def new_output(like: Tensor, *shape: int) -> Tensor:
    size = math.prod(shape) * like.itemsize
    if size >= _SLOW_TO_FILL and torch.are_deterministic_algorithms_enabled():
        # The flag makes `new_empty` write NaN everywhere.
        memory = torch.UntypedStorage(size, device='cpu')
        out = like.new_empty(0).set_(memory).resize_(shape)
    else:
        out = like.new_empty(shape)
    if size >= _LARGE:
        call('pyg_use_large_pages', [out.data_ptr(), size])
    return out


def new_grads(like: Tensor, inputs: Sequence[Tensor | None]) -> list:
    return [None if x is None else new_output(like, *x.shape) for x in inputs]


def as_results(like: Tensor,
               grads: Sequence[Tensor | None]) -> tuple[Tensor, ...]:
    return tuple(like.new_empty(0) if x is None else x for x in grads)


class Tables:
    r"""Describes tensors as a `Table` each, with a row for each entry of their
    first axis. It holds the copies of those that were not contiguous.
    """
    def __init__(self) -> None:
        self._held: list[Tensor] = []

    def __call__(self, *tensors: Tensor | None) -> Words:
        words: Words = []
        for tensor in tensors:
            if tensor is None:
                words += (0, 0, 0, 0)
                continue
            if not tensor.is_cpu or tensor.dtype not in (torch.float32,
                                                         torch.float64):
                raise TypeError('The native core needs float32 or float64 on '
                                'the CPU')
            if not tensor.is_contiguous() or tensor.is_neg():
                tensor = new_output(tensor, *tensor.shape).copy_(tensor)
            self._held.append(tensor)
            rows, *rest = tensor.shape
            words += (tensor.data_ptr(), rows, math.prod(rest),
                      tensor.itemsize)
        return words
