r"""Shows on the CPU what an accelerator would refuse or leave unordered."""
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_geometric._torch.watch import (
    DispatchMode,
    Overload,
    leaves,
    run_inside,
)

# Their CUDA or MPS kernels add, or pick a winner, with atomics.
_ATOMIC = frozenset({
    '_embedding_bag_backward',
    '_embedding_bag_dense_backward',
    'index_add',
    'index_reduce',
    'scatter_add',
    'scatter_max',
    'scatter_min',
    'scatter_mul',
    'scatter_reduce',
})
_INDEX_PUT = frozenset({'index_put', '_index_put_impl', '_unsafe_index_put'})


class Operation(NamedTuple):
    r"""One call of a PyTorch kernel, in forward or in backward."""
    name: str
    inputs: list[tuple[torch.dtype, torch.Size]]
    outputs: list[tuple[torch.dtype, torch.Size]]
    is_atomic: bool

    @property
    def is_unordered(self) -> bool:
        r"""Whether it is atomic, other than as a one-dimensional sum.

        With deterministic algorithms on, that one case is deterministic on
        CUDA in all PyTorch releases.
        """
        is_flat_sum = self.name == 'scatter_add' and all(
            len(shape) == 1 for _, shape in self.inputs)
        return self.is_atomic and not is_flat_sum

    @property
    def makes_float64(self) -> bool:
        return any(dtype == torch.float64 for dtype, _ in self.outputs)


class OperationRecorder(DispatchMode):
    r"""Records each operation in :attr:`operations` while it is active. One
    that PyG has registered comes after those that its kernel calls.

    Args:
        refuse (callable, optional): Raises a :class:`RuntimeError` at the
            first :class:`Operation` for which this returns :obj:`True`.
            (default: :obj:`None`)

    Example:
        >>> with OperationRecorder(refuse=lambda op: op.is_unordered):
        ...     conv(x, edge_index).sum().backward()
    """
    def __init__(self, refuse: Callable[[Operation], bool] | None = None):
        super().__init__()
        self.refuse = refuse
        self.operations: list[Operation] = []

    def named(self, *names: str) -> list[Operation]:
        return [op for op in self.operations if op.name in names]

    def __torch_dispatch__(self, func: Overload, types: Any, args: Any = (),
                           kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        out = run_inside(self, func, args, kwargs)

        name = func.overloadpacket.__name__.rstrip('_')
        accumulates = name in _ATOMIC
        if name in _INDEX_PUT:
            accumulates = args[3] if len(args) > 3 else False
        # Integers add up to the same value in any order.
        is_atomic = accumulates and args[0].is_floating_point()

        operation = Operation(name, list(_describe([*args, *kwargs.values()])),
                              list(_describe(out)), is_atomic)
        self.operations.append(operation)
        if self.refuse is not None and self.refuse(operation):
            raise RuntimeError(f"Refused '{name}' on {operation.inputs}")
        return out


def _describe(values: Any) -> Iterator[tuple[torch.dtype, torch.Size]]:
    for value in leaves(values):
        if isinstance(value, Tensor):
            yield value.dtype, value.shape
