from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._precision import widen


def logistic_loss(logits: Tensor, label: bool) -> Tensor:
    r"""The mean of :obj:`-log(p)` for that label, in float32 or wider.

    Through a sigmoid it would saturate, and lose its gradient.
    """
    return F.softplus(-widen(logits) if label else widen(logits)).mean()


def probability_loss(p: Tensor, label: bool, eps: float) -> Tensor:
    r"""The same from probabilities, for a user's own score, which may have no
    logits to give.
    """
    return -torch.log((widen(p) if label else 1 - widen(p)) + eps).mean()


def runs_as_written(owner: object, method: Callable) -> bool:
    r"""Whether :obj:`owner` still has :obj:`method`, and not another."""
    bound = getattr(owner, method.__name__, None)
    return getattr(bound, '__func__', None) is method
