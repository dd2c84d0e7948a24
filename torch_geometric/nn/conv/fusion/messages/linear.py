r"""Tells when a fused form may use a linear module's weight in its place."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops import heuristics
from torch_geometric._unchanged import is_unchanged
from torch_geometric.nn.dense.linear import Linear


def is_bare(lin: Any) -> bool:
    r"""Whether its product is all that a call does, and nobody else sees the
    result.
    """
    return is_unchanged(lin, Linear)


def can_stand_in(lin: Any, rows: Tensor) -> bool:
    r"""Whether its weight and bias give what a call on the matrix would."""
    if type(lin) is not Linear or not rows.is_floating_point():
        return False
    # The first call of a lazy layer must take the same path as the next.
    if not torch.compiler.is_compiling() and hasattr(lin, '_hook'):
        lin.initialize_parameters(lin, (rows, ))
    return (is_bare(lin) and heuristics.why_plain(lin.weight) is None
            and rows.size(1) == lin.weight.size(1))


def saved_operands(lin: Linear, rows: Tensor) -> tuple[Tensor, Tensor]:
    r"""Returns the rows and the weight, for a backward that reads both where
    that of :obj:`lin` would not.
    """
    if torch.is_grad_enabled() and not lin.weight.requires_grad:
        rows = rows.clone()
    return rows, lin.weight.clone()


def result_dtype(lin: Linear, rows: Tensor) -> torch.dtype:
    r"""It follows autocast, and raises for types that do not match."""
    return torch.nn.functional.linear(rows[:0].detach(),
                                      lin.weight.detach()).dtype
