r"""The sum over neighbors with a matrix for each type of edge."""
from collections.abc import Sequence

import torch
from torch import Tensor

from torch_geometric._ops.derivatives import derivatives, empty_grads, needed
from torch_geometric._ops.edges import edge_schema
from torch_geometric._ops.normalized import normalized_sum
from torch_geometric._ops.operation import Grads, Groups, Operation, Saved
from torch_geometric._ops.plan import check_range
from torch_geometric._runtime import is_eager

_TYPES = 'Tensor edge_type, SymInt num_types'
_INPUTS = 'Tensor x, Tensor weight, str norm'


class TypedSum(Operation):
    r"""Sums :obj:`x[source] @ weight[edge_type]` by target, block by block:
    :obj:`x` is :obj:`[N, B, I]` and :obj:`weight` is :obj:`[types, B, I, O]`.
    A :obj:`norm` of :obj:`"mean"` averages within each type, and
    :obj:`"none"` does not.
    """
    name = 'typed_sum'
    schema = edge_schema(f'{_TYPES}, {_INPUTS}')
    num_groups = 3

    def shape(self, source: Groups, target: Groups, types: Groups, x: Tensor,
              weight: Tensor, norm: str) -> Tensor:
        return x.new_empty(target.size, weight.size(1), weight.size(3))

    def plain(self, source: Groups, target: Groups, types: Groups, x: Tensor,
              weight: Tensor, norm: str) -> Tensor:
        if is_eager(types.index):  # One could pass for another pair.
            check_range(target.index, target.size)
            check_range(types.index, types.size)
        pairs = Groups(types.index.long() * target.size + target.index,
                       types.size * target.size, target.sort_from)
        sums = normalized_sum(source, pairs, x, None, norm, False, False)
        sums = sums.view(types.size, target.size, *x.shape[1:])
        return torch.einsum('tnbi,tbio->nbo', sums, weight).contiguous()

    def save(self, out: Tensor, needs: Sequence[bool], source: Groups,
             target: Groups, types: Groups, x: Tensor, weight: Tensor,
             norm: str) -> Saved:
        return [x, weight]

    def backward(self, grad: Tensor, saved: Saved, needs: Sequence[bool],
                 source: Groups, target: Groups, types: Groups, x: None,
                 weight: None, norm: str) -> Grads:
        grads = typed_sum_grads.in_backward(source, target, types, grad,
                                            *saved, norm, needs[0])
        return needed(grads, needs)


class TypedSumGrads(Operation):
    r"""The gradients of the two tensors of :class:`TypedSum`."""
    name = 'typed_sum_grads'
    schema = edge_schema(f'{_TYPES}, Tensor grad, {_INPUTS}, bool for_x',
                         '(Tensor, Tensor)')
    num_groups = 3
    is_differentiable = False

    def shape(self, source: Groups, target: Groups, types: Groups,
              grad: Tensor, x: Tensor, weight: Tensor, norm: str,
              for_x: bool) -> tuple[Tensor, ...]:
        return empty_grads(grad, [x if for_x else None, weight])

    def plain(self, source: Groups, target: Groups, types: Groups,
              grad: Tensor, x: Tensor, weight: Tensor, norm: str,
              for_x: bool) -> tuple[Tensor, ...]:
        def again(x: Tensor, weight: Tensor) -> list[Tensor]:
            return [typed_sum.plain(source, target, types, x, weight, norm)]

        return derivatives(again, [x, weight], [x if for_x else None, weight],
                           [grad])


typed_sum = TypedSum()
typed_sum_grads = TypedSumGrads()
