r"""The factors of dropout, as PyTorch draws them."""
import torch
from torch import Tensor


def draw_dropout(like: Tensor, p: float, generator: torch.Generator) -> Tensor:
    kept = torch.empty_like(like).bernoulli_(1 - p, generator=generator)
    return kept.div_(1 - p)
