r"""The scores of additive attention, :obj:`(att * leaky_relu(z)).sum(-1)` with
:obj:`z = x_j[source] + x_i[target] + edge_attr @ weight.t()`.

The activation keeps these from being a sparse product. So :obj:`z` is made for
one block of edges at a time, and made again in backward.
"""
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ordered.dispatch import runs_eagerly
from torch_geometric._ordered.edges import Edges, widen
from torch_geometric._ordered.kernels import gather_rows, sum_rows
from torch_geometric._ordered.plan import Plan
from torch_geometric._ordered.products import block_size
from torch_geometric._ordered.rows import Bags, select_rows, sum_bags

_ALL = slice(None)


class _Terms(NamedTuple):
    nodes: Tensor  # The rows of `x_j`, and then those of `x_i`.
    att: Tensor
    edge_attr: Tensor | None = None
    weight: Tensor | None = None


class _Blocks:
    r"""Yields :obj:`z` for one block of edges after another, in the caller's
    order or that of a plan.
    """
    def __init__(self, edges: Edges, terms: _Terms,
                 plan: Plan | None = None) -> None:
        j, i = edges.source.index, edges.target.index + edges.source.size
        self.order = None if plan is None else plan.order
        self.pairs = torch.stack([self.pick(j), self.pick(i)], dim=1)
        self.edge_attr, self.weight = terms.edge_attr, terms.weight
        self.table = terms.nodes.flatten(1)
        self.shape = terms.nodes.shape[1:]
        self.step = block_size(terms.nodes)

    def __iter__(self) -> Iterator[tuple[slice, Tensor]]:
        ptr = torch.arange(0, 2 * self.step + 1, 2, dtype=self.pairs.dtype,
                           device=self.pairs.device)
        for start in range(0, self.pairs.size(0), self.step):
            block = slice(start, min(start + self.step, self.pairs.size(0)))
            pairs = self.pairs[block]
            z = sum_bags(self.table, pairs.view(-1), ptr[:len(pairs) + 1])
            if self.edge_attr is not None and self.weight is not None:
                z.addmm_(self.pick(self.edge_attr, block), self.weight.t())
            yield block, z.view(-1, *self.shape)

    def pick(self, rows: Tensor, block: slice = _ALL) -> Tensor:
        if self.order is None:
            return rows[block]
        return select_rows(rows, self.order[block])


def additive_scores(edges: Edges, slope: float, x_j: Tensor, x_i: Tensor,
                    att: Tensor, *edge_term: Tensor) -> Tensor:
    r"""Returns :obj:`[E, H]`, widened. :obj:`edge_term` is empty, or
    :obj:`edge_attr` and :obj:`weight`.
    """
    # Backward reads this copy, so the caller may edit both in place.
    nodes = torch.cat([x_j, x_i])
    return _Scores.apply(edges, slope, *widen(nodes, att, *edge_term))


class _Scores(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, edges: Edges, slope: float, *tensors:
                Tensor) -> Tensor:
        ctx.save_for_backward(*tensors)
        ctx.edges, ctx.slope = edges, slope

        terms = _Terms(*tensors)
        out = terms.nodes.new_empty(edges.num_edges, terms.nodes.size(1))
        for block, z in _Blocks(edges, terms):
            torch.sum(
                F.leaky_relu_(z, slope).mul_(terms.att), -1, out=out[block])
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        tensors, needed = ctx.saved_tensors, ctx.needs_input_grad[2:]
        with torch.autocast(grad.device.type, enabled=False):
            if torch.is_grad_enabled() or not runs_eagerly(grad):
                grads = _plain_grads(ctx, _Terms(*tensors), grad)
            else:
                grads = _block_grads(ctx, _Terms(*tensors), grad.contiguous())
        return (None, None, *(grads[k] if is_needed else None
                              for k, is_needed in enumerate(needed)))


