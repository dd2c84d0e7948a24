r"""The softmax, as attention with given scores and no values."""
from typing import Any

from torch import Tensor

from torch_geometric._ops.backends.triton.attention import run_attention
from torch_geometric._ops.backends.triton.csr import tiled
from torch_geometric._ops.backends.triton.reduce import sum_rows
from torch_geometric._ops.message.attention import Attention
from torch_geometric._ops.segment.rows import leaky_backward
from torch_geometric._ops.sparse.index import ScatterIndex


def softmax_rows(groups: ScatterIndex, rows: Tensor, slope: float) -> Tensor:
    csr = tiled(groups, groups)
    no_values: Any = None
    a = Attention(no_values, edge_attr=csr.by_place(rows), score='ends',
                  factor=slope)
    return run_attention(csr, a, rows.unsqueeze(2), None, None)


def softmax_grads(groups: ScatterIndex, grad: Tensor, weights: Tensor,
                  rows: Tensor | None, slope: float) -> Tensor:
    product = (grad * weights).contiguous()
    means = sum_rows(groups, product).index_select(0, groups.csr.index)
    out = product.addcmul_(means, weights, value=-1)
    return out if rows is None else leaky_backward(out, rows,
                                                   slope).contiguous()
