import torch.nn.functional as F
from torch import Tensor

from torch_geometric._half import widen


def logistic_loss(logits: Tensor, label: bool) -> Tensor:
    r"""The mean of :obj:`-log(p)` for that label, in float32 or wider.

    Through a sigmoid it would saturate, and lose its gradient.
    """
    return F.softplus(-widen(logits) if label else widen(logits)).mean()
