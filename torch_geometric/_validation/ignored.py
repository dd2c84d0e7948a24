r"""Warns of input that a layer takes and does not read."""
from typing import Any

import torch

from torch_geometric._torch import is_recorded
from torch_geometric._validation import caution


def warn_of_edge_attr(layer: torch.nn.Module, base: type,
                      edge_attr: Any) -> None:
    if (edge_attr is None or layer.lin_edge is not None or is_recorded()
            or layer._edge_update_forward_pre_hooks
            or layer._edge_update_forward_hooks):
        return
    # A subclass may read them by itself.
    if all(
            getattr(getattr(layer, name), '__func__', None) is getattr(
                base, name) for name in ('forward', 'edge_update')):
        caution(
            f"'{type(layer).__name__}' ignores 'edge_attr', since it was "
            f"built without 'edge_dim'. Set 'edge_dim' to the number of edge "
            f"features", stacklevel=5)
