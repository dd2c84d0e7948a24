r"""SpMM, a head at a time, which keeps its rows in the processor's cache."""
import torch
from torch import Tensor

from torch_geometric._ops.sparse.index import ScatterIndex


def neighbor_sum(source: ScatterIndex, target: ScatterIndex, x: Tensor,
                 weight: Tensor | None) -> Tensor:
    csr = target.csr
    members = csr.neighbors(source.csr)
    if weight is None:
        out = csr.sum(x.flatten(1), members)
        return out.view(target.size, *x.shape[1:])

    return stack_heads([
        csr.sum(x[:, head], members,
                column.contiguous().index_select(0, csr.order))
        for head, column in enumerate(weight.detach().unbind(1))
    ])


def stack_heads(heads: list[Tensor]) -> Tensor:
    return heads[0].unsqueeze(1) if len(heads) == 1 else torch.stack(heads, 1)
