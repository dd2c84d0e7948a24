r"""Checks point clouds, and brings them into the form that kernels take."""
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops.sampling.csc_graph import on_host
from torch_geometric._ops.transfer import to_device
from torch_geometric._torch import as_array

MAX_COORDINATE = 1e150  # A sum of squares must fit into float64.
TREE_MAX_DIM = 12  # With more axes, a k-d tree rules out few points.


class Clouds(NamedTuple):
    r"""Points that are sorted by their cloud."""
    points: Tensor  # A contiguous matrix of float32 or float64.
    order: Tensor | None  # The caller's index of each point, if it differs.
    names: np.ndarray  # The number of each cloud that has points.
    ptr: np.ndarray


def widest_float(x: Tensor) -> torch.dtype:
    return torch.float32 if x.is_mps else torch.float64


def sorted_clouds(x: Tensor, batch: Tensor | None,
                  batch_size: int | None) -> Clouds:
    x = _coordinates(x)
    if batch is None:
        ptr = np.array([0, len(x)][:len(x) + 1])
        return Clouds(x, None, np.zeros(len(ptr) - 1, dtype=np.int64), ptr)

    names, order = as_array(on_host(batch)), None
    if len(names) != len(x):
        raise ValueError(f"The batch vector has {len(names)} entries, but "
                         f"there are {len(x)} points. Each needs one")
    if (names[1:] < names[:-1]).any():
        places = np.argsort(names, kind='stable')
        order = to_device(places, x.device)
        x, names = x[order], names[places]
    if len(names) == 0:
        return sorted_clouds(x, None, None)
    if names[0] < 0:
        raise ValueError(f"The batch vector holds {names[0]}. Number the "
                         f"point clouds from 0")
    if batch_size is not None and names[-1] >= batch_size:
        raise ValueError(f"The batch vector holds {names[-1]}, but "
                         f"'batch_size' is {batch_size}. Raise it, or omit it")
    ptr = np.r_[0, np.flatnonzero(names[1:] != names[:-1]) + 1, len(names)]
    return Clouds(x, order, names[ptr[:-1]], ptr)


def on_unit_sphere(x: Tensor) -> Tensor:
    r"""Returns points whose distances rank as their cosine distances do."""
    x = x.to(widest_float(x))
    largest = x.abs().amax(dim=1, keepdim=True)
    is_zero = largest == 0
    x = x / (largest + is_zero)
    x = x / (torch.linalg.vector_norm(x, dim=1, keepdim=True) + is_zero)
    # On an axis of its own, a zero row is at a right angle to all others.
    return torch.cat([x, is_zero.to(x.dtype)], dim=1)


def _coordinates(x: Tensor) -> Tensor:
    if x.dim() not in (1, 2) or x.is_complex():
        raise ValueError(f"Points must be a real matrix with a row for each "
                         f"(got shape {list(x.shape)} of '{x.dtype}'). Put "
                         f"several clouds into one, with a batch vector")
    x = x.detach().unsqueeze(1) if x.dim() == 1 else x.detach()
    if x.size(1) == 0:
        x = x.new_zeros(len(x), 1)
    if x.dtype != torch.float64:
        x = x.to(torch.float32 if x.is_floating_point() else widest_float(x))
    if len(x) == 0:
        return x

    low, high = torch.stack(x.aminmax()).tolist()
    if not (-MAX_COORDINATE < low and high < MAX_COORDINATE):
        is_fine = x.isfinite() & (x.abs() <= min(MAX_COORDINATE / 2,
                                                 torch.finfo(x.dtype).max))
        point, axis = (~is_fine).nonzero()[0].tolist()
        raise ValueError(
            f"Point {point} has the coordinate {float(x[point, axis])}, so it "
            f"has no distance to the others. Remove such points, or see where "
            f"they are made with 'pyg-stable run --nan'")
    # Squares would leave the range of float32, or their sum be too coarse.
    if not 1e-15 < max(-low, high) < 1e16 or x.size(1) > 2**16:
        x = x.to(widest_float(x))
    return x.contiguous()
