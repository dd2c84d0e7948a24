r"""Says which attributes of a storage belong to its nodes and to its edges.

The size decides, as in :meth:`Data.is_node_attr`. Tables of node numbers, such
as :obj:`face` and :obj:`edge_label_index`, are levels of their own.
"""
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric import EdgeIndex
from torch_geometric.data._edit.rows import count_rows, row_dim
from torch_geometric.data._node_count import count_named_rows
from torch_geometric.typing import TensorFrame
from torch_geometric.utils import is_sparse, to_edge_index

NODE, EDGE = 'node', 'edge'
MATRICES = ('adj', 'adj_t')

# An index with such a word in its name numbers something other than the nodes.
_NOT_OF_NODES = {
    'graph', 'sample', 'data', 'dataset', 'mol', 'orig', 'original', 'global',
    'hyperedge', 'batch', 'class', 'time'
}


class Unfolded(list):
    r"""The lists of all graphs of a batch as one, during an edit."""
    level: str


class Levels:
    r"""Sorts the keys of a storage. An edit asks before it changes any.

    Attributes:
        nodes: The keys with a row for each node.
        edges: The keys with a row for each edge, but for :obj:`edge_index`.
        tables: Each table of node numbers, with the keys that describe its
            columns.
    """
    def __init__(self, store: Any, num_nodes: int | None = None) -> None:
        self.store, self.num_edges = store, count_edges(store)
        self.num_nodes = count_nodes(store) if num_nodes is None else num_nodes
        self.nodes: list[str] = []
        self.edges: list[str] = []
        self.tables: dict[str, list[str]] = {}

        derived = {'edge_index', 'ptr', *follower_keys(store)}
        rows = {
            key: count
            for key in store.keys()
            if key not in derived and (count := count_rows(store, key))
            is not None
        }  # yapf: disable
        for key, count in rows.items():
            if self._is_table(key, count):
                self.tables[key] = []
        for key, count in rows.items():
            if key in self.tables:
                continue
            if table := self._table_of(key, rows):
                self.tables[table].append(key)
            elif level := self._level(key, count):
                (self.nodes if level == NODE else self.edges).append(key)

    def of_tables(self) -> list[str]:
        return [
            key for table, keys in self.tables.items()
            for key in (table, *keys)
        ]

    def tied_to_edges(self) -> list[str]:
        r"""The tables with a column for each edge, and their keys."""
        keys = []
        for table, others in self.tables.items():
            value = self.store[table]
            if value.shape != (2, self.num_edges):
                continue
            # Labelled pairs may be as many as the edges by chance.
            if ({'label', 'pos', 'neg'}.isdisjoint(table.split('_'))
                    or ('edge_index' in self.store and plain(value).equal(
                        plain(self.store.edge_index).to(value.dtype)))):
                keys += [table, *others]
        return keys

    def _is_table(self, key: str, count: int) -> bool:
        value = self.store[key]
        if not (is_index(value) and key != 'index'
                and _NOT_OF_NODES.isdisjoint(key.split('_'))):
            return False
        if value.dim() == 1 and ('index' not in key
                                 or count in (self.num_nodes, self.num_edges)):
            return False
        return holds_nodes(self.store, key)

    def _table_of(self, key: str, rows: dict[str, int]) -> str | None:
        r"""Finds :obj:`edge_label_index` for :obj:`edge_label_time`."""
        for table in sorted(self.tables, key=len, reverse=True):
            start, _, end = table.partition('_index')
            if (rows[key] == rows[table] and self.store[table].dim() == 2
                    and f'{key}_'.startswith(f'{start}_')
                    and key.endswith(end)):
                return table
        return None

    def _level(self, key: str, count: int) -> str | None:
        store, value = self.store, self.store[key]
        if isinstance(value, Unfolded):
            return value.level
        if key == 'y' and count == 1 and store._key is None:
            return None  # The graph's label, also if it has one node or edge.
        fitting = [
            level for level, size in [(NODE, self.num_nodes),
                                      (EDGE, self.num_edges)]
            if size == count and _may_be(level, store, key, count)
        ]  # yapf: disable
        if len(fitting) == 2:
            return EDGE if is_named_for_edges(key) else NODE
        return fitting[0] if fitting else None


def _may_be(level: str, store: Any, key: str, count: int) -> bool:
    r"""Asks a subclass that has its own rule, and the slices of a batch."""
    data, name = store._parent(), f'is_{level}_attr'
    rule = getattr(type(data), name, None)
    if (rule is not None and rule.__qualname__ != f'Data.{name}'
            and isinstance(store[key], Tensor)):
        return bool(rule(data, key))
    slices = collated(store, '_slice_dict')
    own = slices.get(key)
    if not isinstance(own, Tensor) or own.dim() != 1 or own[-1] != count:
        return True
    other = slices.get('edge_index') if level == EDGE else vars(store).get(
        '_collated_ptr', store.get('ptr'))
    if other is None:
        return level == NODE or is_named_for_edges(key)
    return own.equal(other.to(own))


