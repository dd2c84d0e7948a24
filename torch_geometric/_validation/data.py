r"""What :meth:`Data.validate` finds beyond the range of :obj:`edge_index`."""
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from torch_geometric._validation import checks_are_on, with_way_out
from torch_geometric._validation.collate import as_plain
from torch_geometric.data.storage import EdgeStorage, NodeStorage

_PER_NODE = ('x', 'pos', 'batch')
_PER_EDGE = ('edge_weight', 'edge_attr', 'edge_type')


def find_problems(data: Any, check_finite: bool) -> Iterator[str]:
    for store in data.stores:
        where = '' if store._key is None else f' of {store._key!r}'
        tensors = {
            key: value
            for key, value in store.items()
            if isinstance(value, Tensor) and value.layout == torch.strided
            and not value.is_nested and value.dim() > 0
        }
        if checks_are_on():
            for key, problem in _misfits(data, store, tensors):
                yield with_way_out(f"'{key}'{where} {problem}")

        for key, value in tensors.items():
            if check_finite and value.is_floating_point():
                if bad := int((~value.isfinite()).sum()):
                    yield (f"'{key}'{where} holds {bad} values that are NaN "
                           f"or infinite. Fill them in, or drop their rows")


def _misfits(data: Any, store: Any,
             tensors: dict[str, Tensor]) -> Iterator[tuple[str, str]]:
    def misfit(key: str, count: int, what: str) -> tuple[str, str]:
        return key, (f"does not fit a graph with {count} {what} (found the "
                     f"shape {list(tensors[key].shape)}). It needs one row "
                     f"for each")

    def lacks_axis(key: str, count: int) -> bool:
        value = tensors[key]
        dim = data.__cat_dim__(key, value, store)
        # Several signals on one graph may come before its own axis.
        return (isinstance(dim, int) and value.size(dim) != count
                and (value.dim() < 3 or count not in value.shape))

    edges = tensors.get('edge_index')
    if (isinstance(store, EdgeStorage) and edges is not None
            and edges.dim() == 2 and edges.size(0) == 2):
        if edges.is_floating_point() or edges.dtype == torch.bool:
            yield 'edge_index', (f"needs an integer type (found "
                                 f"'{edges.dtype}'). Use 'edge_index.long()'")
        else:
            yield from _crossing_edges(edges, tensors.get('batch'))
        for key in _PER_EDGE:
            if (key in tensors and lacks_axis(key, edges.size(1))
                    and not _is_shared(key, tensors[key], data)):
                yield misfit(key, edges.size(1), 'edges')

    if isinstance(store, NodeStorage) and store.can_infer_num_nodes:
        counts = [store.num_nodes or 0]
        if 'num_nodes' not in store and 'x' in tensors:
            counts += tensors['x'].shape[1:-1]  # The guess may be the signals.
        for key in _PER_NODE:
            if key in tensors and all(lacks_axis(key, n) for n in counts):
                yield misfit(key, counts[0], 'nodes')


def _is_shared(key: str, value: Tensor, data: Any) -> bool:
    r"""Whether the layers broadcast it over all edges."""
    if value.size(0) == 1 or (value.dim() > 2 and value.size(-2) == 1):
        return True
    features = [store.get('x') for store in data.node_stores]
    return key == 'edge_attr' and any(
        isinstance(x, Tensor) and x.dim() > 1 and x.shape[-1:] == value.shape
        for x in features)


def _crossing_edges(edges: Any,
                    batch: Tensor | None) -> Iterator[tuple[str, str]]:
    edges = as_plain(edges)
    if (batch is None or batch.dim() != 1 or edges.numel() == 0
            or edges.min() < 0 or edges.max() >= batch.numel()):
        return
    graphs = batch[edges.long()]
    for source, target in graphs[:, graphs[0] != graphs[1]].t()[:1].tolist():
        yield 'edge_index', (f"links graph {source} to graph {target} of the "
                             f"batch. Number the nodes of each graph from 0")
