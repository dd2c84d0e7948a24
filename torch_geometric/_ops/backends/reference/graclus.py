r"""Pairs nodes one after the other, as `csrc/geometry/graclus.cpp` does."""
import torch
from torch import Tensor


def match(ptr: Tensor, index: Tensor, weight: Tensor | None,
          order: Tensor) -> Tensor:
    starts, ends = ptr.tolist(), index.tolist()
    weights = None if weight is None else weight.tolist()
    out = [-1] * len(order)
    for node in order.tolist():
        if out[node] >= 0:
            continue
        partner, heaviest = node, 0.0
        for edge in range(starts[node], starts[node + 1]):
            if ends[edge] == node or out[ends[edge]] >= 0:
                continue
            if weights is None:
                partner = ends[edge]
                break
            if weights[edge] >= heaviest:
                partner, heaviest = ends[edge], weights[edge]
        out[node] = out[partner] = min(node, partner)
    return torch.tensor(out, dtype=torch.long, device='cpu')
