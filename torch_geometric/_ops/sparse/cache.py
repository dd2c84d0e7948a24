r"""The one cache of CSRs, shared by all layers and by backward."""
import os
import threading
import weakref

import numpy as np
import torch
import xxhash
from torch import Tensor

from torch_geometric._ops.sparse.csr import CSR
from torch_geometric._torch import as_array, in_memory

_CSRS_OF_A_GRAPH = 3  # Its sources, its targets, and its types or edge rows.
_MAX_PINNED = 2 * _CSRS_OF_A_GRAPH  # One graph to train on, and one to test.


class CSRCache:
    r"""Keeps the CSRs used last, and finds them by the index's content.

    Identity would not do: layers build a new index at each call, and an edit
    through NumPy leaves no trace on the tensor.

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
        self._kept: dict[tuple, CSR] = {}  # The least recently used first.
        self._bytes = 0
        self._pinned: dict[tuple, CSR] = {}

    def __len__(self) -> int:
        return len(self._kept)

    def get(self, index: Tensor, size: int) -> CSR:
        r"""The last CSRs of graphs that are too large for the cache stay
        while their index lives.
        """
        key = _key(index, size)
        csr = self._kept.get(key) or self._pinned.get(key)
        if csr is None or not (index.is_cpu or csr.index.equal(index)):
            csr = CSR(index, size)
        if self._fits(2, 2 * csr.max_bytes):  # Or it would evict its pair.
            self._keep(key, csr)
        if not self._fits(1, _CSRS_OF_A_GRAPH * csr.max_bytes):
            self._pin(key, csr, index)
        return csr

    def _pin(self, key: tuple, csr: CSR, index: Tensor) -> None:
        # With no lock, since a finalizer may run at any time.
        if self._pinned.pop(key, None) is None:
            owner = in_memory(index)
            weakref.finalize(owner.untyped_storage(), self._pinned.pop, key,
                             None)
        self._pinned[key] = csr
        for oldest in list(self._pinned)[:-_MAX_PINNED]:
            self._pinned.pop(oldest, None)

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


def _key(index: Tensor, size: int) -> tuple:
    r"""On the CPU it holds a 128-bit digest, which is a third of the cost of a
    comparison. Elsewhere it holds samples, and the rest is compared.
    """
    key = (index.device, index.dtype, index.numel(), size)
    if index.is_cpu:
        values = np.ascontiguousarray(as_array(index))
        return (*key, xxhash.xxh3_128_digest(values.data))
    stream = torch.cuda.current_stream(index.device) if index.is_cuda else None
    return (*key, stream, *index[::index.numel() // 32 + 1].tolist())


CSR_CACHE = CSRCache()

if hasattr(os, 'register_at_fork'):
    os.register_at_fork(after_in_child=CSR_CACHE.reset)
