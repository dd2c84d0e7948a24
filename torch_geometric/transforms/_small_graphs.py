r"""The matrices of positional encodings, in few calls for a small graph."""
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric._torch import as_array, is_eager, is_watched
from torch_geometric._unchanged import calls_originals
from torch_geometric.utils._packed_sort import is_host_index, largest

_MAX_POWER_ENTRIES = 2**18  # Of all powers, which are kept at once.


def dense_laplacian(data: Any, size: int, *skipped: Any) -> np.ndarray | None:
    r"""Returns the symmetric Laplacian with the bits that :obj:`skipped` give,
    since a basis of equal eigenvalues depends on each of them.
    """
    edge_index, weight = data.edge_index, data.edge_weight
    if not (is_host_index(edge_index, 2) and edge_index.size(0) == 2
            and edge_index.numel() > 0
            and largest(edges := as_array(edge_index)) < size
            and all(map(calls_originals, skipped))):
        return None
    if weight is None:
        weight = edge_index.new_ones(edge_index.size(1),
                                     dtype=torch.get_default_dtype())
    if not (type(weight) is Tensor and is_eager(weight) and weight.is_cpu
            and weight.dtype in (torch.float32, torch.float64)
            and weight.shape == edge_index.shape[1:]):
        return None

    kept = edges[0] != edges[1]
    (row, col), values = edges[:, kept], as_array(weight.detach())[kept]
    if not (np.abs(np.log2(values.clip(min=1e-30))) < 40).all():
        return None  # Weights that are not positive, or extreme, may warn.
    degree = np.zeros(size, dtype=values.dtype)
    np.add.at(degree, row, values)
    scale = torch.from_numpy(degree).rsqrt().numpy()
    scale[degree == 0] = 0
    out = np.eye(size, dtype=values.dtype)
    np.subtract.at(out, (row, col), scale[row] * values * scale[col])
    return out


def return_odds(matrix: Any, steps: int) -> Tensor | None:
    r"""Returns the diagonals of the first powers of a small, dense matrix."""
    if not (type(matrix) is Tensor and is_eager(matrix) and not is_watched()
            and 0 < steps * matrix.numel() <= _MAX_POWER_ENTRIES):
        return None
    powers = [matrix]
    for _ in range(steps - 1):
        powers.append(powers[-1].mm(matrix))
    diagonals = torch.stack(powers).diagonal(dim1=1, dim2=2).t()
    return diagonals.clone(memory_format=torch.contiguous_format)
