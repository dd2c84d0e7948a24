"""Helpers that scripts import."""
from typing import Any

from torch import Tensor


def index_sort(inputs: Tensor,
               max_value: int | None = None) -> tuple[Tensor, Tensor]:
    values, order = inputs.sort(stable=True)
    return values, order


def is_scalar(other: Any) -> bool:
    return isinstance(other, int | float)
