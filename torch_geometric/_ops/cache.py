r"""The one cache of plans, shared by all layers and by backward."""
import os
import threading
import weakref

import numpy as np
import torch
import xxhash
from torch import Tensor

from torch_geometric._ops.plan import Plan
from torch_geometric._runtime import as_array

_PLANS_OF_A_GRAPH = 3  # Its sources, its targets, and its types or edge rows.
_MAX_PINNED = 2 * _PLANS_OF_A_GRAPH  # One graph to train on, and one to test.


class PlanCache:
    r"""Keeps the plans used last, and finds them by the index's content.

    Identity would not do: layers build a new index at each call, and an edit
    through NumPy leaves no trace on the tensor.

    Args:
        limits: Pairs of a number of plans and a number of bytes. The cache
            stays within one of them: a few large plans for full graphs, or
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
        self._plans: dict[tuple, Plan] = {}  # The least recently used first.
        self._bytes = 0
        self._pinned: dict[tuple, Plan] = {}

    def __len__(self) -> int:
        return len(self._plans)

    def get(self, index: Tensor, size: int) -> Plan:
        r"""The last plans of graphs that are too large for the cache stay
        while their index lives.
        """
        key = _key(index, size)
        plan = self._plans.get(key) or self._pinned.get(key)
        if plan is None or not (index.is_cpu or plan.index.equal(index)):
            plan = Plan(index, size)
        if self._fits(2, 2 * plan.max_bytes):  # Or it would evict its pair.
            self._keep(key, plan)
        if not self._fits(1, _PLANS_OF_A_GRAPH * plan.max_bytes):
            self._pin(key, plan, index)
        return plan

    def _pin(self, key: tuple, plan: Plan, index: Tensor) -> None:
        # With no lock, since a finalizer may run at any time.
        if self._pinned.pop(key, None) is None:
            owner = index.as_tensor() if hasattr(index, 'as_tensor') else index
            weakref.finalize(owner.untyped_storage(), self._pinned.pop, key,
                             None)
        self._pinned[key] = plan
        for oldest in list(self._pinned)[:-_MAX_PINNED]:
            self._pinned.pop(oldest, None)

    def _keep(self, key: tuple, plan: Plan) -> None:
        with self._lock:
            # Plans of one key are of one size.
            if self._plans.pop(key, None) is None:
                self._bytes += plan.max_bytes
            self._plans[key] = plan
            while not self._fits(len(self._plans), self._bytes):
                oldest = self._plans.pop(next(iter(self._plans)))
                self._bytes -= oldest.max_bytes

    def _fits(self, num_plans: int, num_bytes: int) -> bool:
        return any(num_plans <= max_plans and num_bytes <= max_bytes
                   for max_plans, max_bytes in self.limits)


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


PLANS = PlanCache()

if hasattr(os, 'register_at_fork'):
    os.register_at_fork(after_in_child=PLANS.reset)
