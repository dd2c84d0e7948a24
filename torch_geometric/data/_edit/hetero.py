r"""What :meth:`to_homogeneous` and :meth:`to_heterogeneous` do with labelled
pairs and with lists.
"""
import copy
from typing import Any

import torch
from torch import Tensor

from torch_geometric.data._edit.rows import row_dim, take_rows
from torch_geometric.data._edit.schema import Levels, ends_of, plain


class Pairs:
    r"""Takes the tables of node pairs out of a copy of a
    :class:`HeteroData`, since they are no attributes of its edges.
    """
    def __init__(self, data: Any) -> None:
        self.source, self.rest = data, copy.copy(data)
        self.tables: dict[str, list[tuple[Any, list[str]]]] = {}
        self.keys: set[str] = set()
        for store in data.edge_stores:
            for table, keys in Levels(store).tables.items():
                self.tables.setdefault(table, []).append((store, keys))
                self.keys |= {table, *keys}
        for store in self.rest.edge_stores:
            for key in self.keys:
                del store[key]

    def without(self, keys: list[str] | None) -> list[str] | None:
        return keys and [key for key in keys if key not in self.keys]

    def join(self, out: Any, node_slices: dict[Any, tuple[int, int]],
             wanted: list[str] | None, fills: bool) -> None:
        for table, parts in self.tables.items():
            if wanted is None or table in (*wanted, 'edge_label_index'):
                out[table] = torch.cat([
                    _shifted(store, table, node_slices) for store, _ in parts
                ], dim=1)
            for key in dict.fromkeys(k for _, keys in parts for k in keys):
                if wanted is None or key in wanted:
                    out[key] = _joined(table, key, parts, fills)


def _shifted(store: Any, table: str, node_slices: dict) -> Tensor:
    pairs = plain(store[table])
    return pairs + pairs.new_tensor([[node_slices[key][0]]
                                     for key in ends_of(store)])


def _joined(table: str, key: str, parts: list, fills: bool) -> Any:
    model = next(store for store, keys in parts if key in keys)
    if not fills and any(key not in keys for _, keys in parts):
        return None
    values = [
        store[key] if key in keys else _dummy(model, key, store[table].size(1))
        for store, keys in parts
    ]
    if not isinstance(model[key], Tensor):
        return [item for value in values for item in value]
    dim = row_dim(model, key)
    if len({value.movedim(dim, 0).shape[1:] for value in values}) > 1:
        return None
    return torch.cat(values, dim)


def _dummy(model: Any, key: str, count: int) -> Any:
    value = model[key]
    if not isinstance(value, Tensor):
        return [None] * count
    shape = list(value.shape)
    shape[row_dim(model, key)] = count
    fill = torch.nan if value.is_floating_point() else -1
    return value.new_full(shape, 0 if value.dtype == torch.bool else fill)


def common_lists(stores: list[Any], level: str) -> list[str]:
    r"""The lists that each of these has for its nodes, or for its edges."""
    return [
        key for key in (stores[0] if stores else ()) if all(
            isinstance(store.get(key), (list, tuple))
            and key in getattr(Levels(store), level) for store in stores)
    ]


def type_values(types: Tensor, names: list | None) -> list[int]:
    r"""Given names count from zero. Otherwise each value in use is a type."""
    return types.unique().tolist() if names is None else [*range(len(names))]


def split_pairs(levels: Levels, out: Any, node_type: Tensor,
                names: dict[int, str], local: Tensor) -> None:
    r"""Gives each pair to the edge type between its two node types. A table
    for which that is not unique stays as it is, for the whole graph.
    """
    store = levels.store
    for table, keys in levels.tables.items():
        pairs = plain(store[table])
        if pairs.dim() != 2 or len(pairs) != 2:
            continue
        kinds, kind = node_type[pairs].unique(dim=1, return_inverse=True)
        homes = [[
            other for other in out.edge_stores
            if ends_of(other) == (names.get(source), names.get(target))
        ] for source, target in kinds.t().tolist()]
        if any(len(found) != 1 for found in homes):
            continue
        for i, (home, ) in enumerate(homes):
            index = (kind == i).nonzero().view(-1)
            home[table] = local[pairs[:, index]].to(pairs.dtype)
            home.update({key: take_rows(store, key, index) for key in keys})
