r"""Picks, sorts, merges and replaces edges, with all of their attributes."""
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric import EdgeIndex
from torch_geometric._validation import caution
from torch_geometric.data._edit.batch import editing
from torch_geometric.data._edit.rows import (
    as_positions,
    row_dim,
    take_or_fill,
    take_rows,
)
from torch_geometric.data._edit.schema import (
    Levels,
    count_edges,
    count_nodes,
    ends_of,
    knows_num_nodes,
    node_store,
    plain,
)
from torch_geometric.utils import coalesce, scatter, sort_edge_index

# The words of a name that tell an amount from a label.
_AMOUNTS = {'attr', 'weight', 'weights', 'feat', 'features', 'count'}
_LABELS = {
    'type', 'types', 'time', 'times', 't', 'ts', 'timestamp', 'year', 'date',
    'id', 'ids', 'label', 'labels', 'y', 'class'
}


@contextmanager
def _keeping_counts(store: Any) -> Iterator[int | None]:
    with editing(store._parent()):
        num_nodes = count_nodes(store)
        yield num_nodes
        if 'num_edges' in store and 'edge_index' in store:
            store['num_edges'] = count_edges(store)
        # A last node still counts when it has lost its edges.
        if (num_nodes and not knows_num_nodes(store)
                and (count_nodes(store) or 0) < num_nodes):
            store.num_nodes = num_nodes


@contextmanager
def _editing_edges(store: Any) -> Iterator[Levels]:
    with _keeping_counts(store) as num_nodes:
        yield Levels(store, num_nodes)


def select_edges(store: Any, subset: Any, with_tables: bool = True) -> None:
    r"""With :obj:`with_tables`, pairs that repeat the edges go along."""
    with _editing_edges(store) as levels:
        count = levels.num_edges
        index = as_positions(subset,
                             store.num_edges if count is None else count)
        keys = levels.edges + (levels.tied_to_edges() if with_tables else [])
        store.update({key: take_rows(store, key, index) for key in keys})
        if 'edge_index' in store:
            # A mask tells an `EdgeIndex` that it stays sorted.
            is_mask = getattr(subset, 'dtype', None) == torch.bool
            picks = (subset if is_mask else index).to(store.edge_index.device)
            store.edge_index = store.edge_index[:, picks]


def sort_edges(store: Any, by_row: bool, with_tables: bool = True) -> None:
    with _editing_edges(store) as levels:
        keys = levels.edges + (levels.tied_to_edges() if with_tables else [])
        edge_index, order = _sorted(store.edge_index, by_row)
        store.update({key: take_rows(store, key, order) for key in keys})
        store.edge_index = edge_index


def _sorted(edge_index: Tensor, by_row: bool = True) -> tuple[Tensor, Tensor]:
    r"""Repeated edges keep their order."""
    major, minor = plain(edge_index).long().unbind()[::1 if by_row else -1]
    width = int(minor.max()) + 1 if len(minor) > 0 else 0
    order = minor.add(major, alpha=width).argsort(stable=True)
    if isinstance(edge_index, EdgeIndex):  # This notes the order on it.
        return sort_edge_index(edge_index, sort_by_row=by_row), order
    return edge_index[:, order], order


def edge_ids(store: Any) -> Tensor:
    edge_index = store.edge_index
    return torch.arange(edge_index.size(1), device=edge_index.device)


def rebuild_edges(store: Any, edge_index: Tensor,
                  find_origin: Callable[[], Tensor],
                  given: dict[str, Any] | None = None,
                  weight: float = 1) -> None:
    r"""Sets edges that come from the old ones.

    :obj:`find_origin` gives the old place of each, and is called only if an
    attribute needs it. A new edge has the place :obj:`-1`. It gets this
    :obj:`weight`, and zeros for each other attribute that is not :obj:`given`.
    """
    given = given or {}
    with _keeping_counts(store) as num_nodes:
        keys = []
        if _may_have_edge_rows(store, {'edge_index', *given}):
            keys = _own_keys(Levels(store, num_nodes))
        if keys := [key for key in keys if key not in given]:
            origin = find_origin()
            has_new = bool((origin < 0).any())
            store.update({
                key:
                take_or_fill(store, key, origin, weight *
                             (key == 'edge_weight')) if has_new else take_rows(
                                 store, key, origin)
                for key in keys
            })
        store.update(given)
        store.edge_index = edge_index


def _may_have_edge_rows(store: Any, skipped: set[str]) -> bool:
    r"""On a small graph, sorting the keys costs more than the edit."""
    count = count_edges(store)
    return any(
        type(value) is not Tensor or value.is_nested or count in value.shape
        for key, value in store._mapping.items() if key not in skipped)


def set_looped_edges(store: Any, edge_index: Tensor, add_loops: Callable,
                     given: dict[str, Any]) -> None:
    r"""Sets the edges that :obj:`add_loops` has made of those in the store."""
    def origin() -> Tensor:
        return add_loops(plain(store.edge_index), edge_ids(store), -1,
                         count_nodes(node_store(store,
                                                ends_of(store)[0])))[1]

    rebuild_edges(store, edge_index, origin, given)


def replace_edges(store: Any, edge_index: Tensor | None) -> None:
    r"""Sets unrelated edges, and drops what described the old ones."""
    with _editing_edges(store) as levels:
        for key in _own_keys(levels) if 'edge_index' in store else ():
            del store[key]
        store.edge_index = edge_index


def _own_keys(levels: Levels) -> list[str]:
    r"""Leaves out what may as well describe a copy of the edges."""
    copies = [key for key in levels.tied_to_edges() if 'label' not in key]
    return [
        key for key in levels.edges
        if not copies or key.startswith(('edge_', 'e_id'))
    ]


