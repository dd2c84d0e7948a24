r"""The softmax within each group of rows, also called edge softmax."""
import math
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ops.operation import (
    Arguments,
    IndexedOperation,
    Needs,
    Tensors,
)
from torch_geometric._ops.segment.reduce import (
    extreme_rows,
    gather_rows,
    sum_rows,
)
from torch_geometric._ops.segment.rows import leaky_backward
from torch_geometric._ops.sparse.index import ScatterIndex
from torch_geometric._precision import divide


class SoftmaxRows(IndexedOperation):
    r"""Normalizes :obj:`leaky_relu(rows, slope)` within each group. One that
    is all :obj:`-inf` gives zeros, as :func:`~torch_geometric.utils.softmax`.
    """
    schema = ('softmax_rows(Tensor index, SymInt size, Tensor rows, '
              'float slope, SymInt sort_from) -> Tensor')
    indices = ('groups', )

    def shape(self, rows: Tensor, **_: Any) -> Tensor:
        return rows.new_empty(rows.shape)

    def plain(self, groups: ScatterIndex, rows: Tensor,
              slope: float) -> Tensor:
        rows = F.leaky_relu(rows.contiguous(), slope)
        peak = extreme_rows.plain(groups, rows.detach(), 'amax')
        peak = peak.masked_fill(peak == -math.inf, 0.0)
        out = (rows - gather_rows.plain(groups, peak)).exp()
        total = sum_rows.plain(groups, out)
        return divide(out, gather_rows.plain(groups, total))

    def save(self, out: Tensor, needs: Needs, args: Arguments) -> Tensors:
        return {
            'weights': out,
            'rows': None if args['slope'] == 1 else args['rows']
        }

    def backward(self, grad: Tensor, needs: Needs, **args: Any) -> Tensors:
        return {'rows': softmax_grads.in_backward(grad=grad, **args)}


class SoftmaxGrads(IndexedOperation):
    r"""The gradient of :class:`SoftmaxRows`. A slope of one needs no rows."""
    schema = ('softmax_grads(Tensor index, SymInt size, Tensor grad, '
              'Tensor weights, Tensor? rows, float slope, SymInt sort_from) '
              '-> Tensor')
    indices = ('groups', )

    def shape(self, grad: Tensor, **_: Any) -> Tensor:
        return grad.new_empty(grad.shape)

    def plain(self, groups: ScatterIndex, grad: Tensor, weights: Tensor,
              rows: Tensor | None, slope: float) -> Tensor:
        product = grad * weights
        means = gather_rows(groups, sum_rows(groups, product))
        out = product - means * weights
        if rows is not None:
            out = leaky_backward(out, rows.detach(), slope)
        return out.contiguous()


softmax_rows = SoftmaxRows()
softmax_grads = SoftmaxGrads()
