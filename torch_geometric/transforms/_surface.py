r"""Carries the attributes of a mesh's vertices to points on its faces."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric.data._edit.edges import replace_edges
from torch_geometric.data._edit.rows import row_dim, take_rows
from torch_geometric.data._edit.schema import Levels


def carry_to_points(store: Any, face: Tensor, frac: Tensor) -> None:
    r"""Features are interpolated, and anything else is that of the nearest
    corner. The edges and pairs between the vertices go.
    """
    levels = Levels(store)
    shares = torch.cat([1 - frac.sum(dim=1, keepdim=True), frac], dim=1).t()
    nearest = face.gather(0, shares.argmax(dim=0, keepdim=True))[0]
    values = {}
    for key in levels.nodes:
        value = store[key]
        if key == 'pos':
            continue
        if (isinstance(value, Tensor) and value.is_floating_point()
                and value.layout == torch.strided):
            dim = row_dim(store, key)
            corners = value.movedim(dim, -1)[..., face]
            values[key] = (corners * shares.to(value)).sum(-2).movedim(-1, dim)
        else:
            values[key] = take_rows(store, key, nearest)

    had_count = 'num_nodes' in store
    if 'edge_index' in store:
        replace_edges(store, None)
    for key in levels.of_tables():
        if not key.startswith('face'):
            del store[key]
    store.update(values)
    store.num_nodes = face.size(1) if had_count else None
