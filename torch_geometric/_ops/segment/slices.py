r"""Joins the slices that some graphs have of stored tensors, on the CPU."""
import math
from array import array
from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_geometric._ops.dispatch.backends import known_kernel
from torch_geometric._torch import in_memory


class Column(NamedTuple):
    r"""A stored tensor, which is cut along one dimension."""
    value: Tensor
    slices: Tensor
    dim: int
    rows: Tensor  # A view with one dimension before that, and one after it.
    before: tuple[int, ...]
    after: tuple[int, ...]


def as_column(value: Tensor, slices: Tensor, dim: int) -> Column | None:
    r"""Returns :obj:`None` if its strides allow no view as rows."""
    # An alias stays on this memory, also if `value.data` is assigned.
    value, slices = in_memory(value.detach()), in_memory(slices.detach())
    before, after = tuple(value.shape[:dim]), tuple(value.shape[dim + 1:])
    try:
        rows = value.view(math.prod(before), value.shape[dim],
                          math.prod(after))
    except RuntimeError:
        return None
    if slices.dtype != torch.long or not slices.is_contiguous():
        return None
    return Column(value, slices, dim, rows, before, after)


class Join(NamedTuple):
    r"""What a batch needs of one column."""
    number: int
    # For an index, the `ptr` of its nodes: one, or one for each of two rows.
    nodes: tuple[array, ...] = ()
    is_checked: bool = False  # Whether it must point into its own graph.


class Joined(NamedTuple):
    # For each `Join`: the value, where each graph starts, and its increment.
    columns: list[tuple[Tensor, Tensor, Tensor]]
    # For each grouping: the graph of each element, and the `ptr`.
    groupings: list[tuple[Tensor, Tensor]]


class Columns:
    r"""They serve for as long as no tensor gets other memory."""
    def __init__(self, columns: list[Column]) -> None:
        self.columns = columns
        self.described: dict[str, Any] = {}  # By a backend, under its name.

    def __getstate__(self) -> dict[str, Any]:
        return {'columns': self.columns, 'described': {}}

    def locate(self, graphs: list[int]) -> tuple[array, array] | None:
        r"""Returns both ends of each slice, as :obj:`[graphs, columns, 2]`,
        and their running sizes, as :obj:`[columns, graphs + 1]`. For a graph
        or a slice out of range it returns :obj:`None`.
        """
        kernel = known_kernel('locate_slices', self.columns[0].value)
        return kernel(stored=self, graphs=graphs)

    def join(self, ends: array, ptr: array, joins: list[Join],
             groupings: list[array]) -> Joined | None:
        r"""Returns :obj:`None` if a checked index leaves its graph. Each
        result has memory of its own.
        """
        kernel = known_kernel('join_slices', self.columns[0].value)
        return kernel(stored=self, ends=ends, ptr=ptr, joins=joins,
                      groupings=groupings)
