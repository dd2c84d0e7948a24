r"""The edges of one type, checked and made ready for sampling."""
import functools

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops.sparse.csr import IndexOutOfRange
from torch_geometric._torch import as_array, in_memory

_CHUNK = 2**22


class CSCGraph:
    r"""Lists the sources of the edges into each target.

    Args:
        ptr: Where the edges of each target begin. A later target has none.
        index: The source of each edge.
        num_sources: The number of nodes of the sources' type.
        types: The numbers of the sources' type and of the targets' type.
        name: What an error calls these edges.
    """
    def __init__(self, ptr: Tensor, index: Tensor, num_sources: int,
                 types: tuple[int, int] = (0, 0),
                 name: str = "'edge_index'") -> None:
        self.ptr, self.index = on_host(ptr), on_host(index)
        self.types, self.name = types, name
        self.time: Tensor | None = None
        self.weight: Tensor | None = None
        self.mass: Tensor | None = None  # See `running_mass`.
        check_nodes(self.index, num_sources, name)
        starts = as_array(self.ptr)
        if (len(starts) == 0 or starts[0] != 0 or starts[-1] != len(self.index)
                or (starts[1:] < starts[:-1]).any()):
            raise ValueError(f"The row pointer of {name} must rise from 0 to "
                             f"the number of edges, {len(self.index)}")

    @functools.cached_property
    def has_sorted_rows(self) -> bool:
        return self._first_falling_row(self.index) is None

    def _first_falling_row(self, keys: Tensor) -> int | None:
        values, starts = as_array(keys), as_array(self.ptr)
        for first in range(0, len(values), _CHUNK):  # They may be on disk.
            part = values[first:first + _CHUNK + 1]
            falls = np.flatnonzero(part[1:] < part[:-1]) + first + 1
            rows = np.searchsorted(starts, falls, side='right') - 1
            if len(rows := rows[starts[rows] != falls]) > 0:
                return int(rows[0])
        return None

    def set_time(self, time: Tensor) -> None:
        r"""Takes a time for each edge, as :func:`ordered_times` makes them."""
        self._check_length(time, 'time')
        if (unsorted := self._first_falling_row(time)) is not None:
            raise ValueError(
                f"The edges into node {unsorted} in {self.name} are not "
                f"sorted by time. Pass 'is_sorted=False', or sort the edges "
                f"by target and then by time")
        self.time = time

    def set_weight(self, weight: Tensor, mass: Tensor | None = None) -> None:
        self._check_length(weight, 'weight')
        weight = weight.detach().cpu().double().contiguous().view(-1)
        values = as_array(weight)
        if len(values) > 0 and not (values.min() >= 0
                                    and np.isfinite(values.max())):
            wrong = values[~(np.isfinite(values) & (values >= 0))]
            raise ValueError(
                f"An edge in {self.name} has the weight {wrong[0]}. Weights "
                f"for sampling must be finite and not negative: pass "
                f"probabilities, and 0 for an edge that is never to be drawn")
        if mass is None:
            total = running_mass(values, np.diff(as_array(self.ptr)))
            mass = torch.from_numpy(total.view(np.int64))
        self._check_length(mass[1:], 'weight')
        self.weight, self.mass = weight, mass

    def _check_length(self, values: Tensor, kind: str) -> None:
        if values.numel() != len(self.index):
            raise ValueError(
                f"Sampling needs one {kind} for each of the {len(self.index)} "
                f"edges in {self.name} (got shape {list(values.shape)})")


def running_mass(weight: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    r"""Returns the running total of the weights as integers, which add with no
    rounding. Each row is scaled to fill 62 bits, and the total wraps around.
    """
    sizes = sizes[sizes > 0]
    mass = np.zeros(len(weight) + 1, dtype=np.uint64)
    if len(sizes) == 0:
        return mass
    largest = np.maximum.reduceat(weight, np.cumsum(sizes) - sizes)
    share = np.repeat(np.where(largest > 0, largest, 1), sizes)
    np.divide(weight, share, out=share)
    np.ldexp(share, np.repeat(62 - np.frexp(sizes)[1], sizes), out=share)
    mass[1:] = share
    mass[1:] += weight > 0  # No edge that may be drawn is rounded away.
    return np.cumsum(mass, out=mass)


def ordered_times(time: Tensor, as_float: bool) -> Tensor:
    r"""Returns integers that compare as the times do. Times that are compared
    with each other need the same :obj:`as_float`.
    """
    time = time.detach().cpu().reshape(-1)
    if time.is_floating_point() and bool(time.isnan().any()):
        raise ValueError("A time for sampling is NaN. Give each node or edge "
                         "a time, such as '-inf' for one that always exists")
    if as_float:
        bits = (time.double() + 0.0).view(torch.long)  # The sum drops -0.0.
        return torch.where(bits < 0, bits ^ (2**63 - 1), bits)
    if time.is_floating_point():
        time = time.double().floor().clamp(-2.0**63, 2.0**63 - 1024)
    return time.long().contiguous()


def on_host(index: Tensor) -> Tensor:
    r"""Returns a plain, contiguous tensor of int32 or int64 on the CPU."""
    index = in_memory(index)
    if index.dtype not in (torch.int32, torch.int64):
        if index.numel() > 0 and (index.is_floating_point()
                                  or index.dtype == torch.bool):
            raise TypeError(f"Node indices must be integers (got "
                            f"'{index.dtype}'). Convert them with '.long()'")
        index = index.long()
    if index.dim() != 1:
        raise ValueError(f"Node indices must have one dimension (got shape "
                         f"{list(index.shape)})")
    return index.cpu().contiguous()


def check_nodes(index: Tensor, num_nodes: int, name: str) -> None:
    nodes = as_array(index)
    for end in (nodes.min(), nodes.max()) if len(nodes) > 0 else ():
        if not 0 <= end < num_nodes:
            raise IndexOutOfRange(
                f"Found node {end} in {name}, but there are {num_nodes} "
                f"nodes. Each index must lie in [0, {num_nodes}): correct it, "
                f"or set 'num_nodes'")
