r"""The one cache of plans, shared by all layers and by backward."""
import os
import threading

import torch
from torch import Tensor

from torch_geometric._ordered.plan import Plan


class PlanCache:
    r"""Keeps the plans used last, and finds them by the index's content.

    Identity would not do: layers build a new index at each call, and an edit
    through NumPy leaves no trace on the tensor.
    """
    def __init__(self, max_plans: int = 16, max_bytes: int = 2**29) -> None:
        self.max_plans = max_plans
        self.max_bytes = max_bytes
        self.reset()

    def reset(self) -> None:
        # A new lock, since a forked child may inherit one that is held.
        self._lock = threading.Lock()
        self._keys: dict[Plan, tuple] = {}  # The least recently used first.

    def __len__(self) -> int:
        return len(self._keys)

    def get(self, index: Tensor, size: int) -> Plan:
        stream = torch.cuda.current_stream(
            index.device) if index.is_cuda else None
        key = (index.device, stream, index.dtype, index.numel(), size)

        with self._lock:
            candidates = [p for p, k in self._keys.items() if k == key]
        for plan in reversed(candidates):
            if torch.equal(plan.index, index):
                break
        else:
            plan = Plan.build(index, size)

        if plan.max_bytes <= self.max_bytes:
            self._keep(plan, key)
        return plan

    def _keep(self, plan: Plan, key: tuple) -> None:
        with self._lock:
            self._keys.pop(plan, None)
            self._keys[plan] = key
            while (len(self._keys) > self.max_plans
                   or sum(p.max_bytes for p in self._keys) > self.max_bytes):
                del self._keys[next(iter(self._keys))]


PLANS = PlanCache()

if hasattr(os, 'register_at_fork'):
    os.register_at_fork(after_in_child=PLANS.reset)
