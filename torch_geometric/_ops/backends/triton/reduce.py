r"""Calls the kernel for sums of rows."""

from torch import Tensor

from torch_geometric._ops.backends.triton.csr import tiled
from torch_geometric._ops.backends.triton.spmm import weighted_sum
from torch_geometric._ops.sparse.index import ScatterIndex


def sum_rows(groups: ScatterIndex, rows: Tensor) -> Tensor:
    csr = tiled(groups, groups)
    return weighted_sum(csr, csr.slots, rows)
