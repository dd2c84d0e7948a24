r"""CSR matrices whose values can be learned.

The backward of :func:`torch.sparse_csr_tensor` makes the matrix dense, and on
CUDA it raises while deterministic algorithms are on.
"""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ordered.dispatch import runs_eagerly
from torch_geometric.index import ptr2index


def csr_tensor(crow_indices: Tensor, col_indices: Tensor, values: Tensor,
               size: list[int], device: torch.device) -> Tensor:
    if not torch.jit.is_scripting():
        if values.requires_grad and runs_eagerly(values):
            return _Matrix.apply(values.to(device), crow_indices.to(device),
                                 col_indices.to(device), size)
    return torch.sparse_csr_tensor(crow_indices, col_indices, values, size,
                                   device=device)


class _Matrix(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, ptr: Tensor, col: Tensor,
                size: list[int]) -> Tensor:
        ctx.save_for_backward(ptr, col)
        return torch.sparse_csr_tensor(ptr, col, values.detach(), size,
                                       device=values.device)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        ptr, col = ctx.saved_tensors
        if (grad.layout == torch.sparse_csr and grad.crow_indices().equal(ptr)
                and grad.col_indices().equal(col)):
            return grad.values(), None, None, None
        return grad.to_dense()[ptr2index(ptr), col], None, None, None