def merge_edges(store: Any, reduce: str = 'sum', amounts: Collection[str] = (),
                mirror: bool = False, keys: list[str] | None = None) -> None:
    r"""Sorts the edges, and merges those that repeat.

    Args:
        store: The storage, which is edited.
        reduce: What becomes of weights and features. Any other attribute
            keeps the value of the first edge.
        amounts: Further keys to reduce.
        mirror: Whether to add the reverse of each edge first.
        keys: The attributes of the edges, if the caller knows them.
    """
    with _editing_edges(store) as levels:
        edge_index, origin = store.edge_index, edge_ids(store)
        if mirror:
            ends = plain(edge_index)
            edge_index = torch.cat([ends, ends.flip(0)], dim=1)
            origin = origin.repeat(2)
        if keys is None:
            keys = _own_keys(levels)
            keys += [
                key for key in amounts if key in store and key not in keys
            ]
        if len(keys) == 0:
            store.edge_index = coalesce(edge_index)
            return

        edge_index, places = _sorted(edge_index)
        ends, sorted_origin = plain(edge_index), origin[places]
        is_new = torch.ones_like(places, dtype=torch.bool)
        is_new[1:] = ends.diff().any(dim=0)
        firsts = is_new.nonzero().view(-1)
        _merge_rows(store, keys, sorted_origin,
                    is_new.cumsum(0).sub_(1), sorted_origin[firsts], reduce,
                    amounts)
        # An `EdgeIndex` keeps what it knows of itself.
        store.edge_index = (ends[:,
                                 firsts] if ends is edge_index else coalesce(
                                     edge_index, is_sorted=True))


def merge_repeated_loops(store: Any, amounts: Collection[str] = ()) -> None:
    r"""Merges as :func:`merge_edges` does, and leaves other edges in place."""
    source, target = plain(store.edge_index).long().unbind()
    if int((is_loop := source == target).count_nonzero()) < 2:
        return
    nodes, loop = source[is_loop].unique(return_inverse=True)
    if len(nodes) == len(loop):
        return
    origin = edge_ids(store)
    first = origin.clone()
    first[is_loop] = scatter(origin[is_loop], loop, reduce='min')[loop]
    kept, group = first.unique(return_inverse=True)
    with _editing_edges(store) as levels:
        _merge_rows(store, _own_keys(levels), origin, group, kept, 'sum',
                    amounts)
        store.edge_index = store.edge_index[:, kept]


def _merge_rows(store: Any, keys: list[str], origin: Tensor, group: Tensor,
                first: Tensor, reduce: str, amounts: Collection[str]) -> None:
    merged = {}
    for key in keys:
        if len(first) == len(origin):
            merged[key] = take_rows(store, key, origin)
        elif key in amounts or _is_amount(key, store[key]):
            merged[key] = reduce_rows(take_rows(store, key, origin), group,
                                      row_dim(store, key), len(first), reduce)
        else:
            merged[key] = take_rows(store, key, first)
            _warn_of_loss(store, key, origin, first[group])
    store.update(merged)


def _is_amount(key: str, value: Any) -> bool:
    if isinstance(value, np.ndarray) and value.dtype.kind in 'fcbi':
        is_whole = value.dtype.kind == 'i'
    elif isinstance(value, Tensor):
        is_whole = not (value.is_floating_point() or value.is_complex()
                        or value.dtype == torch.bool)
    else:
        return False
    words = key.split('_')
    return not _AMOUNTS.isdisjoint(words) or (not is_whole
                                              and _LABELS.isdisjoint(words))


def reduce_rows(rows: Any, group: Tensor, dim: int, size: int,
                reduce: str) -> Any:
    if isinstance(rows, np.ndarray):
        return reduce_rows(torch.tensor(rows, device='cpu'), group, dim, size,
                           reduce).numpy()
    return scatter(rows, group.to(rows.device), dim, size, reduce)


def _warn_of_loss(store: Any, key: str, own: Tensor, kept: Tensor) -> None:
    is_other = own != kept
    lost, stays = (take_rows(store, key, i[is_other]) for i in (own, kept))
    if not _are_same(lost, stays):
        caution(
            f"Repeated edges differ in '{key}', and each merged edge keeps "
            f"the value of the first. To choose another, sort the edges by "
            f"it beforehand", stacklevel=5)


def _are_same(first: Any, second: Any) -> bool:
    if isinstance(first, Tensor) and isinstance(second, Tensor):
        return first.equal(second)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(_are_same, first, second))
    if isinstance(first, np.ndarray):
        return np.array_equal(first, second)
    return first is second or bool(first == second)


def mirror_edges(store: Any, reverse: Any) -> None:
    r"""Gives the storage :obj:`reverse` the edges, the other way round."""
    with _editing_edges(store) as levels:
        keys = levels.edges
    reverse.edge_index = plain(store.edge_index).flip(0)
    reverse.update({key: store[key] for key in keys})


def dense_rows(store: Any, key: str, num_nodes: int) -> Any:
    r"""Returns an attribute of distinct edges by source and by target."""
    origin = edge_ids(store).new_full((num_nodes, num_nodes), -1)
    origin[tuple(plain(store.edge_index))] = edge_ids(store)
    rows = take_or_fill(store, key, origin.view(-1), 0)
    if isinstance(rows, (list, tuple)):
        return [rows[i:i + num_nodes] for i in range(0, len(rows), num_nodes)]
    dim = row_dim(store, key) % rows.ndim
    return rows.reshape(*rows.shape[:dim], num_nodes, num_nodes,
                        *rows.shape[dim + 1:])
