r"""The sum over neighbors, with self-loops and normalization by degree."""
from collections.abc import Sequence

import torch
from torch import Tensor

from torch_geometric._ops.edges import edge_dot, edge_schema, neighbor_sum
from torch_geometric._ops.loops import count_loops, list_slots, with_spare_row
from torch_geometric._ops.operation import Grads, Groups, Operation, Saved
from torch_geometric._ops.reduce import count_rows


class NormalizedSum(Operation):
    r"""As :class:`NeighborSum`, with a weight for each slot. Features of one
    head may also be :obj:`[N, C]`.

    A :obj:`norm` of :obj:`"mean"` divides each term by the degree of its
    target, :obj:`"symmetric"` by the roots of the degrees of both ends, and
    :obj:`"none"` by nothing. A degree counts the edges into a node. With
    :obj:`is_transposed`, the same terms go from the targets to the sources.
    """
    name = 'normalized_sum'
    schema = edge_schema('Tensor x, Tensor? weight, str norm, '
                         'bool adds_loops, bool is_transposed')
    num_groups = 2

    def shape(self, source: Groups, target: Groups, x: Tensor,
              weight: Tensor | None, norm: str, adds_loops: bool,
              is_transposed: bool) -> Tensor:
        end = source if is_transposed else target
        return x.new_empty(end.size, *x.shape[1:])

    def plain(self, source: Groups, target: Groups, x: Tensor,
              weight: Tensor | None, norm: str, adds_loops: bool,
              is_transposed: bool) -> Tensor:
        if x.dim() == 2:
            return self.plain(source, target, x.unsqueeze(1), weight, norm,
                              adds_loops, is_transposed).squeeze(1)
        at_source, at_target = _factors(source, target, x, norm, adds_loops)
        sources, targets = list_slots(source, target, adds_loops)
        if is_transposed:
            x = with_spare_row(x * at_target)
            return neighbor_sum(targets, sources, x, weight) * at_source
        out = neighbor_sum(sources, targets, x * at_source, weight)
        return out[:-1] * at_target

    def save(self, out: Tensor, needs: Sequence[bool], source: Groups,
             target: Groups, x: Tensor, weight: Tensor | None, *options:
             object) -> Saved:
        return [x if needs[1] else None, weight if needs[0] else None]

    def backward(self, grad: Tensor, saved: Saved, needs: Sequence[bool],
                 source: Groups, target: Groups, _x: None, _weight: None,
                 norm: str, adds_loops: bool, is_transposed: bool) -> Grads:
        x, weight = saved
        x_grad = weight_grad = None
        if needs[0]:
            x_grad = normalized_sum(source, target, grad, weight, norm,
                                    adds_loops, not is_transposed)
        if needs[1]:
            x_j, x_i = (grad, x) if is_transposed else (x, grad)
            weight_grad = _slot_dots(source, target, x_j, x_i, norm,
                                     adds_loops)
        return [x_grad, weight_grad, None, None, None]


def _factors(source: Groups, target: Groups, like: Tensor, norm: str,
             adds_loops: bool) -> tuple[Tensor | float, Tensor | float]:
    if norm == 'none':
        return 1.0, 1.0
    degree = count_rows(list_slots(source, target, adds_loops)[1])[:-1]
    inverse = ((degree > 0) / degree.clamp(min=1).to(like)).view(-1, 1, 1)
    return (1.0, inverse) if norm == 'mean' else (inverse.sqrt(), ) * 2


def _slot_dots(source: Groups, target: Groups, x_j: Tensor, x_i: Tensor,
               norm: str, adds_loops: bool) -> Tensor:
    if x_j.dim() == 2:
        x_j, x_i = x_j.unsqueeze(1), x_i.unsqueeze(1)
    if norm != 'none':
        at_source, at_target = _factors(source, target, x_j, norm, adds_loops)
        x_j, x_i = x_j * at_source, x_i * at_target
    dots = edge_dot(source, target, x_j, x_i)
    if not adds_loops:
        return dots
    is_loop = (source.index == target.index).view(-1, 1)
    count = count_loops(source, target, True)
    return torch.cat(
        [dots.masked_fill(is_loop, 0.0), (x_j[:count] * x_i[:count]).sum(-1)])


normalized_sum = NormalizedSum()
