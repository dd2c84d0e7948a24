r"""The CSR form of an index: all that deterministic kernels need of it."""
import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops.dispatch.backends import run_kernel
from torch_geometric._ops.sparse.runs import cut_runs, sum_runs
from torch_geometric._torch import as_array, assert_on_device, in_memory

T = TypeVar('T')

_SERIALS = itertools.count()
_MAX_DERIVED = 3


class Injection(NamedTuple):
    r"""Moves each row to at most one place, so its backward adds nothing.

    An entry that equals the length of the other side stands for no row.
    """
    source: Tensor  # The input row of each output row.
    target: Tensor  # The output row of each input row.


class Buckets(NamedTuple):
    r"""The groups, in dense blocks of one width each."""
    shapes: list[tuple[int, int]]  # The number of groups, and their width.
    pad: Injection  # From elements to the slots of all buckets.
    unsort: Injection  # From the buckets' rows to all groups.


class CoalescedCSR(NamedTuple):
    r"""A CSR matrix with sorted, distinct columns in each row."""
    ptr: Tensor
    columns: Tensor
    entry: Tensor  # The entry of each element. Repeated edges share one.


class IndexOutOfRange(IndexError, RuntimeError):
    r"""Plain gathers raise the first type, and plain scatters the second."""


def _lazy(method: Callable[['CSR'], T]) -> 'functools.cached_property[T]':
    @functools.wraps(method)
    def build(csr: 'CSR') -> T:
        with _for_training():
            return method(csr)

    return functools.cached_property(build)


def _for_training() -> contextlib.AbstractContextManager:
    # Training may reuse a CSR, and cannot use tensors of inference mode.
    if torch.is_inference_mode_enabled():
        return torch.inference_mode(False)
    return contextlib.nullcontext()


