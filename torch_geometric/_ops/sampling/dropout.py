r"""Dropout on the CPU, with PyTorch's own bits in a fraction of its time."""
import functools
import threading

import torch
from torch import Tensor

from torch_geometric._ops.dispatch import heuristics
from torch_geometric._ops.dispatch.backends import has_kernel, run_kernel


def dropout_by_kernel(x: Tensor, p: float) -> Tensor | None:
    r"""Returns :obj:`None` where PyTorch's dropout should run."""
    if (heuristics.is_large_on_cpu(x) and 0 < p < 1 and x.is_contiguous()
            and threading.current_thread() is threading.main_thread()
            and has_kernel('draw_dropout', x) and _draws_as_pytorch()):
        return x * run_kernel('draw_dropout', x, like=x, p=p,
                              generator=torch.default_generator)
    return None


@functools.cache
def _draws_as_pytorch() -> bool:
    r"""Some builds draw in another way, and the state's layout is private."""
    ours, theirs = (torch.Generator('cpu').manual_seed(1) for _ in range(2))
    for size in (701, 1300):
        like = torch.empty(size, dtype=torch.float, device='cpu')
        try:
            found = run_kernel('draw_dropout', like, like=like, p=0.3,
                               generator=ours)
        except (IndexError, RuntimeError, ValueError):
            return False
        wanted = like.bernoulli_(1 - 0.3, generator=theirs).div_(1 - 0.3)
        if not (found.equal(wanted)
                and ours.get_state().equal(theirs.get_state())):
            return False
    return True
