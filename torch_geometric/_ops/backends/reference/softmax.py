r"""The softmax within each group, and its gradient."""
import math

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ops.backends.reference.reduce import sum_rows
from torch_geometric._ops.backends.reference.shortcuts import segment_max
from torch_geometric._ops.dispatch import devices
from torch_geometric._ops.segment.padding import reduce_buckets
from torch_geometric._ops.segment.rows import select_rows
from torch_geometric._ops.sparse.index import ScatterIndex


def softmax_rows(groups: ScatterIndex, rows: Tensor, slope: float) -> Tensor:
    rows, csr = rows.detach(), groups.csr
    rows = rows if slope == 1 else F.leaky_relu(rows, slope)
    if devices.has_sampled_products(rows) and rows.numel() > 0:
        peak = segment_max(rows, csr)
    else:
        peak = reduce_buckets(rows, csr, 'amax')
    peak.masked_fill_(peak == -math.inf, 0.0)
    out = select_rows(peak.neg_(), csr.index).add_(rows).exp_()
    total = sum_rows(groups, out)
    total.masked_fill_(total == 0, 1.0)
    if slope != 1 and rows.is_cpu:  # New memory costs as much as a pass.
        return out.div_(torch.index_select(total, 0, csr.index, out=rows))
    return out.div_(select_rows(total, csr.index))


def softmax_grads(groups: ScatterIndex, grad: Tensor, weights: Tensor,
                  rows: Tensor | None, slope: float) -> Tensor:
    out = (grad * weights).contiguous()
    mean = select_rows(sum_rows(groups, out), groups.csr.index)
    out.addcmul_(mean, weights, value=-1)
    if rows is not None:
        torch.ops.aten.leaky_relu_backward(out, rows, slope, False,
                                           grad_input=out)
    return out
