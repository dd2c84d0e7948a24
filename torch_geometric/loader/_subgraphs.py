r"""Gives a sampled subgraph the attributes of its nodes and edges.

Unlike :meth:`Data.subgraph`, this takes repeated nodes, and its cost does not
grow with the whole graph.
"""
import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from torch_geometric._torch import count_edits
from torch_geometric.data._edit.rows import count_rows, row_dim, take_rows
from torch_geometric.data._edit.schema import (
    MATRICES,
    Levels,
    ends_of,
    is_index,
    knows_num_nodes,
    plain,
)
from torch_geometric.utils import is_sparse

_LAYOUTS = WeakIdKeyDictionary()


class _Layout:
    r"""The levels of a storage, with no reference that would keep it alive."""
    def __init__(self, store: Any) -> None:
        levels = Levels(store)
        self.nodes, self.edges = levels.nodes, list(levels.edges)
        self.tables: dict[str, list[str]] = {}
        self.copies: list[str] = []  # Of `edge_index`. They stay that.
        self.sorted: dict[str, Any] = {}
        edges = plain(store.get('edge_index'))
        for table, keys in levels.tables.items():
            value = plain(store[table])
            if (is_index(edges) and value.shape == edges.shape
                    and value.to(edges).equal(edges)):
                self.copies.append(table)
                self.edges += keys
            else:
                self.tables[table] = keys


def _layout_of(store: Any,
               find_edges: Callable[[], Tensor] | None = None) -> _Layout:
    state = [(key, _state_of(store, key)) for key in store.keys()]
    known = _LAYOUTS.get(store)
    if known is None or known[0] != state:
        whole = store._parent()
        if find_edges is not None:
            whole = copy.copy(whole)
            whole.edge_index = find_edges()
        # Holding the indices keeps their identities from being used again.
        known = _LAYOUTS[store] = (
            state, list(filter(is_index, store.values())),
            _Layout(store if find_edges is None else whole._store))
    return known[-1]


def _state_of(store: Any, key: str) -> Any:
    value = store[key]
    if _may_be_table(key, value):
        return id(value), 0 if value.is_inference() else count_edits(value)
    return value if isinstance(value, int) else count_rows(store, key)


def _may_be_table(key: str, value: Any) -> bool:
    return is_index(value) and (value.dim() == 2 or 'index' in key)


class _Places:
    r"""Finds nodes in a batch. With :obj:`groups`, each group is a subgraph of
    its own. The first row of a repeated node counts.
    """
    def __init__(self, nodes: Tensor, groups: Tensor | None) -> None:
        self.nodes = nodes.cpu().long()
        self.groups = (torch.zeros_like(self.nodes)
                       if groups is None else groups.cpu().long())
        self.keys, self.rows = self._key(self.nodes,
                                         self.groups).sort(stable=True)

    @staticmethod
    def _key(nodes: Tensor, groups: Tensor) -> Tensor:
        return (groups << 40) + nodes

    def find(self, nodes: Tensor, groups: Tensor) -> Tensor:
        r"""Returns the row of each, or :obj:`-1`."""
        if len(self.keys) == 0:
            return torch.full_like(groups, -1)
        keys = self._key(nodes, groups)
        at = torch.searchsorted(self.keys, keys).clamp_(max=len(self.keys) - 1)
        return self.rows[at].where(self.keys[at] == keys, -1)

    def first_rows(self) -> Tensor:
        return self.rows[self.keys.diff(prepend=self.keys[:1] - 1) > 0]


def _take_table(store: Any, out: Any, layout: _Layout, table: str,
                source: _Places, target: _Places) -> None:
    value, dim = plain(store[table]), row_dim(store, table)
    columns = value.movedim(dim, -1) if value.dim() == 2 else value[None]
    if table not in layout.sorted:
        layout.sorted[table] = columns[0].cpu().long().sort()
    heads, order = layout.sorted[table]

    # The columns that begin at a node of the batch:
    rows = source.first_rows()
    start = torch.searchsorted(heads, source.nodes[rows])
    count = torch.searchsorted(heads, source.nodes[rows], right=True) - start
    shift = (start - count.cumsum(0) + count).repeat_interleave(count)
    picks = order[shift + torch.arange(len(shift), device='cpu')]
    picks, by_column = picks.sort(stable=True)
    rows = rows.repeat_interleave(count)[by_column]

    others = columns[1:, picks.to(value.device)].cpu()
    found = torch.stack(
        [rows, *(target.find(row, source.groups[rows]) for row in others)])
    is_whole = (found >= 0).all(dim=0)
    found = found[:, is_whole].to(value)
    out[table] = (found.movedim(-1, dim).contiguous()
                  if value.dim() == 2 else found[0])
    for key in layout.tables[table]:
        out[key] = take_rows(store, key, picks[is_whole])


def renumber_tables(data: Any, out: Any, nodes: Any, groups: Any,
                    replaced: tuple[Any, str] | None = None) -> None:
    r"""Keeps the faces and pairs whose nodes are all in the batch :obj:`out`.

    :obj:`nodes` and :obj:`groups` are by type for a :class:`HeteroData`.
    :obj:`replaced` names an edge type and a table that the caller will set.
    """
    def places(key: Any) -> _Places:
        if key is None:
            return _Places(nodes, groups)
        return _Places(nodes.get(key, torch.arange(0)), (groups
                                                         or {}).get(key))

    for store in data.edge_stores:
        keys = [
            key for key, value in store.items() if key != 'edge_index' and (
                store._key, key) != replaced and _may_be_table(key, value)
        ]
        if len(keys) == 0:
            continue
        layout = _layout_of(store)
        new = out if store._key is None else out[store._key]
        for key in keys:
            if key in layout.copies:
                new[key] = new.edge_index
            elif key in layout.tables:
                _take_table(store, new, layout, key,
                            *map(places, ends_of(store)))


def copy_attributes(
    data: Any, out: Any, nodes: Tensor, edges: Tensor,
    groups: Tensor | None = None,
    find_edges: Callable[[], Tensor] | None = None, skip: tuple[str, ...] = ()
) -> None:
    r"""Fills :obj:`out`, which has its edges already, from a :class:`Data`.

    Args:
        data: The whole graph.
        out: The subgraph.
        nodes: The old number of each of its nodes.
        edges: The old number of each of its edges.
        groups: The subgraph of each node, if there are several.
        find_edges: Gives the edges of :obj:`data`, if it has none itself.
        skip: The keys to leave as they are in :obj:`out`.
    """
    store = data._store
    layout = _layout_of(store, find_edges)
    for key, value in store.items():
        if key == 'edge_index' or key in skip:
            continue
        if key in MATRICES and is_sparse(value):
            del out[
                key]  # It would cost the whole graph, and repeat the edges.
        elif key in layout.nodes:
            out[key] = take_rows(store, key, nodes)
            if key in MATRICES and value.shape[1:2] == value.shape[:1]:
                out[key] = out[key][:, nodes]
        elif key in layout.edges:
            out[key] = take_rows(store, key, edges)
        elif key in layout.copies:
            out[key] = out.edge_index
        else:
            out[key] = len(edges) if key == 'num_edges' else value
    if layout.tables:
        places = _Places(nodes, groups)
        for table in layout.tables:
            _take_table(store, out, layout, table, places, places)
    if 'num_nodes' in out or not knows_num_nodes(out._store):
        out.num_nodes = len(nodes)
