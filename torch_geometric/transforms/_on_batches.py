r"""Applies a transform to a :class:`Batch`, and keeps the batch in order."""
import copy
from typing import Any

import torch
from torch import Tensor

from torch_geometric import corrections
from torch_geometric.data._edit.batch import (
    graph_of_nodes,
    is_collated,
    mark_stale,
    pointer,
)
from torch_geometric.data._edit.slices import graph_by_graph


@property  # type: ignore
def scales_by_largest(transform: Any) -> bool:
    return transform.norm and transform.max is None


def differ_in_smallest(batch: Any, attrs: list[str]) -> bool:
    r"""Whether the graphs reach to other depths below zero in :obj:`attrs`."""
    for store in batch.stores:
        for key, value in store.items(*attrs):
            graphs = graph_of_nodes(store)
            if (graphs is None or key != 'x' or value.layout != torch.strided
                    or value.dim() < 2 or len(value) != len(graphs)
                    or batch.__cat_dim__(key, value, store) != 0):
                return True
            if value.numel() == 0:
                continue
            least = value.flatten(1).amin(1).clamp(max=0)
            with_least = graphs[least == least.min()]
            if len(with_least.unique()) < len(graphs.unique()):
                return True
    return False


def _would_mix(transform: Any, batch: Any) -> bool:
    mixes = transform._mixes_graphs
    return mixes(batch) if callable(mixes) else mixes


def transform_batch(transform: Any, batch: Any) -> Any:
    if not is_collated(batch):
        return transform.forward(copy.copy(batch))
    if (batch.num_graphs > 1 and corrections._result_mode() != 'stock'
            and _would_mix(transform, batch)):
        return graph_by_graph(batch, transform.forward)

    out = transform.forward(copy.copy(batch))
    for result in out if isinstance(out, (tuple, list)) else [out]:
        if is_collated(result):
            _note_edits(batch, result)
    return out


def _note_edits(batch: Any, result: Any) -> None:
    before = {store._key: store for store in batch.stores}
    if all(_is_alike(before.get(s._key, {}), s) for s in result.stores):
        return
    for store in result.node_stores:
        old = before.get(store._key, {})
        if 'ptr' in old:
            vars(store).setdefault('_collated_ptr', old['ptr'])
        if 'ptr' in store and store.get('batch') is not old.get('batch'):
            _count_nodes(store, result.num_graphs)
    mark_stale(result)


def _is_alike(old: Any, new: Any) -> bool:
    r"""Whether at most the values of features have changed."""
    return all(key in old and (value is old[key] or (
        isinstance(value, Tensor) and isinstance(old[key], Tensor)
        and value.is_floating_point() and not value.is_nested
        and value.shape == old[key].shape))
               for key, value in new.items())  # yapf: disable


def _count_nodes(store: Any, num_graphs: int) -> None:
    graphs = graph_of_nodes(store)
    # Padding comes last, and belongs to no graph's range.
    if graphs is not None and (graphs[:-1] <= graphs[1:]).all() and (
            len(graphs) == 0 or 0 <= graphs[0] <= graphs[-1] < num_graphs):
        store.ptr = pointer(graphs, num_graphs).to(store.ptr)
