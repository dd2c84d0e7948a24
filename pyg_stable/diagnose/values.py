"""Looks at the numbers in a tensor of any kind."""
import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from pyg_stable.diagnose.runtime import runtime


class Range(NamedTuple):
    tensor: Tensor
    low: float  # Both are NaN if it holds one.
    high: float

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.low) and math.isfinite(self.high)

    def __str__(self) -> str:
        values = ('with NaN' if math.isnan(self.low) else
                  f'from {self.low:.4g} to {self.high:.4g}')
        return (f'{short(self.tensor.dtype)} {list(self.tensor.shape)} '
                f'{values}')


def values_of(value: Any) -> Tensor | None:
    """The plain tensor of the numbers in `value`, if it has any."""
    if not isinstance(value, Tensor) or value.is_meta or value.is_nested:
        return None
    if type(value) not in (Tensor, torch.nn.Parameter):
        value = getattr(value, '_data', None)  # `Index` and `EdgeIndex`.
        return values_of(value)
    if value.layout == torch.sparse_coo:
        return runtime.stored_values(value)
    if value.layout in (torch.sparse_csr, torch.sparse_csc):
        return value.values()
    return value if value.layout == torch.strided else None


def tensors_in(value: Any, depth: int = 4) -> Iterator[Tensor]:
    """The tensors that a module returned, also in a container or a graph."""
    if values_of(value) is not None:
        yield value
    elif depth > 0:
        if isinstance(value, Mapping):
            value = list(value.values())
        elif hasattr(type(value), 'stores'):
            value = value.stores
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            value = [getattr(value, f.name, None)
                     for f in dataclasses.fields(value)]  # yapf: disable
        for item in value if isinstance(value, tuple | list) else ():
            yield from tensors_in(item, depth - 1)


def floats_of(value: Any) -> Tensor | None:
    values = values_of(value)
    if (values is None or not values.is_floating_point()
            or values.element_size() < 2 or values.numel() == 0):
        return None
    return values


def range_of(value: Any) -> Range | None:
    if (values := floats_of(value)) is None:
        return None
    low, high = values.aminmax()
    return Range(value, low.item(), high.item())


def is_finite(values: Tensor) -> bool:
    # The sum is the cheapest look, and may overflow by itself.
    return math.isfinite(values.sum().item()) or bool(values.isfinite().all())


def is_whole(value: Tensor) -> bool:
    values = values_of(value)
    return values is not None and values.nbytes >= storage_of(values).nbytes()


def storage_of(value: Tensor) -> Any:
    values = values_of(value)
    assert values is not None
    return values.untyped_storage()


def short(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix('torch.')
