r"""Finds the graphs of a :class:`Batch` again after it was edited."""
import copy
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from torch_geometric._torch import count_edits
from torch_geometric._validation import refuse
from torch_geometric.data._edit.batch import graph_of_nodes, is_marked, pointer
from torch_geometric.data._edit.rows import count_rows, row_dim, take_rows
from torch_geometric.data._edit.schema import (
    MATRICES,
    Levels,
    collated,
    count_nodes,
    edges_of,
    ends_of,
    follower_keys,
    holds_nodes,
    is_index,
    knows_num_nodes,
    plain,
)
from torch_geometric.data._placement import device_of
from torch_geometric.utils import is_sparse

# Without this, a loop over the graphs would regroup the batch for each.
_REGROUPED = WeakIdKeyDictionary()


def with_right_slices(batch: Any) -> Any:
    r"""Returns the batch, or a copy in which each graph is one slice."""
    if not is_marked(batch) and all(map(_has_its_sizes, batch.stores)):
        return batch
    values = [value for store in batch.stores for value in store.values()]
    state = [(id(value), _edits(value)) for value in values]
    known = _REGROUPED.get(batch)
    if known is None or known[0] != state:
        # Holding the values keeps their identities from being used again.
        known = _REGROUPED[batch] = state, values, regroup(batch)
    return known[-1]


def _edits(value: Any) -> int:
    is_counted = isinstance(value, Tensor) and not value.is_inference()
    return count_edits(value) if is_counted else 0


def _has_its_sizes(store: Any) -> bool:
    r"""Notices the usual edit by hand, which sets other edges."""
    edges = store.get('edge_index')
    if not is_index(edges):
        return True
    slices = collated(store, '_slice_dict').get('edge_index')
    return slices is None or int(slices[-1]) == count_rows(store, 'edge_index')


class _Groups:
    r"""The rows of one level, by their graph."""
    def __init__(self, graphs: Tensor, num_graphs: int) -> None:
        self.graphs = graphs
        self.slices = pointer(graphs, num_graphs).cpu()
        self.order: Tensor | None = None
        if not (graphs[:-1] <= graphs[1:]).all():
            self.order = graphs.argsort(stable=True)

    def renumber(self, index: Tensor) -> Tensor:
        if self.order is None:
            return index
        return self.order.argsort()[index].to(index.dtype)


def regroup(batch: Any) -> Any:
    out, nodes = copy.copy(batch), {}
    for store in batch.node_stores:
        graphs = graph_of_nodes(store)
        if graphs is None:
            continue
        if len(graphs) != (count := count_nodes(store)):
            _refuse(store, 'batch', f'has {len(graphs)} rows for {count} '
                    f'nodes')
        elif len(graphs) == 0 or (graphs.min() >= 0
                                  and graphs.max() < batch.num_graphs):
            nodes[store._key] = _Groups(graphs, batch.num_graphs)

    slices: dict[Any, Any] = {}
    starts: dict[Any, Any] = {}
    for store, new in zip(batch.stores, out.stores, strict=True):
        split = _Split(store, new, nodes)
        for found, own in [(slices, split.slices), (starts, split.starts)]:
            found.update(own if store._key is None else {store._key: own})
    top = vars(out.stores[0])
    top.update(_slice_dict=slices, _inc_dict=starts)
    top.pop('_has_stale_slices', None)
    return out


