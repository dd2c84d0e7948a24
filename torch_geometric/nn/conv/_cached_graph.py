r"""Warns when a layer with `cached=True` is given another graph."""
import weakref
from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_geometric._torch import (
    as_array,
    count_edits,
    count_entries,
    is_eager,
    is_recorded,
)
from torch_geometric._validation import caution
from torch_geometric.edge_index import EdgeIndex
from torch_geometric.nn.conv import MessagePassing

# A larger graph is first compared by a few evenly spaced edges.
_MAX_EDGES_TO_COMPARE, _NUM_SAMPLES = 2**12, 16


class _Graph(NamedTuple):
    r"""What is known of the edges that a layer has cached."""
    length: int | None
    tensor: Any = None  # A weak reference, and how often it was edited.
    samples: bytes | None = None
    sums: tuple[int, ...] | None = None  # The same in any order.


# `None` stands for a layer that has had its warning.
_GRAPHS: 'weakref.WeakKeyDictionary[MessagePassing, _Graph | None]'
_GRAPHS = weakref.WeakKeyDictionary()


def warn_of_new_graph(layer: MessagePassing, edge_index: Any) -> None:
    r"""Reads all edges only when they fill the cache, or seem to differ."""
    if is_recorded():
        return
    state = vars(layer)
    if not state.get('cached'):
        return

    # Each form of the edges has a cache of its own.
    own = ('_cached_edge_index'
           if isinstance(edge_index, Tensor) else '_cached_adj_t')
    if (state.get(own) is None and state.get('_cached_x') is None
            and state.get('_cached_h') is None):
        if _uses_cache(layer):
            graph = _glance(edge_index)
            _GRAPHS[layer] = graph._replace(tensor=_identity(edge_index),
                                            sums=_sums(edge_index))
    elif (cached := _GRAPHS.get(layer)) and _differ(cached, edge_index):
        _GRAPHS[layer] = None
        caution(
            f"'{type(layer).__name__}' has 'cached=True' and was given "
            f"another graph, so it answers for the first one. Set "
            f"'cached=False' unless the graph never changes", stacklevel=5)


def _uses_cache(layer: MessagePassing) -> bool:
    if hasattr(layer, 'aggregators'):
        return 'symnorm' in layer.aggregators or layer.add_self_loops
    return getattr(layer, 'normalize', True)


def _differ(cached: _Graph, edges: Any) -> bool:
    if (cached.tensor is not None and cached.tensor[0]() is edges
            and cached.tensor[1] == count_edits(edges)):
        return False
    graph = _glance(edges)
    if graph.length is None or cached.length is None:
        return False
    if graph.length != cached.length:
        return True
    if graph.samples is None or cached.samples in (None, graph.samples):
        return False
    return _sums(edges) != cached.sums


def _identity(edges: Any) -> tuple | None:
    if not isinstance(edges, Tensor) or edges.is_inference():
        return None
    return weakref.ref(edges), count_edits(edges)


def _glance(edges: Any) -> _Graph:
    if not isinstance(edges, Tensor):
        return _Graph(edges.nnz() if hasattr(edges, 'nnz') else None)
    if edges.layout != torch.strided:
        return _Graph(count_entries(edges))
    if (array := _on_host(edges)) is None:
        return _Graph(edges.size(-1))
    count = array.shape[1]
    step = 1 if count <= _MAX_EDGES_TO_COMPARE else count // _NUM_SAMPLES
    return _Graph(count, samples=array[:, ::step].tobytes())


def _sums(edges: Any) -> tuple[int, ...] | None:
    if (array := _on_host(edges)) is None:
        return None
    source, target = array.astype('int64', copy=False)
    return (source.sum(), target.sum(), source @ target)


def _on_host(edges: Any) -> Any:
    r"""Returns the edges as an array, if that needs no wait for a device."""
    edges = edges.as_tensor() if isinstance(edges, EdgeIndex) else edges
    if (is_eager(edges) and edges.is_cpu and edges.shape[:-1] == (2, )
            and edges.dtype in (torch.int32, torch.int64)):
        return as_array(edges)
    return None
