r"""Gathers and reduces groups of rows. Each backward is made of these.

Rows are a matrix in float32 or wider, unless an operation says otherwise.
"""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.operation import (
    Arguments,
    IndexedOperation,
    Needs,
    Tensors,
)
from torch_geometric._ops.segment.rows import to_rows
from torch_geometric._ops.sparse.index import ScatterIndex
from torch_geometric._precision import narrow


def _spread(groups: ScatterIndex, rows: Tensor) -> Tensor:
    return groups.index.long().view(-1, 1).expand(-1, rows.size(1))


def sum_by_group(index: Tensor, size: int, rows: Tensor) -> Tensor:
    r"""In PyTorch's own operations, which any transform can follow."""
    return sum_rows.plain(ScatterIndex(index, size), rows)


class GatherRows(IndexedOperation):
    r"""Gives each element its group's row, of any dtype and shape."""
    schema = ('gather_rows(Tensor index, SymInt size, Tensor rows, '
              'SymInt sort_from) -> Tensor')
    indices = ('groups', )

    def shape(self, groups: ScatterIndex, rows: Tensor) -> Tensor:
        return rows.new_empty(groups.index.size(0), *rows.shape[1:])

    def plain(self, groups: ScatterIndex, rows: Tensor) -> Tensor:
        return rows.index_select(0, groups.index)

    def backward(self, grad: Tensor, needs: Needs, groups: ScatterIndex,
                 rows: None) -> Tensors:
        sums = narrow(sum_rows(groups, to_rows(grad, 0)), grad)
        return {'rows': sums.view(groups.size, *grad.shape[1:])}


class SumRows(IndexedOperation):
    r"""Adds up the rows of each group, in their order."""
    schema = ('sum_rows(Tensor index, SymInt size, Tensor rows, '
              'SymInt sort_from) -> Tensor')
    indices = ('groups', )

    def shape(self, groups: ScatterIndex, rows: Tensor) -> Tensor:
        return rows.new_empty(groups.size, rows.size(1))

    def plain(self, groups: ScatterIndex, rows: Tensor) -> Tensor:
        out = rows.new_zeros(groups.size, rows.size(1))
        return out.scatter_add(0, _spread(groups, rows), rows)

    def backward(self, grad: Tensor, needs: Needs, groups: ScatterIndex,
                 rows: None) -> Tensors:
        return {'rows': gather_rows(groups, grad)}


class CountRows(IndexedOperation):
    r"""The size of each group, as int64."""
    schema = ('count_rows(Tensor index, SymInt size, SymInt sort_from) '
              '-> Tensor')
    indices = ('groups', )

    def shape(self, groups: ScatterIndex) -> Tensor:
        return groups.index.new_empty(groups.size, dtype=torch.int64)

    def plain(self, groups: ScatterIndex) -> Tensor:
        index = groups.index.long()
        return index.new_zeros(groups.size).scatter_add_(
            0, index, torch.ones_like(index))


class ExtremeRows(IndexedOperation):
    r"""The :obj:`"amax"` or :obj:`"amin"` of each group, and zero for an empty
    one. Ties share the gradient.
    """
    schema = ('extreme_rows(Tensor index, SymInt size, Tensor rows, '
              'str reduce, SymInt sort_from) -> Tensor')
    indices = ('groups', )

    def shape(self, groups: ScatterIndex, rows: Tensor, reduce: str) -> Tensor:
        return rows.new_empty(groups.size, rows.size(1))

    def plain(self, groups: ScatterIndex, rows: Tensor, reduce: str) -> Tensor:
        out = rows.new_zeros(groups.size, rows.size(1))
        return out.scatter_reduce(0, _spread(groups, rows), rows, reduce,
                                  include_self=False)

    def save(self, out: Tensor, needs: Needs, args: Arguments) -> Tensors:
        # Neither tensor is kept: both may be edited.
        extremes = gather_rows(args['groups'], out.detach())
        return {'wins': extremes.eq_(args['rows'].detach())}

    def backward(self, grad: Tensor, needs: Needs, groups: ScatterIndex,
                 wins: Tensor, **_: Any) -> Tensors:
        ties = sum_rows(groups, wins).clamp_(min=1)
        return {'rows': gather_rows(groups, grad / ties).mul_(wins)}


gather_rows = GatherRows()
sum_rows = SumRows()
count_rows = CountRows()
extreme_rows = ExtremeRows()
