r"""The operations over the edges of a graph. No kernel of theirs makes a
tensor of edges by channels.

Node features are :obj:`[N, H, C]` and values per edge :obj:`[E, H]`, in the
caller's order. All tensors of a call have one type, float32 or wider.
"""
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._numerics import narrow, widen
from torch_geometric._ops.operation import Grads, Groups, Operation, Saved
from torch_geometric._ops.reduce import gather_rows, sum_rows
from torch_geometric._ops.rows import leaky_backward

_TERMS = ('Tensor nodes, Tensor att, Tensor? edge_attr, Tensor? weight, '
          'float slope')


def edge_schema(arguments: str, result: str = 'Tensor') -> str:
    return (f'(Tensor source, SymInt num_sources, Tensor target, '
            f'SymInt num_targets, {arguments}, SymInt sort_from) -> {result}')


class NeighborSum(Operation):
    r"""Sums :obj:`x[source] * weight` by target."""
    name = 'neighbor_sum'
    schema = edge_schema('Tensor x, Tensor? weight')
    num_groups = 2

    def shape(self, source: Groups, target: Groups, x: Tensor,
              weight: Tensor | None) -> Tensor:
        return x.new_empty(target.size, *x.shape[1:])

    def plain(self, source: Groups, target: Groups, x: Tensor,
              weight: Tensor | None) -> Tensor:
        x_j = gather_rows.plain(source, x)
        x_j = x_j if weight is None else x_j * weight.unsqueeze(-1)
        rows = x_j.reshape(x_j.size(0), x.size(1) * x.size(2))
        return sum_rows.plain(target, rows).view(target.size, *x.shape[1:])

    def save(self, out: Tensor, needs: Sequence[bool], source: Groups,
             target: Groups, x: Tensor, weight: Tensor | None) -> Saved:
        return [x if needs[1] else None, weight if needs[0] else None]

    def backward(self, grad: Tensor, saved: Saved, needs: Sequence[bool],
                 source: Groups, target: Groups, *tensors: None) -> Grads:
        x, weight = saved
        return [
            neighbor_sum(target, source, grad, weight) if needs[0] else None,
            edge_dot(source, target, x, grad) if needs[1] else None,
        ]


class EdgeDot(Operation):
    r"""Returns :obj:`(x_j[source] * x_i[target]).sum(-1)`."""
    name = 'edge_dot'
    schema = edge_schema('Tensor x_j, Tensor x_i')
    num_groups = 2

    def shape(self, source: Groups, target: Groups, x_j: Tensor,
              x_i: Tensor) -> Tensor:
        return x_j.new_empty(source.index.size(0), x_j.size(1))

    def plain(self, source: Groups, target: Groups, x_j: Tensor,
              x_i: Tensor) -> Tensor:
        x_j = gather_rows.plain(source, x_j)
        return (x_j * gather_rows.plain(target, x_i)).sum(-1)

    def save(self, out: Tensor, needs: Sequence[bool], source: Groups,
             target: Groups, x_j: Tensor, x_i: Tensor) -> Saved:
        return [x_j if needs[1] else None, x_i if needs[0] else None]

    def backward(self, grad: Tensor, saved: Saved, needs: Sequence[bool],
                 source: Groups, target: Groups, *tensors: None) -> Grads:
        x_j, x_i = saved
        return [
            neighbor_sum(target, source, x_i, grad) if needs[0] else None,
            neighbor_sum(source, target, x_j, grad) if needs[1] else None,
        ]


class EdgeSum(Operation):
    r"""Returns :obj:`x_j[source] + x_i[target]`, from :obj:`[N, H]` in any one
    type.
    """
    name = 'edge_sum'
    schema = edge_schema('Tensor x_j, Tensor x_i')
    num_groups = 2

    def shape(self, source: Groups, target: Groups, x_j: Tensor,
              x_i: Tensor) -> Tensor:
        return x_j.new_empty(source.index.size(0), x_j.size(1))

    def plain(self, source: Groups, target: Groups, x_j: Tensor,
              x_i: Tensor) -> Tensor:
        return gather_rows.plain(source, x_j) + gather_rows.plain(target, x_i)

    def backward(self, grad: Tensor, saved: Saved, needs: Sequence[bool],
                 source: Groups, target: Groups, *tensors: None) -> Grads:
        wide = widen(grad)
        return [
            narrow(sum_rows(source, wide), grad) if needs[0] else None,
            narrow(sum_rows(target, wide), grad) if needs[1] else None,
        ]