def is_named_for_edges(key: str) -> bool:
    return 'edge' in key or key == 'e_id'


def collated(store: Any, name: str) -> dict[str, Any]:
    r"""The slices or the increments that a batch has for this storage."""
    found = vars(store._parent().stores[0]).get(name, {})
    return found if store._key is None else found.get(store._key, {})


def follower_keys(store: Any) -> list[str]:
    r"""The vectors that :obj:`follow_batch` has added."""
    return [
        name for key in store.keys()
        if key.endswith('_ptr') and f'{key[:-4]}_batch' in store
        for name in (f'{key[:-4]}_batch', key)
    ]


def plain(index: Any) -> Tensor:
    return index.as_tensor() if hasattr(index, 'as_tensor') else index


def is_index(value: Any) -> bool:
    return (isinstance(value, Tensor) and value.layout == torch.strided
            and value.dtype in (torch.int32, torch.int64)
            and value.dim() in (1, 2))


def ends_of(store: Any) -> tuple[Any, Any]:
    r"""The keys of the storages that have the sources and the targets."""
    key = store._key
    return (key[0], key[-1]) if isinstance(key, tuple) else (key, key)


def node_store(store: Any, key: Any) -> Any:
    if key is None:
        return store
    return store._parent()._node_store_dict.get(key)


def holds_nodes(store: Any, key: str) -> bool:
    r"""Whether batching shifts it by the nodes, and it is in their range."""
    value, sizes = store[key], _sizes(store)
    if None in sizes or not isinstance(row_dim(store, key), int):
        return False
    shift = store._parent().__inc__(key, value, store)
    shifts = shift.flatten().tolist() if isinstance(shift, Tensor) else [shift]
    if shifts != sizes or (value.numel() == 0 and not any(shifts)
                           and 'index' not in key and key != 'face'):
        return False
    value = plain(value)
    if len(sizes) == 2 and (value.dim() != 2 or len(value) != 2):
        return False
    parts = list(value) if len(sizes) == 2 else [value]
    return value.numel() == 0 or all(
        part.min() >= 0 and part.max() < size
        for part, size in zip(parts, sizes, strict=True))


def _sizes(store: Any) -> list[Any]:
    if not isinstance(store._key, tuple):
        return [count_nodes(store)]
    return [count_nodes(node_store(store, key)) for key in ends_of(store)]


def knows_num_nodes(store: Any) -> bool:
    r"""Whether anything but the largest index tells the number of nodes."""
    if isinstance(store.get('x'), Tensor) or 'num_nodes' in store:
        return True  # Small graphs ask often.

    from torch_geometric.data.storage import N_KEYS

    for key, value in store.items():
        if ((key in MATRICES and is_sparse(value)) or
            (key in N_KEYS and isinstance(value,
                                          (Tensor, np.ndarray, TensorFrame)))):
            return True
    if count_named_rows(store) is not None:
        return True
    edges = store.get('edge_index')
    return isinstance(edges, EdgeIndex) and edges.sparse_size() != (None, None)


def count_nodes(store: Any) -> int | None:
    r"""As :obj:`store.num_nodes`, but a guess gives no warning."""
    if not hasattr(type(store), 'num_nodes'):
        return None
    if knows_num_nodes(store):
        count = store.num_nodes
        return None if count is None else int(count)
    for key in ('edge_index', 'face'):
        if is_index(value := store.get(key)):
            return int(plain(value).max()) + 1 if value.numel() > 0 else 0
    return None


def count_edges(store: Any) -> int | None:
    if not hasattr(type(store), 'num_edges'):
        return None
    if is_index(edges := store.get('edge_index')):
        return edges.size(-1)
    for value in store.values(*MATRICES):
        if is_sparse(value):
            return to_edge_index(value)[0].size(1)
    if any(key in store for key in ('edge_weight', 'edge_attr', 'edge_type',
                                    'e_id', 'num_edges')):  # yapf: disable
        return store.num_edges
    return None


def edges_of(store: Any) -> Tensor | None:
    r"""Returns sources and targets, from a list or from a sparse matrix."""
    if is_index(edges := store.get('edge_index')):
        return plain(edges)
    for key, value in store.items(*MATRICES):
        if is_sparse(value):
            entries = to_edge_index(value)[0]
            return entries.flip(0) if key == 'adj_t' else entries
    return None
