r"""The sparse products, without autograd. Each head is worked on alone, which
keeps its rows in the processor's cache.
"""
import functools
import warnings

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ordered.plan import Plan

_VECTOR_WIDTH = 16  # `sampled_addmm` is several times slower on fewer.


def spmm(x: Tensor, weight: Tensor | None, source: Plan,
         target: Plan) -> Tensor:
    r"""Sums :obj:`x[source] * weight` by target, from :obj:`[N, H, C]` and
    :obj:`[E, H]`.
    """
    members = target.neighbours(source)
    if weight is None:
        out = target.bags.sum(x.flatten(1), members)
        return out.view(target.size, *x.shape[1:])

    outs = [
        target.bags.sum(x[:, head], members,
                        column.contiguous().index_select(0, target.order))
        for head, column in enumerate(weight.detach().unbind(1))
    ]
    return _stack(outs)


def sddmm(x_j: Tensor, x_i: Tensor, source: Plan, target: Plan) -> Tensor:
    r"""Returns :obj:`(x_j[source] * x_i[target]).sum(-1)`."""
    x_j, x_i = x_j.detach(), x_i.detach()
    # PyTorch cuts off a matrix with more entries than places.
    if (has_shortcuts(x_j)
            and source.index.numel() <= source.size * target.size):
        return _sampled_products(x_j, x_i, source, target)

    step = block_size(x_j)
    blocks = zip(source.index.split(step), target.index.split(step),
                 strict=True)
    return torch.cat([
        x_j.index_select(0, j).mul_(x_i.index_select(0, i)).sum(-1)
        for j, i in blocks
    ])


def block_size(x: Tensor) -> int:
    r"""How many edges to work on at once, given the rows of their nodes."""
    elements = 2**18 if x.is_cpu else 2**24
    return max(elements // x[0].numel(), 2)


def has_shortcuts(x: Tensor) -> bool:
    r"""Whether the device has the sampled product and segment reductions."""
    return x.is_cpu or (x.is_cuda and torch.version.hip is None)


def _sampled_products(x_j: Tensor, x_i: Tensor, source: Plan,
                      target: Plan) -> Tensor:
    # The kernels visit each stored entry by itself, so they need the columns
    # neither sorted nor distinct.
    members = target.neighbours(source)
    pattern = quiet_csr(target.ptr, members, x_j.new_zeros(members.numel()),
                        source.size)

    if x_j.is_cpu and x_j.size(2) < _VECTOR_WIDTH:
        padding = (0, _VECTOR_WIDTH - x_j.size(2))
        x_j, x_i = F.pad(x_j, padding), F.pad(x_i, padding)

    outs = []
    for head in range(x_j.size(1)):
        torch.sparse.sampled_addmm(pattern, x_i[:, head].contiguous(),
                                   x_j[:, head].contiguous().t(), out=pattern)
        outs.append(pattern.values().index_select(0, target.rank))
        pattern.values().zero_()  # `beta=0` would let a NaN pass on.
    return _stack(outs)


def quiet_csr(ptr: Tensor, col: Tensor, values: Tensor,
              num_cols: int) -> Tensor:
    r"""Returns a matrix of indices that are checked, with no warning."""
    _use_up_beta_warning()
    return torch.sparse_csr_tensor(ptr.to(col.dtype), col, values,
                                   (ptr.numel() - 1, num_cols),
                                   device=values.device,
                                   check_invariants=False)


@functools.cache
def _use_up_beta_warning() -> None:
    # PyTorch warns at the first CSR tensor, which the user did not ask for.
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')
        torch.sparse_csr_tensor([0, 1], [0], [1.0], device='cpu')


def _stack(heads: list[Tensor]) -> Tensor:
    return heads[0].unsqueeze(1) if len(heads) == 1 else torch.stack(heads, 1)
