r"""Warns of inputs that a layer is about to overlook."""
import weakref
from typing import Any

import torch
from torch import Tensor

from torch_geometric import is_compiling, warnings
from torch_geometric._ordered.dispatch import runs_eagerly
from torch_geometric.edge_index import EdgeIndex

_CACHES = ('_cached_edge_index', '_cached_adj_t', '_cached_x', '_cached_h')
_GRAPHS: 'weakref.WeakKeyDictionary[Any, tuple]' = weakref.WeakKeyDictionary()


def warn_of_new_graph(layer: Any, edge_index: Any) -> None:
    if not layer.cached or is_compiling() or torch.jit.is_tracing():
        return

    graph = _describe(edge_index)
    if all(getattr(layer, name, None) is None for name in _CACHES):
        _GRAPHS[layer] = graph
    elif any(old != new
             for old, new in zip(_GRAPHS.get(layer, ()), graph, strict=False)):
        warnings.warn(
            f"'{type(layer).__name__}' has 'cached=True' and was given "
            f"another graph, so it answers for the first one. Set "
            f"'cached=False' unless the graph never changes")


def warn_of_edge_attr(layer: Any, edge_attr: Any) -> None:
    if edge_attr is not None and layer.lin_edge is None:
        warnings.warn(f"'{type(layer).__name__}' ignores 'edge_attr', since "
                      f"it was built without 'edge_dim'. Set 'edge_dim' to "
                      f"the number of edge features")


def _describe(edges: Any) -> tuple:
    if not isinstance(edges, Tensor):
        return (edges.nnz(), ) if hasattr(edges, 'nnz') else ()
    if edges.layout != torch.strided:
        return (edges._nnz(), )
    edges = edges.as_tensor() if isinstance(edges, EdgeIndex) else edges
    if not edges.is_cpu or not runs_eagerly(edges) or edges.dim() != 2:
        return (edges.size(-1), )  # Its values would wait for the device.
    # Sums over each row and over both: the order of the edges is no matter.
    array = edges.detach().numpy().astype('int64', copy=False)
    source, target = array[0], array[-1]
    return (edges.size(1), source.sum(), target.sum(), source @ target)