def _sorted_blocks(ctx: Any, terms: _Terms, grad: Tensor, plan: Plan,
                   sums: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    r"""Adds :obj:`grad * leaky_relu'(z)` to :obj:`sums` by the groups of
    :obj:`plan`, and yields the edges of each block with these values.
    """
    blocks = _Blocks(ctx.edges, terms, plan)
    grad = blocks.pick(grad)
    firsts = plan.index[plan.order[::blocks.step]].tolist()
    lasts = [*firsts[1:], plan.size - 1]  # Or a group beyond, which is empty.
    members = torch.arange(blocks.step, dtype=plan.ptr.dtype,
                           device=grad.device)

    for (block, z), first, last in zip(blocks, firsts, lasts, strict=True):
        slopes = _slopes(grad[block], z, ctx.slope).flatten(1)
        ptr = (plan.ptr[first:last + 2] - block.start).clamp_(0, len(z))
        sums[first:last + 1] += Bags(ptr, len(z)).sum(slopes, members[:len(z)])
        yield plan.order[block], slopes


def _slopes(grad: Tensor, z: Tensor, slope: float) -> Tensor:
    grad = grad.unsqueeze(-1).expand_as(z)
    return torch.ops.aten.leaky_relu_backward(grad, z, slope, False)


def _block_grads(ctx: Any, terms: _Terms, grad: Tensor) -> list[Any]:
    nodes, att, edge_attr, weight = terms
    by_node = nodes.new_zeros(nodes.size(0), att.numel())
    by_source, by_target = by_node.tensor_split([ctx.edges.source.size])
    attr_grad = by_feature = None
    if edge_attr is not None and weight is not None:
        by_feature, scaled = torch.zeros_like(weight), weight * att.view(-1, 1)
        if ctx.needs_input_grad[4]:
            attr_grad = torch.zeros_like(edge_attr)

    for _ in _sorted_blocks(ctx, terms, grad, ctx.edges.source, by_source):
        pass
    for ids, slopes in _sorted_blocks(ctx, terms, grad, ctx.edges.target,
                                      by_target):
        if by_feature is not None and edge_attr is not None:
            by_feature.addmm_(slopes.t(), edge_attr[ids])
        if attr_grad is not None:
            attr_grad[ids] = slopes @ scaled

    # As `leaky_relu(z)` is its slope times `z`, these sums give `att` too.
    x_j, x_i = nodes.flatten(1).tensor_split([ctx.edges.source.size])
    att_grad = _column_sums(by_source * x_j) + _column_sums(by_target * x_i)
    if by_feature is not None and weight is not None:
        att_grad += (by_feature * weight).sum(1)
        by_feature *= att.view(-1, 1)
    return [
        by_node.view(nodes.shape).mul_(att),
        att_grad.view(att.shape), attr_grad, by_feature
    ]


def _column_sums(rows: Tensor) -> Tensor:
    # A tree of runs, so that the number of threads cannot change the order.
    while (size := rows.size(0)) > 1:
        ptr = torch.arange(0, size + 256, 256, device=rows.device)
        rows = sum_bags(rows, torch.arange(size, device=rows.device),
                        ptr.clamp_(max=size))
    return rows[0]


def _plain_grads(ctx: Any, terms: _Terms, grad: Tensor) -> list[Any]:
    r"""For double and batched backward, which need operations to follow."""
    nodes, att, edge_attr, weight = terms
    source, target = ctx.edges.source, ctx.edges.target
    x_j, x_i = nodes[:source.size], nodes[source.size:]
    z = gather_rows(x_j, source.index) + gather_rows(x_i, target.index)
    if edge_attr is not None and weight is not None:
        z = z + (edge_attr @ weight.t()).view(z.shape)

    slopes = _slopes(grad, z.detach(), ctx.slope)
    z_grad = slopes * att
    sums = [
        sum_rows(z_grad.reshape(z.size(0), -1), plan.index,
                 plan.size).view(x.shape)
        for x, plan in [(x_j, source), (x_i, target)]
    ]
    grads = [torch.cat(sums), (slopes * z).sum(0).view(att.shape)]
    if edge_attr is not None and weight is not None:
        z_grad = z_grad.reshape(z.size(0), -1)
        grads += [z_grad @ weight, z_grad.t() @ edge_attr]
    return grads
