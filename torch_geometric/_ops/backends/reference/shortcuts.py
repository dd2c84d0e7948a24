r"""The faster ways that only some devices have. Their callers ask first."""
import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ops.segment.rows import filled, select_rows
from torch_geometric._ops.sparse.csr import CSR, check_range
from torch_geometric._ops.sparse.runs import quiet_csr

_VECTOR_WIDTH = 16  # `sampled_addmm` is several times slower on fewer.


def flat_sum(rows: Tensor, index: Tensor, size: int) -> Tensor:
    width, places = rows.size(1), index.long()
    if width != 1:
        check_range(index, size)  # Or the product could wrap into range.
        columns = torch.arange(width, device=index.device)
        places = columns.add(places.view(-1, 1), alpha=width).view(-1)
    out = filled(rows, [size, width], 0.0)
    out.view(-1).scatter_add_(0, places, rows.reshape(-1))
    return out


def segment_max(rows: Tensor, csr: CSR) -> Tensor:
    return torch.segment_reduce(select_rows(rows, csr.order), 'max',
                                offsets=csr.ptr, unsafe=True)


def sampled_products(x_j: Tensor, x_i: Tensor, source: CSR,
                     target: CSR) -> list[Tensor]:
    r"""Returns the dot product for each edge, a head at a time."""
    ptr, columns, entry = target.coalesced(source)
    matrix = quiet_csr(ptr, columns, x_j.new_zeros(columns.numel()),
                       source.size)

    if x_j.is_cpu and x_j.size(2) < _VECTOR_WIDTH:
        padding = (0, _VECTOR_WIDTH - x_j.size(2))
        x_j, x_i = F.pad(x_j, padding), F.pad(x_i, padding)

    outs = []
    for head in range(x_j.size(1)):
        torch.sparse.sampled_addmm(matrix, x_i[:, head].contiguous(),
                                   x_j[:, head].contiguous().t(), out=matrix)
        outs.append(matrix.values().index_select(0, entry))
        matrix.values().zero_()  # `beta=0` would let a NaN pass on.
    return outs
