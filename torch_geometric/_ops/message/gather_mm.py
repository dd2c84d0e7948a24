r"""Gather-MM: the sum over neighbors with a matrix for each type of edge."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.derivatives import derivatives, empty_grads
from torch_geometric._ops.message.spmm import normalized_sum
from torch_geometric._ops.operation import (
    Arguments,
    IndexedOperation,
    Needs,
    Tensors,
    tensors_in,
)
from torch_geometric._ops.sparse.csr import check_range
from torch_geometric._ops.sparse.index import ScatterIndex
from torch_geometric._torch import is_eager


class TypedSum(IndexedOperation):
    r"""Sums :obj:`x[source] @ weight[edge_type]` by target, block by block:
    :obj:`x` is :obj:`[N, B, I]` and :obj:`weight` is :obj:`[types, B, I, O]`.
    A :obj:`norm` of :obj:`"mean"` averages within each type, and
    :obj:`"none"` does not.
    """
    schema = ('typed_sum(Tensor source, SymInt num_sources, Tensor target, '
              'SymInt num_targets, Tensor edge_type, SymInt num_types, '
              'Tensor x, Tensor weight, str norm, SymInt sort_from) '
              '-> Tensor')
    indices = ('source', 'target', 'types')

    def shape(self, target: ScatterIndex, x: Tensor, weight: Tensor,
              **_: Any) -> Tensor:
        return x.new_empty(target.size, weight.size(1), weight.size(3))

    def plain(self, source: ScatterIndex, target: ScatterIndex,
              types: ScatterIndex, x: Tensor, weight: Tensor,
              norm: str) -> Tensor:
        if is_eager(types.index):  # One could pass for another pair.
            check_range(target.index, target.size)
            check_range(types.index, types.size)
        pairs = ScatterIndex(types.index.long() * target.size + target.index,
                             types.size * target.size, target.sort_from)
        sums = normalized_sum(source, pairs, x, None, norm, False, False)
        sums = sums.view(types.size, target.size, *x.shape[1:])
        return torch.einsum('tnbi,tbio->nbo', sums, weight).contiguous()

    def save(self, out: Tensor, needs: Needs, args: Arguments) -> Tensors:
        return tensors_in(args)

    def backward(self, grad: Tensor, needs: Needs, **args: Any) -> Tensors:
        x, weight = typed_sum_grads.in_backward(grad=grad, for_x='x' in needs,
                                                **args)
        return {'x': x, 'weight': weight}


class TypedSumGrads(IndexedOperation):
    r"""The gradients of the two tensors of :class:`TypedSum`."""
    schema = ('typed_sum_grads(Tensor source, SymInt num_sources, '
              'Tensor target, SymInt num_targets, Tensor edge_type, '
              'SymInt num_types, Tensor grad, Tensor x, Tensor weight, '
              'str norm, bool for_x, SymInt sort_from) -> (Tensor, Tensor)')
    indices = TypedSum.indices

    def shape(self, grad: Tensor, for_x: bool,
              **args: Any) -> tuple[Tensor, ...]:
        return empty_grads(grad, _wanted(for_x, args))

    def plain(self, grad: Tensor, for_x: bool,
              **args: Any) -> tuple[Tensor, ...]:
        return derivatives(typed_sum, _wanted(for_x, args), [grad], **args)


def _wanted(for_x: bool, args: Arguments) -> Tensors:
    return {'x': args['x'] if for_x else None, 'weight': args['weight']}


typed_sum = TypedSum()
typed_sum_grads = TypedSumGrads()
