r"""Keeps a :class:`Batch` in order while its nodes and edges are edited.

An edit only marks the slices as stale. They are made anew when a graph is
asked for, which most programs never do.
"""
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric.data._edit.schema import (
    EDGE,
    NODE,
    Levels,
    Unfolded,
    collated,
    edges_of,
    ends_of,
    follower_keys,
    is_index,
    is_named_for_edges,
    node_store,
    plain,
)
from torch_geometric.utils import cumsum


def is_batch(data: Any) -> bool:
    return hasattr(type(data), 'get_example')


def is_collated(data: Any) -> bool:
    return is_batch(data) and '_slice_dict' in vars(data.stores[0])


def is_marked(batch: Any) -> bool:
    return '_has_stale_slices' in vars(batch.stores[0])


def mark_stale(batch: Any) -> None:
    r"""Call it before the edit, while :obj:`ptr` still fits the slices."""
    batch.stores[0]._has_stale_slices = True
    for store in batch.node_stores:
        if 'ptr' in store:
            vars(store).setdefault('_collated_ptr', store.ptr)


def rename_slices(data: Any, name: str, new_name: str) -> None:
    r"""Follows a node type of a :class:`HeteroData` to its new name."""
    def renamed(key: Any) -> Any:
        if not isinstance(key, tuple):
            return new_name if key == name else key
        return renamed(key[0]), key[1], renamed(key[2])

    top = vars(data.stores[0])
    for table in top.keys() & {'_slice_dict', '_inc_dict'}:
        top[table] = {renamed(key): x for key, x in top[table].items()}


def graph_of_nodes(store: Any) -> Tensor | None:
    vector: Any = None if store is None else store.get('batch')
    if not is_index(vector) or vector.dim() != 1:
        return None
    starts = collated(store, '_inc_dict').get('batch')
    if 'ptr' not in store and isinstance(starts, Tensor):  # Batches, batched.
        return torch.bucketize(vector, starts.to(vector), right=True) - 1
    return plain(vector).long()


def graph_of_edges(store: Any) -> Tensor | None:
    graphs = graph_of_nodes(node_store(store, ends_of(store)[0]))
    edges = edges_of(store)
    if graphs is None or edges is None or (
            edges.numel() > 0
            and not (edges[0].min() >= 0 and edges[0].max() < len(graphs))):
        return None
    return graphs[edges[0].to(graphs.device)]


def _graph_of(level: str, store: Any) -> Tensor | None:
    return graph_of_nodes(store) if level == NODE else graph_of_edges(store)


def pointer(graphs: Tensor, num_graphs: int) -> Tensor:
    return cumsum(torch.bincount(graphs, minlength=num_graphs))


def keep_graphs(batch: Any, coarse: Any) -> None:
    r"""Tells a batch that was made from another which graphs it has."""
    if not is_collated(batch) or coarse.batch is None or 'ptr' not in batch:
        return
    vars(coarse._store).update(_num_graphs=batch.num_graphs, _slice_dict={},
                               _inc_dict={}, _has_stale_slices=True)
    coarse.ptr = pointer(coarse.batch, batch.num_graphs)


@contextmanager
def editing(data: Any) -> Iterator[None]:
    r"""Surrounds an edit of any data object. Inside, a batch has one list
    where it had one for each graph.
    """
    if not is_batch(data):
        yield
        return
    mark_stale(data)
    vectors = [(store, store.get('batch')) for store in data.node_stores]
    lists = [(store, key, level, type(store[key][0]))
             for store in data.stores if is_collated(data)
             for key, level in list(_per_graph_lists(store))]  # yapf: disable
    for store, key, level, _ in lists:
        store[key] = _unfold(store, key, level)
    followed = [(store, _followed_levels(store)) for store in data.stores]

    yield

    for store, key, level, kind in lists:
        if key in store:
            store[key] = _fold(store, key, level, kind)
    for store, vector in vectors:
        if store.get('batch') is not vector:
            _count_nodes_anew(store, vector)
    for store, levels in followed:
        for key, level in levels.items():
            graphs = _graph_of(level, store) if key in store else None
            store[f'{key}_batch'] = graphs
            store[f'{key}_ptr'] = (None if graphs is None else pointer(
                graphs, data.num_graphs))


def _count_nodes_anew(store: Any, old_vector: Any) -> None:
    data, graphs = store._parent(), graph_of_nodes(store)
    top = vars(data.stores[0])
    if '_num_graphs' not in top and 'ptr' not in store:
        if is_index(old_vector) and old_vector.numel() > 0:
            top['_num_graphs'] = int(old_vector.max()) + 1
    if 'ptr' in store and graphs is not None:
        store.ptr = pointer(graphs, len(store.ptr) - 1).to(store.ptr)


def _followed_levels(store: Any) -> dict[str, str]:
    keys = [name[:-4] for name in follower_keys(store)[1::2]]
    if len(keys) == 0:
        return {}
    levels = Levels(store)
    found = dict.fromkeys(levels.nodes, NODE) | dict.fromkeys(
        [*levels.edges, 'edge_index'], EDGE)
    return {key: found[key] for key in keys if key in found}


def _is_sequence(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, (list, tuple))


def _per_graph_lists(store: Any) -> Iterator[tuple[str, str]]:
    r"""Finds the lists that have an entry for each node or edge of a graph."""
    size = store._parent().num_graphs
    for key, value in store.items():
        if not (isinstance(value, list) and len(value) == size > 0
                and all(map(_is_sequence, value))):
            continue
        order = (EDGE, NODE) if is_named_for_edges(key) else (NODE, EDGE)
        for level in order:
            graphs = _graph_of(level, store)
            if graphs is not None and list(map(len, value)) == torch.bincount(
                    graphs, minlength=size).tolist():
                yield key, level
                break


def _unfold(store: Any, key: str, level: str) -> Unfolded:
    graphs = _graph_of(level, store)
    assert graphs is not None
    items = [iter(value) for value in store[key]]
    out = Unfolded(next(items[graph]) for graph in graphs.tolist())
    out.level = level
    return out


def _fold(store: Any, key: str, level: str, kind: type) -> list | None:
    graphs = _graph_of(level, store)
    if graphs is None:
        return None
    out: list[list] = [[] for _ in range(store._parent().num_graphs)]
    for item, graph in zip(store[key], graphs.tolist(), strict=True):
        out[graph].append(item)
    return [np.array(x) for x in out] if kind is np.ndarray else out
