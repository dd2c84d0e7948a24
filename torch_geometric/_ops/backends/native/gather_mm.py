r"""Sums by type and target, and multiplies only the sums that have an edge.

It works on blocks of sums that stay in the processor's cache, and backward
makes them again.
"""
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from torch_geometric._ops.backends.native.csr import sort_by_group
from torch_geometric._ops.backends.native.ffi import new_output
from torch_geometric._ops.backends.native.outputs import as_results
from torch_geometric._ops.backends.native.reduce import add_rows
from torch_geometric._ops.sparse.csr import CSR
from torch_geometric._ops.sparse.index import ScatterIndex

_SUMS_IN_BLOCK = 2**11


class _Block(NamedTuple):
    edge_type: int
    targets: Tensor  # That of each sum.
    sources: Tensor  # That of each edge.
    sums: Tensor  # That of each edge, counted from the start of the block.
    counts: Tensor  # The edges of each sum.

    def gather(self, x: Tensor, norm: str) -> Tensor:
        r"""Returns the sums, as :obj:`[B, sums, I]`."""
        rows = x.new_zeros(len(self.targets), *x.shape[1:])
        add_rows(rows, self.sums, x, self.sources)
        return self.normalize_(rows, norm).transpose(0, 1)

    def normalize_(self, rows: Tensor, norm: str) -> Tensor:
        return rows.div_(self.counts.to(rows)) if norm == 'mean' else rows


def typed_sum(source: ScatterIndex, target: ScatterIndex, types: ScatterIndex,
              x: Tensor, weight: Tensor, norm: str) -> Tensor:
    out = new_output(x, target.size, weight.size(1), weight.size(3)).zero_()
    x = x.contiguous()
    with torch.autocast('cpu', enabled=False):
        for block in _blocks(source, target, types):
            rows = block.gather(x, norm) @ weight[block.edge_type]
            add_rows(out, block.targets, rows.transpose(0, 1))
    return out


def typed_sum_grads(source: ScatterIndex, target: ScatterIndex,
                    types: ScatterIndex, grad: Tensor, x: Tensor,
                    weight: Tensor, norm: str,
                    for_x: bool) -> tuple[Tensor, ...]:
    x, grad = x.contiguous(), grad.contiguous()
    x_grad = new_output(x, *x.shape).zero_() if for_x else None
    weight_grad = weight.new_zeros(weight.shape)
    with torch.autocast('cpu', enabled=False):
        for block in _blocks(source, target, types):
            pulls = grad.index_select(0, block.targets).transpose(0, 1)
            weight_grad[block.edge_type].baddbmm_(
                block.gather(x, norm).mT, pulls)
            if x_grad is not None:
                rows = (pulls @ weight[block.edge_type].mT).transpose(0, 1)
                add_rows(x_grad, block.sources, block.normalize_(rows, norm),
                         block.sums)
    return as_results(grad, [x_grad, weight_grad])


def _blocks(source: ScatterIndex, target: ScatterIndex,
            types: ScatterIndex) -> list[_Block]:
    ends = source.csr, target.csr, types.csr
    return types.csr.derived(('blocks', ends[0].serial, ends[1].serial),
                             lambda: list(_cut_into_blocks(*ends)))


def _cut_into_blocks(source: CSR, target: CSR, types: CSR) -> Iterator[_Block]:
    order = sort_by_group(target.index, target.size)
    by_type = sort_by_group(types.index.index_select(0, order), types.size)
    order = order.index_select(0, by_type)
    counts = types.count.tolist()
    all_sources = source.index.index_select(0, order).split(counts)
    all_targets = target.index.index_select(0, order).split(counts)

    for edge_type, sources in enumerate(all_sources):
        if len(sources) == 0:
            continue
        targets, sums, sizes = all_targets[edge_type].unique_consecutive(
            return_inverse=True, return_counts=True)
        sums, start = sums.remainder_(_SUMS_IN_BLOCK).int(), 0
        for own, size in zip(targets.split(_SUMS_IN_BLOCK),
                             sizes.int().split(_SUMS_IN_BLOCK), strict=True):
            edges = slice(start, start := start + int(size.sum()))
            yield _Block(edge_type, own, sources[edges], sums[edges],
                         size.view(-1, 1, 1))