def _sum_of_terms(source: Groups, target: Groups, nodes: Tensor,
                  edge_attr: Tensor | None, weight: Tensor | None) -> Tensor:
    z = gather_rows(source, nodes[:source.size])
    z = z + gather_rows(target, nodes[source.size:])
    if edge_attr is None or weight is None:
        return z
    return z + (edge_attr @ weight.t()).view(z.shape)


class AdditiveScores(Operation):
    r"""Returns :obj:`(att * leaky_relu(z, slope)).sum(-1)`, where
    :obj:`z = x_j[source] + x_i[target] + edge_attr @ weight.t()`.
    :obj:`nodes` holds the rows of :obj:`x_j`, and then those of :obj:`x_i`.
    """
    name = 'additive_scores'
    schema = edge_schema(_TERMS)
    num_groups = 2

    def shape(self, source: Groups, target: Groups, nodes: Tensor, *terms:
              object) -> Tensor:
        return nodes.new_empty(source.index.size(0), nodes.size(1))

    def plain(self, source: Groups, target: Groups, nodes: Tensor, att: Tensor,
              edge_attr: Tensor | None, weight: Tensor | None,
              slope: float) -> Tensor:
        z = _sum_of_terms(source, target, nodes, edge_attr, weight)
        return (F.leaky_relu(z, slope) * att).sum(-1)

    def save(self, out: Tensor, needs: Sequence[bool], source: Groups,
             target: Groups, *terms: object) -> Saved:
        return terms[:4]

    def backward(self, grad: Tensor, saved: Saved, needs: Sequence[bool],
                 source: Groups, target: Groups, *terms: object) -> Grads:
        with torch.autocast(grad.device.type, enabled=False):
            grads = additive_grads.in_backward(source, target, grad, *saved,
                                               terms[-1], needs[2])
        return [*(grads[i] if needs[i] else None for i in range(4)), None]


class AdditiveGrads(Operation):
    r"""The gradients of the four tensors of :class:`AdditiveScores`. One that
    is absent or not asked for is empty.
    """
    name = 'additive_grads'
    schema = edge_schema(f'Tensor grad, {_TERMS}, bool for_edge_attr',
                         '(Tensor, Tensor, Tensor, Tensor)')
    num_groups = 2
    is_differentiable = False

    def shape(self, source: Groups, target: Groups, grad: Tensor,
              nodes: Tensor, att: Tensor, edge_attr: Tensor | None,
              weight: Tensor | None, slope: float,
              for_edge_attr: bool) -> tuple[Tensor, ...]:
        inputs = [nodes, att, edge_attr if for_edge_attr else None, weight]
        return tuple(
            grad.new_empty(0 if x is None else x.shape) for x in inputs)

    def plain(self, source: Groups, target: Groups, grad: Tensor,
              nodes: Tensor, att: Tensor, edge_attr: Tensor | None,
              weight: Tensor | None, slope: float,
              for_edge_attr: bool) -> tuple[Tensor, ...]:
        z = _sum_of_terms(source, target, nodes, edge_attr, weight)
        slopes = leaky_backward(grad.unsqueeze(-1), z.detach(), slope)
        z_grad = (slopes * att).reshape(z.size(0), att.numel())
        sums = torch.cat([sum_rows(source, z_grad), sum_rows(target, z_grad)])
        attr_grad, weight_grad = nodes.new_empty(0), nodes.new_empty(0)
        if edge_attr is not None and weight is not None:
            attr_grad = z_grad @ weight if for_edge_attr else attr_grad
            weight_grad = z_grad.t() @ edge_attr
        att_grad = (slopes * z).sum(0).reshape(att.shape)
        return sums.view(nodes.shape), att_grad, attr_grad, weight_grad


neighbor_sum = NeighborSum()
edge_dot = EdgeDot()
edge_sum = EdgeSum()
additive_scores = AdditiveScores()
additive_grads = AdditiveGrads()
