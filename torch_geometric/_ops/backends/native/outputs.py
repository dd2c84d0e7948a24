r"""Room for the gradients that a kernel writes."""
from collections.abc import Iterable

from torch import Tensor

from torch_geometric._ops.backends.native.ffi import new_output
from torch_geometric._ops.operation import Tensors


def new_grads(like: Tensor, wanted: Tensors) -> Tensors:
    return {
        name: None if x is None else new_output(like, *x.shape)
        for name, x in wanted.items()
    }


def as_results(like: Tensor,
               grads: Iterable[Tensor | None]) -> tuple[Tensor, ...]:
    return tuple(like.new_empty(0) if x is None else x for x in grads)