class _Split:
    r"""Sorts the attributes of one storage by graph, into :obj:`new`."""
    def __init__(self, store: Any, new: Any, nodes: dict[Any, _Groups]):
        self.store, self.new, self.nodes = store, new, nodes
        self.size = store._parent().num_graphs
        self.old_slices = collated(store, '_slice_dict')
        self.old_starts = collated(store, '_inc_dict')
        self.slices: dict[str, Any] = {}
        self.starts: dict[str, Any] = {}

        levels = Levels(store)
        if (own := nodes.get(store._key)) and levels.num_nodes is not None:
            self._split_nodes(own, levels.nodes)
        self._split_edges(levels.edges)
        for table, keys in levels.tables.items():
            self._split_table(table, keys)
        for key in store.keys():
            if key not in self.slices and not is_bookkeeping(store, key):
                self._keep(key)
        self.slices = {k: self.slices[k] for k in store if k in self.slices}

    def _split(self, groups: _Groups, keys: list[str]) -> None:
        for key in keys:
            if groups.order is not None:
                self.new[key] = take_rows(self.store, key, groups.order)
            self.slices[key] = groups.slices
            self.starts[key] = self.old_starts.get(key)
            if isinstance(value := self.new[key], (list, tuple)):
                bounds = pairwise(groups.slices.tolist())
                self.new[key] = [value[i:j] for i, j in bounds]
                self.slices[key] = torch.arange(self.size + 1)

    def _split_nodes(self, groups: _Groups, keys: list[str]) -> None:
        keys = [key for key in keys if not is_bookkeeping(self.store, key)]
        self._split(groups, keys)
        alone = {key: self.store[key] for key in keys}
        if 'num_nodes' in self.store or not knows_num_nodes(alone):
            self.new._num_nodes = groups.slices.diff().tolist()

    def _split_edges(self, keys: list[str]) -> None:
        store = self.store
        ends = [self.nodes.get(key) for key in ends_of(store)]
        for key, matrix in store.items(*MATRICES):
            if is_sparse(matrix) and all(ends):
                self._split_matrix(key, ends, keys)
        if not is_index(store.get('edge_index')):
            return
        if all(ends) and holds_nodes(store, 'edge_index'):
            self._split_table('edge_index', keys)
            return
        # A subclass shifts the edges in its own way, which tells their graphs.
        starts = self.old_starts.get('edge_index')
        if (not _has_its_sizes(store) and isinstance(starts, Tensor)
                and starts.any()):
            sources = plain(store.edge_index)[0].contiguous()
            bounds = starts.view(self.size, -1)[:, 0].contiguous().to(sources)
            graphs = torch.bucketize(sources, bounds, right=True) - 1
            self._split(_Groups(graphs.clamp(min=0), self.size),
                        ['edge_index', *keys])

    def _split_matrix(self, key: str, ends: list[Any],
                      keys: list[str]) -> None:
        if any(groups.order is not None for groups in ends):
            _refuse(self.store, key, 'has the nodes of its graphs mixed')
            return
        bounds = [groups.slices for groups in ends]
        self.slices[key] = torch.stack(bounds[::-1 if key == 'adj_t' else 1],
                                       dim=1)
        self.starts[key] = None
        if 'edge_index' not in self.store:
            edges = edges_of(self.store)
            assert edges is not None
            self._split(_Groups(ends[0].graphs[edges[0]], self.size), keys)

    def _split_table(self, table: str, keys: list[str]) -> None:
        source, target = (self.nodes.get(key) for key in ends_of(self.store))
        if source is None or target is None:
            return
        value, dim = plain(self.store[table]), row_dim(self.store, table)
        rows = list(value.movedim(dim, -1)) if value.dim() == 2 else [value]
        ends = [source, *[target] * (len(rows) - 1)]
        graphs = source.graphs[rows[0]]
        if not all(target.graphs[row].equal(graphs) for row in rows[1:]):
            if table in self.old_slices:
                _refuse(self.store, table, 'links nodes of different graphs')
            return

        groups = _Groups(graphs, self.size)
        self._split(groups, [table, *keys])
        if source.order is not None or target.order is not None:
            rows = [e.renumber(r) for e, r in zip(ends, rows, strict=True)]
            value = (torch.stack(rows).movedim(-1, dim)
                     if value.dim() == 2 else rows[0])
            self.new[table] = value if groups.order is None else (
                value.index_select(dim, groups.order))
        starts = source.slices[:-1]
        if isinstance(self.store._key, tuple):
            starts = torch.stack([starts, target.slices[:-1]], 1).unsqueeze(2)
        self.starts[table] = starts.to(value.dtype)

    def _keep(self, key: str) -> None:
        r"""For an attribute of whole graphs, or of a level of its own."""
        rows, old = count_rows(self.store, key), self.old_slices.get(key)
        if old is not None and (rows is None or not isinstance(old, Tensor)
                                or old.dim() != 1 or old[-1] == rows):
            self.slices[key] = old
        elif rows == self.size:
            self.slices[key] = torch.arange(self.size + 1)
        elif old is not None:
            _refuse(
                self.store, key, f'has {rows} rows, which fit neither its '
                f'nodes, its edges nor its graphs')
            self.slices[key] = old
        self.starts[key] = self.old_starts.get(key)


def is_bookkeeping(store: Any, key: str) -> bool:
    r"""Whether collating has made it, so that no graph has it."""
    if key in ('num_nodes', 'ptr'):
        return True
    return (key not in collated(store, '_slice_dict')
            and (key == 'batch' or key in follower_keys(store)))


def _refuse(store: Any, key: str, problem: str) -> None:
    where = '' if store._key is None else f' of {store._key!r}'
    refuse(f"The batch cannot be split into its graphs, since '{key}'{where} "
           f"{problem}. Edit the graphs before they are batched, or delete "
           f"that attribute")


def graph_by_graph(batch: Any, function: Callable[[Any], Any]) -> Any:
    r"""Returns the batch of the results for each graph."""
    whole = regroup(batch)
    followed = [
        key[:-4] for store in batch.stores
        for key in follower_keys(store)[1::2] if is_bookkeeping(store, key)
    ]
    graphs = [function(graph) for graph in whole.to_data_list()]
    batch_class: Any = type(batch).__bases__[0]
    out = batch_class.from_data_list(graphs, followed)
    results = {store._key: store for store in out.stores}
    for store in whole.stores:
        result = results[store._key]
        for key in set(result) - set(store):  # Numbers have no device.
            if isinstance(result[key], Tensor):
                result[key] = result[key].to(device_of(store))
        for key, value in store.items():
            if not (key in collated(store, '_slice_dict')
                    or is_bookkeeping(store, key)):
                result.setdefault(key, value)
    return out
