r"""The kernels over groups of rows."""
import math

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ops import devices
from torch_geometric._ops.buckets import reduce_buckets
from torch_geometric._ops.operation import Groups
from torch_geometric._ops.plan import check_range
from torch_geometric._ops.reference.shortcuts import flat_sum, segment_max
from torch_geometric._ops.rows import select_rows


def gather_rows(groups: Groups, rows: Tensor) -> Tensor:
    return select_rows(rows, groups.index)


def sum_rows(groups: Groups, rows: Tensor) -> Tensor:
    # A plan costs by the group, and a flat index by the element.
    if devices.has_ordered_flat_scatter(rows) and (
            rows.size(1) == 1 or rows.numel() <= 8 * groups.size):
        return flat_sum(rows, groups.index, groups.size)
    plan = groups.plan
    if rows.numel() == 0 or not devices.has_embedding_bag(rows):
        return reduce_buckets(rows, plan, 'sum')
    return plan.bags.sum(rows, plan.order)


def count_rows(groups: Groups) -> Tensor:
    if groups.index.is_cpu and not groups.has_plan:
        check_range(groups.index, groups.size)
        return groups.index.bincount(minlength=groups.size)
    return groups.plan.count.to(torch.int64, copy=True)


def extreme_rows(groups: Groups, rows: Tensor, reduce: str) -> Tensor:
    if rows.numel() == 0:
        return reduce_buckets(rows, groups.plan, reduce)

    shapes, pad, unsort = groups.plan.buckets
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


def softmax_rows(groups: Groups, rows: Tensor, slope: float) -> Tensor:
    rows, plan = rows.detach(), groups.plan
    rows = rows if slope == 1 else F.leaky_relu(rows, slope)
    if devices.has_sampled_products(rows) and rows.numel() > 0:
        peak = segment_max(rows, plan)
    else:
        peak = reduce_buckets(rows, plan, 'amax')
    peak.masked_fill_(peak == -math.inf, 0.0)
    out = select_rows(peak.neg_(), plan.index).add_(rows).exp_()
    total = sum_rows(groups, out)
    total.masked_fill_(total == 0, 1.0)
    if slope != 1 and rows.is_cpu:  # New memory costs as much as a pass.
        return out.div_(torch.index_select(total, 0, plan.index, out=rows))
    return out.div_(select_rows(total, plan.index))


def softmax_grads(groups: Groups, grad: Tensor, weights: Tensor,
                  rows: Tensor | None, slope: float) -> Tensor:
    out = (grad * weights).contiguous()
    mean = select_rows(sum_rows(groups, out), groups.plan.index)
    out.addcmul_(mean, weights, value=-1)
    if rows is not None:
        torch.ops.aten.leaky_relu_backward(out, rows, slope, False,
                                           grad_input=out)
    return out
