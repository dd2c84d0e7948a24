r"""The one cache of CSRs, shared by all layers and by backward."""
import contextlib
import os
import threading
import weakref
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
import xxhash
from torch import Tensor

from torch_geometric._ops.dispatch import devices
from torch_geometric._ops.sparse.csr import CSR, check_ends
from torch_geometric._ops.sparse.fingerprint import (
    Fingerprint,
    can_remember,
    fingerprint,
    is_known,
    is_row_of,
    view_of,
    with_other_end,
)
from torch_geometric._ops.sparse.layer_call import (
    LayerCall,
    current_budget,
    current_call,
)
from torch_geometric._torch import as_array, in_memory

_CSRS_OF_A_GRAPH = 3  # Its sources, its targets, and its types or edge rows.
_MAX_PINNED = 2 * _CSRS_OF_A_GRAPH  # One graph to train on, and one to test.
_MAX_UNUSED_BYTES_ON_DEVICES = 2**25
_PIECE = 2**19  # Entries of an index, whose digest pays for a thread.


class _Pinned(NamedTuple):
    csr: CSR
    users: set[weakref.ref]  # The memory of indices, and calls of layers.


class CSRCache:
    r"""Keeps the CSRs used last, and finds them by the index's content.

    Identity would not do: layers build a new index at each call, and an edit
    through NumPy leaves no trace on the tensor.

    A CSR that is on a device, or too large for the cache, is pinned for as
    long as a graph uses it. Few others stay on a device, since the allocator
    cannot ask for their memory.

    Args:
        limits: Pairs of a number of CSRs and a number of bytes. The cache
            stays within one of them: a few large CSRs for full graphs, or
            many small ones for the relations of a heterogeneous graph.
    """
    def __init__(
        self,
        limits: tuple[tuple[int, int], ...] = ((16, 2**30), (256, 2**25)),
    ) -> None:
        self.limits = limits
        self.reset()

    def reset(self) -> None:
        # A new lock, since a forked child may inherit one that is held.
        self._lock = threading.Lock()
        # In each, the least recently used comes first.
        self._kept: dict[tuple, CSR] = {}
        self._kept_on_devices: dict[tuple, CSR] = {}
        self._pinned: dict[tuple, _Pinned] = {}
        self._bytes = 0

    def clear(self) -> None:
        with self._lock:
            for entries in (self._kept, self._kept_on_devices, self._pinned):
                entries.clear()
            self._bytes = 0

    def __len__(self) -> int:
        return len(self._kept)

    def get(self, index: Tensor, size: int) -> CSR:
        index = in_memory(index)
        if not index.is_cpu:
            call = current_call()
            return self._get_on_device(index, size, fingerprint(index, call),
                                       call)
        key = (index.dtype, size, _digest(index))
        csr = self._find(key, self._kept) or CSR(index, size)
        if self._fits(2, 2 * csr.max_bytes):  # Or it would evict its pair.
            self._keep(key, csr)
        if not self._fits(1, _CSRS_OF_A_GRAPH * csr.max_bytes):
            self._pin(key, csr, index, current_call())
        return csr

    def get_in_layer(self, index: Tensor, size: int) -> CSR:
        r"""On CUDA, a layer synchronises once, for all graphs that it was
        given. It sorts its other indices for this call alone.
        """
        if (index.is_cpu or not devices.sorts_without_host(index)
                or (budget := current_budget()) is None or index.numel() == 0
                or size == 0):
            return self.get(index, size)
        index, call = in_memory(index), budget.call
        if not can_remember(index, call):
            return self.get(index, size)

        graphs: list[Tensor] = []
        if not is_known(index, call):
            is_given = any(is_row_of(index, graph) for graph in budget.graphs)
            is_of_edges = len(with_other_end(index)) == 2
            if not (is_given or budget.allows(len(index), size, is_of_edges)):
                csrs = budget.csrs.setdefault(index.untyped_storage(), {})
                if (key := (view_of(index), size)) not in csrs:
                    csrs[key] = CSR.for_one_call(index, size)
                return csrs[key]
            budget.lengths.add(len(index))
            if is_given or len(budget.graphs) > 1:
                graphs = budget.graphs
        return self._get_on_device(index, size,
                                   fingerprint(index, call, graphs), call)

    def _get_on_device(self, index: Tensor, size: int, found: Fingerprint,
                       call: LayerCall | None) -> CSR:
        (ends, digest), device = found, index.device
        check_ends(ends, size)
        stream = torch.cuda.current_stream(device) if index.is_cuda else None
        key = (device, stream, index.dtype, len(index), size, digest)
        kept = self._kept_on_devices
        csr = self._find(key, kept) or CSR(index, size, is_checked=True)
        if 2 * csr.max_bytes <= _MAX_UNUSED_BYTES_ON_DEVICES:
            with self._lock:
                kept.pop(key, None)
                kept[key] = csr
                while (not self._fits(len(kept), total := _bytes(
                        kept.values()))
                       or total > _MAX_UNUSED_BYTES_ON_DEVICES) and kept:
                    del kept[next(iter(kept))]
        self._pin(key, csr, index, call)
        return csr

    def _find(self, key: tuple, kept: dict[tuple, CSR]) -> CSR | None:
        pinned = self._pinned.get(key)
        return kept.get(key) if pinned is None else pinned.csr

    def _pin(self, key: tuple, csr: CSR, index: Tensor,
             call: LayerCall | None) -> None:
        # With no lock, since a user may die at any time.
        pinned = self._pinned

        def release(user: weakref.ref) -> None:
            if (entry := pinned.get(key)) is not None:
                entry.users.discard(user)
                if not entry.users:
                    pinned.pop(key, None)

        entry = pinned.get(key) or _Pinned(csr, set())
        for user in (index.untyped_storage(), call):
            if user is not None:
                entry.users.add(weakref.ref(user, release))
        is_new = pinned.pop(key, None) is None
        pinned[key] = entry
        while is_new and len(entries := pinned.copy()) > _MAX_PINNED:
            total = _bytes(entry.csr for entry in entries.values())
            if not index.is_cpu and self._fits(len(entries), total):
                break
            pinned.pop(next(iter(entries)), None)

    def _keep(self, key: tuple, csr: CSR) -> None:
        with self._lock:
            # CSRs of one key are of one size.
            if self._kept.pop(key, None) is None:
                self._bytes += csr.max_bytes
            self._kept[key] = csr
            while not self._fits(len(self._kept), self._bytes):
                oldest = self._kept.pop(next(iter(self._kept)))
                self._bytes -= oldest.max_bytes

    def _fits(self, num_entries: int, num_bytes: int) -> bool:
        return any(num_entries <= max_entries and num_bytes <= max_bytes
                   for max_entries, max_bytes in self.limits)


def _digest(index: Tensor) -> bytes:
    r"""The pieces are the same for any number of threads."""
    values = np.ascontiguousarray(as_array(index))
    if len(values) < 2 * _PIECE:
        return xxhash.xxh3_128_digest(values.data)
    pieces = np.array_split(values, len(values) // _PIECE)
    if (threads := torch.get_num_threads()) > 1:
        # No thread starts while Python shuts down.
        with contextlib.suppress(RuntimeError), ThreadPoolExecutor(
                threads) as pool:
            return b''.join(pool.map(_digest_piece, pieces))
    return b''.join(map(_digest_piece, pieces))


def _digest_piece(values: np.ndarray) -> bytes:
    state = xxhash.xxh3_128()
    state.update(values.data)  # This releases the GIL.
    return state.digest()


def _bytes(entries: Iterable[CSR]) -> int:
    return sum(csr.max_bytes for csr in entries)


CSR_CACHE = CSRCache()
empty_cache = CSR_CACHE.clear


def cached_csr(index: Tensor, size: int) -> CSR:
    return CSR_CACHE.get(index, size)


if hasattr(os, 'register_at_fork'):
    os.register_at_fork(after_in_child=CSR_CACHE.reset)
