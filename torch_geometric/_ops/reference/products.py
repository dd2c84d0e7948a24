r"""The sparse products. Each head is worked on alone, which keeps its rows in
the processor's cache.
"""
import torch
from torch import Tensor

from torch_geometric._ops import devices
from torch_geometric._ops.operation import Groups
from torch_geometric._ops.reference.shortcuts import sampled_products
from torch_geometric._ops.rows import select_rows


def neighbor_sum(source: Groups, target: Groups, x: Tensor,
                 weight: Tensor | None) -> Tensor:
    plan = target.plan
    members = plan.neighbors(source.plan)
    if weight is None:
        out = plan.bags.sum(x.flatten(1), members)
        return out.view(target.size, *x.shape[1:])

    return _stack([
        plan.bags.sum(x[:, head], members,
                      column.contiguous().index_select(0, plan.order))
        for head, column in enumerate(weight.detach().unbind(1))
    ])


def edge_dot(source: Groups, target: Groups, x_j: Tensor,
             x_i: Tensor) -> Tensor:
    x_j, x_i = x_j.detach(), x_i.detach()
    if devices.has_sampled_products(x_j):
        return _stack(sampled_products(x_j, x_i, source.plan, target.plan))

    step = devices.edges_per_block(x_j)
    blocks = zip(source.plan.index.split(step), target.plan.index.split(step),
                 strict=True)
    return torch.cat([
        x_j.index_select(0, j).mul_(x_i.index_select(0, i)).sum(-1)
        for j, i in blocks
    ])


def edge_sum(source: Groups, target: Groups, x_j: Tensor,
             x_i: Tensor) -> Tensor:
    return select_rows(x_j, source.index).add_(select_rows(x_i, target.index))


def _stack(heads: list[Tensor]) -> Tensor:
    return heads[0].unsqueeze(1) if len(heads) == 1 else torch.stack(heads, 1)
