r"""SDDMM, and the scores of additive attention with their gradients.

The activation keeps those from being a sparse product. So the sum :obj:`z`
under it is made for one block of edges at a time, and made again in backward.
"""
from collections.abc import Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ops.backends.reference.shortcuts import sampled_products
from torch_geometric._ops.backends.reference.spmm import stack_heads
from torch_geometric._ops.dispatch import devices
from torch_geometric._ops.segment.rows import leaky_backward, select_rows
from torch_geometric._ops.sparse.csr import CSR
from torch_geometric._ops.sparse.index import ScatterIndex
from torch_geometric._ops.sparse.runs import cut_runs, sum_runs

_ALL = slice(None)


class _Terms(NamedTuple):
    source: CSR
    target: CSR
    nodes: Tensor
    edge_attr: Tensor | None
    weight: Tensor | None
    slope: float


class _Blocks:
    r"""Yields :obj:`z` for one block of edges after another, in the caller's
    order or that of a CSR.
    """
    def __init__(self, terms: _Terms, csr: CSR | None = None) -> None:
        j, i = terms.source.index, terms.target.index + terms.source.size
        self.order = None if csr is None else csr.order
        self.pairs = torch.stack([self.pick(j), self.pick(i)], dim=1)
        self.edge_attr, self.weight = terms.edge_attr, terms.weight
        self.table = terms.nodes.flatten(1)
        self.shape = terms.nodes.shape[1:]
        self.step = devices.edges_per_block(terms.nodes)

    def __iter__(self) -> Iterator[tuple[slice, Tensor]]:
        ptr = torch.arange(0, 2 * self.step + 1, 2, dtype=self.pairs.dtype,
                           device=self.pairs.device)
        for start in range(0, self.pairs.size(0), self.step):
            block = slice(start, min(start + self.step, self.pairs.size(0)))
            pairs = self.pairs[block]
            z = sum_runs(self.table, pairs.view(-1), ptr[:len(pairs) + 1])
            if self.edge_attr is not None and self.weight is not None:
                z.addmm_(self.pick(self.edge_attr, block), self.weight.t())
            yield block, z.view(-1, *self.shape)

    def pick(self, rows: Tensor, block: slice = _ALL) -> Tensor:
        if self.order is None:
            return rows[block]
        return select_rows(rows, self.order[block])


def edge_dot(source: ScatterIndex, target: ScatterIndex, x_j: Tensor,
             x_i: Tensor) -> Tensor:
    x_j, x_i = x_j.detach(), x_i.detach()
    if devices.has_sampled_products(x_j) and not (source.csr.is_for_one_call or
                                                  target.csr.is_for_one_call):
        return stack_heads(sampled_products(x_j, x_i, source.csr, target.csr))

    step = devices.edges_per_block(x_j)
    blocks = zip(source.csr.index.split(step), target.csr.index.split(step),
                 strict=True)
    return torch.cat([
        x_j.index_select(0, j).mul_(x_i.index_select(0, i)).sum(-1)
        for j, i in blocks
    ])


def edge_sum(source: ScatterIndex, target: ScatterIndex, x_j: Tensor,
             x_i: Tensor) -> Tensor:
    return select_rows(x_j, source.index).add_(select_rows(x_i, target.index))


def additive_scores(source: ScatterIndex, target: ScatterIndex, nodes: Tensor,
                    att: Tensor, edge_attr: Tensor | None,
                    weight: Tensor | None, slope: float) -> Tensor:
    terms = _Terms(source.csr, target.csr, nodes, edge_attr, weight, slope)
    out = nodes.new_empty(source.index.numel(), nodes.size(1))
    for block, z in _Blocks(terms):
        torch.sum(F.leaky_relu_(z, slope).mul_(att), -1, out=out[block])
    return out


def additive_grads(source: ScatterIndex, target: ScatterIndex, grad: Tensor,
                   nodes: Tensor, att: Tensor, edge_attr: Tensor | None,
                   weight: Tensor | None, slope: float,
                   for_edge_attr: bool) -> tuple[Tensor, ...]:
    terms = _Terms(source.csr, target.csr, nodes, edge_attr, weight, slope)
    grad = grad.contiguous()
    by_node = nodes.new_zeros(nodes.size(0), att.numel())
    by_source, by_target = by_node.tensor_split([source.size])
    attr_grad, by_feature = nodes.new_empty(0), nodes.new_empty(0)
    if edge_attr is not None and weight is not None:
        by_feature = weight.new_zeros(weight.shape)
        scaled = weight * att.reshape(-1, 1)
        if for_edge_attr:
            attr_grad = edge_attr.new_zeros(edge_attr.shape)

    for _ in _sorted_blocks(terms, grad, terms.source, by_source):
        pass
    for ids, slopes in _sorted_blocks(terms, grad, terms.target, by_target):
        if edge_attr is not None:
            by_feature.addmm_(slopes.t(), edge_attr[ids])
            if for_edge_attr:
                attr_grad[ids] = slopes @ scaled

    # As `leaky_relu(z)` is its slope times `z`, these sums give `att` too.
    x_j, x_i = nodes.flatten(1).tensor_split([source.size])
    att_grad = _column_sums(by_source * x_j) + _column_sums(by_target * x_i)
    if weight is not None:
        att_grad += (by_feature * weight).sum(1)
        by_feature *= att.reshape(-1, 1)
    return (by_node.view(nodes.shape).mul_(att), att_grad.view(att.shape),
            attr_grad, by_feature)


def _sorted_blocks(terms: _Terms, grad: Tensor, csr: CSR,
                   sums: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    r"""Adds :obj:`grad * leaky_relu'(z)` to :obj:`sums` by the groups of
    :obj:`csr`, and yields the edges of each block with these values.
    """
    blocks = _Blocks(terms, csr)
    grad = blocks.pick(grad)
    firsts = csr.block_starts(blocks.step)
    lasts = [*firsts[1:], csr.size - 1]  # Or a group beyond, which is empty.
    members = torch.arange(blocks.step, dtype=csr.ptr.dtype,
                           device=grad.device)

    for (block, z), first, last in zip(blocks, firsts, lasts, strict=True):
        slopes = leaky_backward(grad[block, :, None], z,
                                terms.slope).flatten(1)
        ptr = (csr.ptr[first:last + 2] - block.start).clamp_(0, len(z))
        sums[first:last + 1] += sum_runs(slopes, members[:len(z)],
                                         *cut_runs(ptr, len(z)))
        yield csr.order[block], slopes


def _column_sums(rows: Tensor) -> Tensor:
    # A tree of runs, so that the number of threads cannot change the order.
    while (size := rows.size(0)) > 1:
        ptr = torch.arange(0, size + 256, 256, device=rows.device)
        rows = sum_runs(rows, torch.arange(size, device=rows.device),
                        ptr.clamp_(max=size))
    return rows[0]
