r"""The kernels over groups of rows."""

import torch
from torch import Tensor

from torch_geometric._ops.backends.reference.shortcuts import flat_sum
from torch_geometric._ops.dispatch import devices
from torch_geometric._ops.segment.padding import reduce_buckets
from torch_geometric._ops.segment.rows import select_rows
from torch_geometric._ops.sparse.csr import check_range
from torch_geometric._ops.sparse.index import ScatterIndex


def gather_rows(groups: ScatterIndex, rows: Tensor) -> Tensor:
    return select_rows(rows, groups.index)


def sum_rows(groups: ScatterIndex, rows: Tensor) -> Tensor:
    # A csr costs by the group, and a flat index by the element.
    if devices.has_ordered_flat_scatter(rows) and (
            rows.size(1) == 1 or rows.numel() <= 8 * groups.size):
        return flat_sum(rows, groups.index, groups.size)
    csr = groups.csr
    if rows.numel() == 0 or not devices.has_embedding_bag(rows):
        return reduce_buckets(rows, csr, 'sum')
    return csr.sum(rows, csr.order)


def count_rows(groups: ScatterIndex) -> Tensor:
    if groups.index.is_cpu and not groups.has_csr:
        check_range(groups.index, groups.size)
        return groups.index.bincount(minlength=groups.size)
    return groups.csr.count.to(torch.int64, copy=True)


def extreme_rows(groups: ScatterIndex, rows: Tensor, reduce: str) -> Tensor:
    if rows.numel() == 0:
        return reduce_buckets(rows, groups.csr, reduce)

    if (csr := groups.csr).is_for_one_call:
        out = csr.extreme(select_rows(rows, csr.order), reduce[1:])
        return out.masked_fill_((csr.count == 0).view(-1, 1), 0.0)

    shapes, pad, unsort = csr.buckets
    outs = []
    sizes = [count * width for count, width in shapes]
    for slots, shape in zip(pad.source.split(sizes), shapes, strict=True):
        # A group is padded with its own first row.
        slots = slots.view(shape)
        slots = slots.where(slots < rows.size(0), slots[:, :1])
        bucket = select_rows(rows, slots.view(-1)).view(*shape, -1)
        outs.append(getattr(bucket, reduce)(dim=1))
    outs.append(rows.new_zeros(1, rows.size(1)))
    return torch.cat(outs).index_select(0, unsort.source)