class CSR:
    r"""The stable sort of an index into :obj:`size` groups.

    The range is checked at once. The rest is worked out on first use, so
    inference never sorts for backward.
    """
    is_for_one_call = False  # If so, kernels read none of it on the host.

    def __init__(self, index: Tensor, size: int,
                 is_checked: bool = False) -> None:
        index = in_memory(index)
        if not is_checked:  # A row pointer would drop a bad index.
            check_range(index, size)
        fits = max(index.numel(), size + 1) < 2**31
        self._dtype = torch.int32 if fits else torch.int64
        with _for_training():  # The caller may edit theirs.
            self.index = index.to(self._dtype if index.is_cpu else index.dtype,
                                  copy=True)
        self.size = size
        self.serial = next(_SERIALS)
        self._neighbors = (-1, self.index)
        self._coalesced: tuple[int, CoalescedCSR] | None = None
        self._block_starts: dict[int, list[int]] = {}
        self._derived: dict[tuple, Any] = {}

    @staticmethod
    def for_one_call(index: Tensor, size: int) -> 'CSR':
        r"""The device checks the range, as in PyTorch's own kernels. The host
        hears of that later, so kernels get a copy that lies in range.
        """
        inside = index.clamp(0, min(size - 1, torch.iinfo(index.dtype).max))
        assert_on_device((inside == index).all(),
                         f"An index is out of bounds for size {size}")
        csr = CSR(inside, size, is_checked=True)
        csr.is_for_one_call = True
        return csr

    @functools.cached_property
    def max_bytes(self) -> int:
        r"""The most memory that it can come to hold."""
        entries, groups = self.index.numel(), self.size + 1
        derived = _MAX_DERIVED * (8 * entries + 12 * groups)
        return (self.index.nbytes + 25 * entries + 32 * groups + 4 *
                (entries + groups) * self._dtype.itemsize +
                derived * self.index.is_cpu)

    def derived(self, key: tuple, build: Callable[[], T]) -> T:
        r"""Keeps the last few things that a backend has built from it. The
        :obj:`key` names other CSRs by their :attr:`serial`.
        """
        value = self._derived.get(key)
        if value is None:
            with _for_training():
                value = build()
            kept = [*self._derived.items(), (key, value)][-_MAX_DERIVED:]
            self._derived = dict(kept)
        return value

    @_lazy
    def order(self) -> Tensor:
        r"""The elements, by group."""
        return self._argsort(self.index)

    @_lazy
    def count(self) -> Tensor:
        r"""The size of each group."""
        return self.ptr.diff()

    @_lazy
    def ptr(self) -> Tensor:
        r"""Where each group starts in :attr:`order`, and the last one ends."""
        if self.index.is_cpu:
            ptr = np.zeros(self.size + 1, dtype=np.int64)
            count = np.bincount(self.index.numpy(), minlength=self.size)
            count.cumsum(out=ptr[1:])
            return torch.from_numpy(ptr).to(self._dtype)
        groups = self.index.index_select(0, self.order).to(self._dtype)
        starts = self._arange(self.size + 1)
        return torch.searchsorted(groups, starts).to(self._dtype)

    def sum(self, rows: Tensor, members: Tensor,
            weight: Tensor | None = None) -> Tensor:
        r"""Adds up :obj:`rows[members]` by group. Both :obj:`members` and
        :obj:`weight` are in the order of :attr:`order`.
        """
        return sum_runs(rows, members, *self._pieces, weight=weight)

    def extreme(self, rows: Tensor, reduce: str) -> Tensor:
        r"""The :obj:`"max"` or :obj:`"min"` of each group of rows that are in
        the order of :attr:`order`. An empty group gives an infinity.
        """
        for ptr in self._pieces[::2]:
            rows = torch.segment_reduce(rows, reduce, offsets=ptr, unsafe=True)
        return rows

    @_lazy
    def _pieces(self) -> tuple[Tensor, ...]:
        return cut_runs(self.ptr, self.index.numel())

    def block_starts(self, step: int) -> list[int]:
        r"""Returns the group of every so many elements of :attr:`order`."""
        if self.is_for_one_call and self.index.numel() <= step:
            return [0]  # Or an empty one before it.
        if step not in self._block_starts:
            self._block_starts[step] = self.index[self.order[::step]].tolist()
        return self._block_starts[step]

    def neighbors(self, other: 'CSR') -> Tensor:
        r"""Returns the index of :obj:`other`, in this CSR's order."""
        serial, out = self._neighbors  # A reference would make a cycle.
        if serial != other.serial:
            with _for_training():
                out = other.index.to(other._dtype).index_select(0, self.order)
            self._neighbors = (other.serial, out)
        return out

    def coalesced(self, other: 'CSR') -> CoalescedCSR:
        r"""Returns the matrix with a row for each of these groups, and a
        column for each group of :obj:`other`.
        """
        known = self._coalesced
        if known is None or known[0] != other.serial:
            with _for_training():
                known = self._coalesced = (other.serial, self._coalesce(other))
        return known[1]

    def _coalesce(self, other: 'CSR') -> CoalescedCSR:
        # A stable sort by row keeps each row's columns sorted.
        rows = self.index.index_select(0, other.order)
        order = other.order.index_select(0, self._argsort(rows))
        columns = other.index.to(other._dtype).index_select(0, order)

        is_new = columns.new_ones(columns.numel() + 1, dtype=torch.bool)
        is_new[1:-1] = columns[1:] != columns[:-1]
        is_new.index_fill_(0, self.ptr.long(), True)
        place = is_new.cumsum(0, dtype=self._dtype).sub_(1)
        entry = torch.empty_like(order)
        entry.scatter_(0, order.long(), place[:-1].to(order.dtype))
        if int(place[-1]) < columns.numel():
            columns = columns[is_new[:-1]]
        return CoalescedCSR(place.index_select(0, self.ptr), columns, entry)

    def _argsort(self, index: Tensor) -> Tensor:
        index = index.to(self._dtype)
        order = run_kernel('sort_by_group', index, index=index, size=self.size)
        return order.to(self._dtype)

    def _arange(self, end: int) -> Tensor:
        return torch.arange(end, dtype=self._dtype, device=self.index.device)

    @_lazy
    def buckets(self) -> Buckets:
        r"""The groups, each padded to the next power of two."""
        runs = []
        for power in range((int(self.count.max()) - 1).bit_length() + 1):
            width = 2**power
            fits = (self.count > width // 2) & (self.count <= width)
            runs.append((fits.nonzero().view(-1), width))
        return self.pad([run for run in runs if run[0].numel() > 0])

    def pad(self, runs: list[tuple[Tensor, int]]) -> Buckets:
        r"""Lays out some groups for each width, padded or cut to it."""
        num_elements = self.index.numel()
        shapes, members, slots = [], [], []
        for groups, width in runs:
            rank = torch.arange(width, device=groups.device)
            place = (self.ptr[groups, None] + rank).clamp_(max=num_elements -
                                                           1)
            elements = self.order[place].long()
            elements.masked_fill_(rank >= self.count[groups, None],
                                  num_elements)
            shapes.append((groups.numel(), width))
            members.append(groups)
            slots.append(elements.view(-1))

        slot, member = torch.cat(slots), torch.cat(members)
        return Buckets(shapes, Injection(slot, _invert(slot, num_elements)),
                       Injection(_invert(member, self.size), member))


def check_range(index: Tensor, size: int) -> None:
    check_ends(_ends(index) if index.numel() > 0 else (), size)


def check_ends(ends: Iterable[int], size: int) -> None:
    for end in ends:
        if not 0 <= end < size:
            raise IndexOutOfRange(
                f"index {end} is out of bounds for an output of size "
                f"{size}. Each index must lie in [0, {size})")


def _ends(index: Tensor) -> list[int]:
    if index.is_cpu:  # NumPy has less overhead.
        keys = as_array(index)
        return [int(keys.min()), int(keys.max())]
    return torch.stack(index.aminmax()).tolist()  # One wait for the device.


def _invert(mapping: Tensor, size: int) -> Tensor:
    places = (mapping < size).nonzero().view(-1)
    inverse = mapping.new_full((size, ), mapping.numel())
    inverse[mapping[places]] = places
    return inverse
