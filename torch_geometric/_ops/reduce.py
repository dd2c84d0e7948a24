r"""The operations over groups of rows. Each one's backward is made of them.

Rows are a matrix in float32 or wider, unless an operation says otherwise.
"""
import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._numerics import divide, narrow
from torch_geometric._ops.operation import Grads, Groups, Operation, Saved
from torch_geometric._ops.rows import leaky_backward, to_rows


def _schema(arguments: str) -> str:
    return (f'(Tensor index, SymInt size, {arguments}SymInt sort_from) -> '
            f'Tensor')


def _spread(groups: Groups, rows: Tensor) -> Tensor:
    return groups.index.long().view(-1, 1).expand(-1, rows.size(1))


class GatherRows(Operation):
    r"""Gives each element its group's row, of any type and shape."""
    name = 'gather_rows'
    schema = _schema('Tensor rows, ')

    def shape(self, groups: Groups, rows: Tensor) -> Tensor:
        return rows.new_empty(groups.index.size(0), *rows.shape[1:])

    def plain(self, groups: Groups, rows: Tensor) -> Tensor:
        return rows.index_select(0, groups.index)

    def backward(self, grad: Tensor, saved: Saved, needs: Sequence[bool],
                 groups: Groups, rows: None) -> Grads:
        sums = narrow(sum_rows(groups, to_rows(grad, 0)), grad)
        return [sums.view(groups.size, *grad.shape[1:])]


class SumRows(Operation):
    r"""Adds up the rows of each group, in their order."""
    name = 'sum_rows'
    schema = _schema('Tensor rows, ')

    def shape(self, groups: Groups, rows: Tensor) -> Tensor:
        return rows.new_empty(groups.size, rows.size(1))

    def plain(self, groups: Groups, rows: Tensor) -> Tensor:
        out = rows.new_zeros(groups.size, rows.size(1))
        return out.scatter_add(0, _spread(groups, rows), rows)

    def backward(self, grad: Tensor, saved: Saved, needs: Sequence[bool],
                 groups: Groups, rows: None) -> Grads:
        return [gather_rows(groups, grad)]


class CountRows(Operation):
    r"""The size of each group, as int64."""
    name = 'count_rows'
    schema = _schema('')
    is_differentiable = False

    def shape(self, groups: Groups) -> Tensor:
        return groups.index.new_empty(groups.size, dtype=torch.int64)

    def plain(self, groups: Groups) -> Tensor:
        index = groups.index.long()
        return index.new_zeros(groups.size).scatter_add_(
            0, index, torch.ones_like(index))


class ExtremeRows(Operation):
    r"""The :obj:`"amax"` or :obj:`"amin"` of each group, and zero for an empty
    one. Ties share the gradient.
    """
    name = 'extreme_rows'
    schema = _schema('Tensor rows, str reduce, ')

    def shape(self, groups: Groups, rows: Tensor, reduce: str) -> Tensor:
        return rows.new_empty(groups.size, rows.size(1))

    def plain(self, groups: Groups, rows: Tensor, reduce: str) -> Tensor:
        out = rows.new_zeros(groups.size, rows.size(1))
        return out.scatter_reduce(0, _spread(groups, rows), rows, reduce,
                                  include_self=False)

    def save(self, out: Tensor, needs: Sequence[bool], groups: Groups,
             rows: Tensor, reduce: str) -> Saved:
        # Neither tensor is kept: both may be edited.
        return [gather_rows(groups, out.detach()).eq_(rows.detach())]

    def backward(self, grad: Tensor, saved: Saved, needs: Sequence[bool],
                 groups: Groups, rows: None, reduce: str) -> Grads:
        wins, = saved
        ties = sum_rows(groups, wins).clamp_(min=1)
        return [gather_rows(groups, grad / ties).mul_(wins), None]


class SoftmaxRows(Operation):
    r"""Normalizes :obj:`leaky_relu(rows, slope)` within each group. One that
    is all :obj:`-inf` gives zeros, as :func:`~torch_geometric.utils.softmax`.
    """
    name = 'softmax_rows'
    schema = _schema('Tensor rows, float slope, ')

    def shape(self, groups: Groups, rows: Tensor, slope: float) -> Tensor:
        return rows.new_empty(rows.shape)

    def plain(self, groups: Groups, rows: Tensor, slope: float) -> Tensor:
        rows = F.leaky_relu(rows.contiguous(), slope)
        peak = extreme_rows.plain(groups, rows.detach(), 'amax')
        peak = peak.masked_fill(peak == -math.inf, 0.0)
        out = (rows - gather_rows.plain(groups, peak)).exp()
        total = sum_rows.plain(groups, out)
        return divide(out, gather_rows.plain(groups, total))

    def save(self, out: Tensor, needs: Sequence[bool], groups: Groups,
             rows: Tensor, slope: float) -> Saved:
        return [out, None if slope == 1 else rows]

    def backward(self, grad: Tensor, saved: Saved, needs: Sequence[bool],
                 groups: Groups, rows: None, slope: float) -> Grads:
        return [softmax_grads.in_backward(groups, grad, *saved, slope), None]


class SoftmaxGrads(Operation):
    r"""The gradient of :class:`SoftmaxRows`. A slope of one needs no rows."""
    name = 'softmax_grads'
    schema = _schema(
        'Tensor grad, Tensor weights, Tensor? rows, float slope, ')
    is_differentiable = False

    def shape(self, groups: Groups, grad: Tensor, *rest: object) -> Tensor:
        return grad.new_empty(grad.shape)

    def plain(self, groups: Groups, grad: Tensor, weights: Tensor,
              rows: Tensor | None, slope: float) -> Tensor:
        product = grad * weights
        out = product - gather_rows(groups, sum_rows(groups,
                                                     product)) * weights
        if rows is not None:
            out = leaky_backward(out, rows.detach(), slope)
        return out.contiguous()


gather_rows = GatherRows()
sum_rows = SumRows()
count_rows = CountRows()
extreme_rows = ExtremeRows()
softmax_rows = SoftmaxRows()
softmax_grads = SoftmaxGrads()
