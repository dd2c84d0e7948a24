r"""Finds graphs that would be collated or used wrongly in silence."""
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric.data.storage import EdgeStorage, NodeStorage

_PER_NODE = ('x', 'pos', 'batch')
_PER_EDGE = ('edge_weight', 'edge_attr', 'edge_type')


def check_same_keys(data_list: Sequence[Any], key_to_stores: Mapping[Any,
                                                                     list],
                    excluded: set[str]) -> None:
    for key, stores in key_to_stores.items():
        if len(stores) < len(data_list):
            if any(set(store.keys()) - excluded for store in stores):
                _refuse_missing_type(key, data_list)
            continue

        first = vars(stores[0])['_mapping'].keys()
        for i, store in enumerate(stores):
            keys = vars(store)['_mapping'].keys()
            if keys != first and (lost := keys - first - excluded):
                warnings.warn(
                    f"Graph {i} has {sorted(lost)}, which the first graph "
                    f"lacks, so the batch drops them. Give each graph the "
                    f"same attributes, or set 'exclude_keys'", stacklevel=3)
                break


def _refuse_missing_type(key: Any, data_list: Sequence[Any]) -> None:
    lacking = next(i for i, data in enumerate(data_list)
                   if all(store._key != key for store in data.stores))
    raise ValueError(f"Graph {lacking} lacks the type {key!r}, which others "
                     f"in the batch have. Give each graph all types, with "
                     f"empty tensors where it has no such nodes or edges")


def check_own_nodes(edge_index: Any, slices: Any, starts: Any,
                    data_list: Sequence[Any], stores: Sequence[Any]) -> None:
    r"""Refuses an edge that collating has moved into another graph."""
    from torch_geometric.data import Data, HeteroData

    if (len(data_list) < 2 or not isinstance(edge_index, Tensor)
            or not isinstance(starts, Tensor) or not edge_index.is_cpu
            or edge_index.dim() != 2 or edge_index.size(0) != 2
            or edge_index.numel() == 0 or edge_index.is_floating_point()
            or int(slices[-1]) != edge_index.size(1)
            or type(data_list[0]).__inc__ not in (Data.__inc__,
                                                  HeteroData.__inc__)):
        return

    last = data_list[-1].__inc__('edge_index', stores[-1]['edge_index'],
                                 stores[-1])
    starts = starts.view(len(data_list), -1).numpy()
    ends = np.concatenate([starts[1:], starts[-1:] + np.asarray(last).ravel()])
    edges, slices = _as_plain(edge_index).numpy(), slices.numpy()
    graphs = (slices[:-1] < slices[1:]).nonzero()[0]
    firsts = slices[graphs]
    low = np.minimum.reduceat(edges, firsts, axis=1).T
    high = np.maximum.reduceat(edges, firsts, axis=1).T

    is_low = low < starts[graphs]
    if (is_bad := is_low | (high >= ends[graphs])).any():
        k, row = np.argwhere(is_bad)[0]
        i, side = graphs[k], min(row, starts.shape[1] - 1)
        node = (low if is_low[k, row] else high)[k, row] - starts[i, side]
        where = '' if stores[i]._key is None else f' of {stores[i]._key}'
        raise ValueError(
            f"'edge_index'{where} in graph {i} of the batch holds the node "
            f"{node}, but that graph has {ends[i, side] - starts[i, side]} "
            f"nodes. Number the nodes of each graph from 0, and check its "
            f"'num_nodes'")


def _as_plain(tensor: Any) -> Tensor:
    return tensor.as_tensor() if hasattr(tensor, 'as_tensor') else tensor


def find_problems(data: Any, check_finite: bool) -> Iterator[str]:
    for store in data.stores:
        where = '' if store._key is None else f' of {store._key!r}'
        for problem in _store_problems(data, store, check_finite):
            yield problem.format(where)


def _store_problems(data: Any, store: Any,
                    check_finite: bool) -> Iterator[str]:
    tensors = {
        key: value
        for key, value in store.items()
        if isinstance(value, Tensor) and value.layout == torch.strided
        and not value.is_nested and value.dim() > 0
    }
    counts = {}
    if isinstance(store, NodeStorage) and store.can_infer_num_nodes:
        counts = dict.fromkeys(_PER_NODE, (store.num_nodes, 'nodes'))

    edges = tensors.get('edge_index')
    if (isinstance(store, EdgeStorage) and edges is not None
            and edges.dim() == 2 and edges.size(0) == 2):
        counts |= dict.fromkeys(_PER_EDGE, (edges.size(1), 'edges'))
        if edges.is_floating_point() or edges.dtype == torch.bool:
            yield (f"'edge_index'{{}} needs an integer type (found "
                   f"'{edges.dtype}'). Use 'edge_index.long()'")
        else:
            yield from _crossing_edges(_as_plain(edges), tensors.get('batch'))

    for key, value in tensors.items():
        if key in counts:
            dim, (count, what) = data.__cat_dim__(key, value,
                                                  store), counts[key]
            if isinstance(dim, int) and value.size(dim) != count:
                yield (f"'{key}'{{}} does not fit a graph with {count} "
                       f"{what} (found the shape {list(value.shape)}). It "
                       f"needs one row for each")
        if check_finite and value.is_floating_point():
            if bad := int((~value.isfinite()).sum()):
                yield (f"'{key}'{{}} holds {bad} values that are NaN or "
                       f"infinite. Fill them in, or drop their rows")


def _crossing_edges(edges: Tensor, batch: Tensor | None) -> Iterator[str]:
    if (batch is None or batch.dim() != 1 or edges.numel() == 0
            or edges.min() < 0 or edges.max() >= batch.numel()):
        return
    graphs = batch[edges.long()]
    for source, target in graphs[:, graphs[0] != graphs[1]].t()[:1].tolist():
        yield (f"'edge_index'{{}} links graph {source} to graph {target} of "
               f"the batch. Number the nodes of each graph from 0")
