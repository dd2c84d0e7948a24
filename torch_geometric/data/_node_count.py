r"""Reads the number of nodes from attributes that have "node" in their name.

Such a name may as well stand for some of the nodes, as :obj:`seed_nodes` does.
"""
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from torch_geometric import EdgeIndex
from torch_geometric._torch import count_edits, is_eager
from torch_geometric.typing import SparseTensor, TensorFrame

_FOR_EACH_NODE = ('node_feat', 'node_attr', 'node_type')

# Loaders ask at each batch, and must not read the whole graph for it.
_BOUNDS = WeakIdKeyDictionary()


def count_named_rows(store: Any) -> int | None:
    r"""Returns :obj:`None` if none has as many rows as the edges need."""
    counts = {
        key: count
        for key, value in store.items()
        if 'node' in key and (count := _rows(store, key, value)) is not None
    }
    for key, count in counts.items():
        if key.startswith(_FOR_EACH_NODE):
            return count
    if not counts:
        return None
    needed = _count_needed(store)
    return next((n for n in counts.values() if n >= needed), None)


def _rows(store: Any, key: str, value: Any) -> int | None:
    if isinstance(value, (Tensor, np.ndarray)) and value.ndim > 0:
        return value.shape[store._parent().__cat_dim__(key, value, store)]
    return value.num_rows if isinstance(value, TensorFrame) else None


def _count_needed(store: Any) -> int:
    from torch_geometric.data import Data, HeteroData

    parent = store._parent()
    # With a rule of its own, a class may mean something else by an edge.
    if getattr(type(parent), '__inc__',
               None) not in (Data.__inc__, HeteroData.__inc__):
        return 0
    return max((size for edges in parent.edge_stores
                for end, size in zip((0, -1), _sizes(edges), strict=True)
                if store._key is None or edges._key[end] == store._key),
               default=0)


def _sizes(store: Any) -> list[int]:
    for key, order in [('adj', (0, 1)), ('adj_t', (1, 0))]:
        matrix = store.get(key)
        if isinstance(matrix, (Tensor, SparseTensor)) and matrix.dim() == 2:
            return [matrix.size(dim) for dim in order]

    edges = store.get('edge_index')
    if isinstance(edges, EdgeIndex):
        if None not in edges.sparse_size():
            return list(edges.sparse_size())
        edges = edges.as_tensor()
    if (not is_eager(edges) or edges.shape[:-1] != (2, ) or edges.numel() == 0
            or edges.dtype not in (torch.int32, torch.int64)):
        return [0, 0]
    edits = 0 if edges.is_inference() else count_edits(edges)
    if _BOUNDS.get(edges, [None])[0] != edits:
        _BOUNDS[edges] = (edits, (edges.amax(dim=1) + 1).tolist())
    return _BOUNDS[edges][1]
