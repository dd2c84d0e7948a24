r"""Finds graphs that collating would mix up, or lose parts of, in silence."""
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric._validation import checks_are_on, refuse
from torch_geometric.data.storage import N_KEYS


def check_same_keys(data_list: Sequence[Any], key_to_stores: Mapping[Any,
                                                                     list],
                    excluded: set[str], is_batch: bool) -> None:
    for key, stores in key_to_stores.items():
        if len(stores) < len(data_list):
            _check_missing_type(key, data_list, stores, excluded, is_batch)

        first = vars(stores[0])['_mapping'].keys()
        for i, store in enumerate(stores):
            keys = vars(store)['_mapping'].keys()
            if keys != first and (lost := _lost(store, first, excluded)):
                _refuse_loss(i, lost)


def check_same_parts(key: str, values: Sequence[Any]) -> None:
    r"""For an attribute that is a dictionary, or a list of tensors."""
    first = values[0]
    for i, value in enumerate(values):
        if isinstance(first, Mapping) and isinstance(value, Mapping):
            lost = [part for part in value if part not in first]
        else:
            lost = list(range(len(first), len(value)))
        if lost:
            _refuse_loss(i, [f'{key}[{part}]' for part in lost])


def _refuse_loss(graph: int, names: list[str]) -> None:
    refuse(f"Graph {graph} has {names}, which the first graph lacks, so the "
           f"batch would drop them. Give each graph the same attributes, or "
           f"set 'exclude_keys'")


def _lost(store: Any, kept: Any, excluded: set[str]) -> list[str]:
    lost = set(store.keys()) - kept - excluded - {'ptr'}
    if 'num_nodes' in lost and any(
            _rows(store, name) == store['num_nodes']
            for name in kept & set(store.keys())
            if name in N_KEYS or 'node' in name):
        lost.remove('num_nodes')  # An attribute that stays tells the same.
    return sorted(lost)


def _rows(store: Any, name: str) -> int | None:
    value = store[name]
    if not isinstance(value, (Tensor, np.ndarray)) or value.ndim == 0:
        return None
    dim = store._parent().__cat_dim__(name, value, store)
    return value.shape[dim] if isinstance(dim, int) else None


def _check_missing_type(key: Any, data_list: Sequence[Any], stores: list,
                        excluded: set[str], is_batch: bool) -> None:
    lacking = next(i for i, data in enumerate(data_list)
                   if all(store._key != key for store in data.stores))
    # In a batch, the graphs before the first gap keep their places.
    misplaced = stores[lacking:] if is_batch else stores
    if any(name not in excluded and not (is_batch and _is_empty(name, value))
           for store in misplaced for name, value in store.items()):
        refuse(f"Graph {lacking} lacks the type {key!r}, which others in the "
               f"batch have. Give each graph all types, with empty tensors "
               f"where it has no such nodes or edges")


def _is_empty(name: str, value: Any) -> bool:
    if name == 'num_nodes':
        return bool(value == 0)
    return isinstance(value, Tensor) and value.numel() == 0


def check_own_nodes(edge_index: Any, slices: Any, starts: Any,
                    data_list: Sequence[Any], stores: Sequence[Any]) -> None:
    r"""Refuses an edge that collating has moved into another graph."""
    from torch_geometric.data import Data, HeteroData

    edge_index = as_plain(edge_index)
    if (len(stores) < 2 or not checks_are_on()
            or not all(map(_is_on_host, (edge_index, starts, slices)))
            or edge_index.dim() != 2 or edge_index.size(0) != 2
            or edge_index.numel() == 0 or int(slices[-1]) != edge_index.size(1)
            or type(data_list[0]).__inc__ not in (Data.__inc__,
                                                  HeteroData.__inc__)):
        return

    # Unlike `Tensor.numpy`, this leaves a tensor resizable.
    edges, starts, slices = map(np.from_dlpack, (edge_index, starts, slices))
    if not starts.any():  # Nothing has moved.
        return
    last = data_list[len(stores) - 1].__inc__('edge_index',
                                              stores[-1]['edge_index'],
                                              stores[-1])
    starts = starts.reshape(len(stores), -1)
    ends = np.concatenate([starts[1:], starts[-1:] + np.asarray(last).ravel()])
    graphs = (slices[:-1] < slices[1:]).nonzero()[0]
    low = np.minimum.reduceat(edges, slices[graphs], axis=1).T
    high = np.maximum.reduceat(edges, slices[graphs], axis=1).T

    is_bad = (low < starts[graphs]) | (high >= ends[graphs])
    for i in graphs[is_bad.any(axis=1)]:
        own = edges[:, slices[i]:slices[i + 1]] - starts[i, :, None]
        _check_graph(i, own, np.broadcast_to(ends[i] - starts[i], 2),
                     stores[i])


def _check_graph(i: int, edges: np.ndarray, counts: np.ndarray,
                 store: Any) -> None:
    outside = (edges < 0) | (edges >= counts[:, None])
    # Padding is a loop at a node that does not exist, or is masked.
    is_padding = outside.all(axis=0) & (edges[0] == edges[1])
    is_bad = outside.any(axis=0) & ~is_padding
    if not is_bad.any() or any(
            _masks(name, value, is_bad) for name, value in store.items()):
        return

    row, column = np.argwhere(outside & is_bad)[0]
    where = '' if store._key is None else f' of {store._key}'
    refuse(f"'edge_index'{where} in graph {i} of the batch holds the node "
           f"{edges[row, column]}, but that graph has {counts[row]} nodes. "
           f"Number the nodes of each graph from 0, and check its 'num_nodes'")


def _masks(name: str, value: Any, is_bad: np.ndarray) -> bool:
    r"""Whether an attribute tells the edges outside the graph from others."""
    if (not isinstance(value, Tensor) or value.layout != torch.strided
            or value.numel() != is_bad.size
            or not (value.dtype == torch.bool or 'mask' in name
                    or 'weight' in name)):
        return False
    is_set = np.array(value.flatten().tolist()) != 0
    return not is_set[is_bad].any() or (value.dtype == torch.bool
                                        and not is_bad.all() and bool(
                                            (is_set == is_bad).all()))


def _is_on_host(value: Any) -> bool:
    return (type(value) is Tensor and value.is_cpu
            and value.layout == torch.strided and not value.is_nested
            and value.dtype in (torch.int32, torch.int64))


def as_plain(tensor: Any) -> Any:
    return tensor.as_tensor() if hasattr(tensor, 'as_tensor') else tensor
