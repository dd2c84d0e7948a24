r"""Picks, merges and adds nodes, with everything that refers to them."""
from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_geometric.data._edit.batch import editing
from torch_geometric.data._edit.rows import (
    as_positions,
    row_dim,
    take_or_fill,
    take_rows,
)
from torch_geometric.data._edit.schema import (
    MATRICES,
    Levels,
    count_nodes,
    edges_of,
    ends_of,
    is_index,
    knows_num_nodes,
    node_store,
    plain,
)
from torch_geometric.typing import SparseTensor
from torch_geometric.utils import (
    is_sparse,
    sort_edge_index,
    to_edge_index,
    to_torch_sparse_tensor,
)


class Move(NamedTuple):
    origin: Tensor  # The old number of each new node.
    number: Tensor  # The new number of each old node, or -1.


def select_nodes(data: Any, subsets: dict[Any, Any]) -> None:
    r"""Keeps a subset of each node type, which is :obj:`None` in a
    :class:`Data`. Edges, faces and pairs stay if all of their nodes do.
    """
    moves = {}
    for key, subset in subsets.items():
        store = data._store if key is None else data[key]
        size = count_nodes(store)
        if size is None or not knows_num_nodes(store):
            size = _size_for(subset, size or 0, store)
        origin = as_positions(subset, size)
        number = origin.new_full((size, ), -1)
        number[origin] = torch.arange(len(origin), device=origin.device)
        moves[key] = Move(origin, number)
    move_nodes(data, moves)


def _size_for(subset: Any, guess: int, store: Any) -> int:
    r"""The subset may name last nodes that have no edges."""
    subset = torch.as_tensor(subset)
    if subset.dtype == torch.bool:
        return len(subset)
    for other in store._parent().edge_stores if store._key else ():
        for end, key in enumerate(ends_of(other)):
            if key == store._key and other.get('edge_index',
                                               subset[:0]).numel() > 0:
                guess = max(guess, int(other.edge_index[end].max()) + 1)
    return max(guess, int(subset.max()) + 1) if subset.numel() else guess


def move_nodes(data: Any, moves: dict[Any, Move]) -> None:
    with editing(data):
        stores = {id(s): s for s in [*data.node_stores, *data.edge_stores]}
        edits = [(store, _moved(Levels(store), moves))
                 for store in stores.values()
                 if not moves.keys().isdisjoint(ends_of(store))]
        for store, values in edits:
            store.update(values)
            if store._key in moves:
                _keep_count(store, len(moves[store._key].origin))


def _keep_count(store: Any, count: int) -> None:
    if 'num_nodes' in store or count_nodes(store) != count:
        store.num_nodes = count


def _moved(levels: Levels, moves: dict[Any, Move]) -> dict[str, Any]:
    store, out = levels.store, {}
    source, target = (moves.get(key) for key in ends_of(store))
    if (own := moves.get(store._key)) is not None:
        out = {key: take_rows(store, key, own.origin) for key in levels.nodes}

    kept_edges = None
    for key, matrix in store.items(*MATRICES):
        ends = (source, target) if key == 'adj' else (target, source)
        if is_sparse(matrix):
            out[key], kept_edges = _submatrix(matrix, *ends)
        elif own and key in out and matrix.shape[1:2] == own.number.shape:
            out[key] = out[key][:, own.origin]
    if is_index(store.get('edge_index')):
        out['edge_index'], kept_edges = _renumber(plain(store.edge_index),
                                                  source, target)
    if kept_edges is not None:
        out |= {key: take_rows(store, key, kept_edges) for key in levels.edges}
        if 'num_edges' in store:
            out['num_edges'] = len(kept_edges)

    for table, keys in levels.tables.items():
        dim, value = row_dim(store, table), plain(store[table])
        columns = value.movedim(dim, -1) if value.dim() == 2 else value[None]
        columns, kept = _renumber(columns, source, target)
        out[table] = (columns.movedim(-1, dim).contiguous()
                      if value.dim() == 2 else columns[0])
        out |= {key: take_rows(store, key, kept) for key in keys}
    return out


def _renumber(columns: Tensor, source: Move | None,
              target: Move | None) -> tuple[Tensor, Tensor]:
    r"""Returns the columns whose nodes all stay, and their old places."""
    moves = [source, *[target] * (len(columns) - 1)]
    numbers = [move and move.number.to(columns.device) for move in moves]
    stays = columns.new_ones(columns.size(1), dtype=torch.bool)
    for row, number in zip(columns, numbers, strict=True):
        if number is not None:
            stays &= (number >= 0)[row]
    kept = stays.nonzero().view(-1)
    rows = [
        row[kept] if number is None else number[row[kept]].to(row.dtype)
        for row, number in zip(columns, numbers, strict=True)
    ]
    return torch.stack(rows), kept


def _submatrix(matrix: Any, rows: Move | None,
               columns: Move | None) -> tuple[Any, Tensor]:
    size = tuple(
        matrix.size(dim) if move is None else len(move.origin)
        for dim, move in enumerate((rows, columns)))
    entries, values = to_edge_index(matrix)
    is_by_row = getattr(matrix, 'layout', None) != torch.sparse_csc
    entries, kept = sort_edge_index(*_renumber(entries, rows, columns),
                                    sort_by_row=is_by_row)
    if isinstance(matrix, SparseTensor):
        values = values[kept] if matrix.has_value() else None
        return SparseTensor(row=entries[0], col=entries[1], value=values,
                            sparse_sizes=size, is_sorted=True), kept
    return to_torch_sparse_tensor(entries, values[kept], size,
                                  layout=matrix.layout), kept


def merge_nodes(data: Any, cluster: Tensor, member: Tensor) -> None:
    r"""Each cluster takes the place of one member. A face that has two corners
    in a cluster goes.
    """
    move_nodes(data, {None: Move(member, cluster)})
    store = data._store
    if (keys := Levels(store).tables.get('face')) is not None:
        corners = store.face.movedim(row_dim(store, 'face'), 0).sort().values
        kept = corners.diff().all(dim=1).nonzero().view(-1)
        store.update({k: take_rows(store, k, kept) for k in ['face', *keys]})


def add_node(store: Any, keys: list[str], size: int) -> None:
    r"""Gives these keys a row of zeros, for a node in the first graph."""
    origin = torch.arange(size + 1)
    origin[size] = -1
    graph = int(store.batch[0]) if 'batch' in keys and size > 0 else 0
    for key in keys:
        store[key] = take_or_fill(store, key, origin, graph * (key == 'batch'))
    _keep_count(store, size + 1)


def linked_nodes(data: Any) -> dict[Any, Tensor]:
    r"""Returns the nodes of each type that have an edge."""
    ends: dict[Any, list[Tensor]] = {s._key: [] for s in data.node_stores}
    for store in data.edge_stores:
        if (edges := edges_of(store)) is not None:
            for key, row in zip(ends_of(store), edges, strict=True):
                if node_store(store, key) is not None:
                    ends[key].append(row)
    return {
        key: torch.cat(rows).unique() if rows else torch.arange(0)
        for key, rows in ends.items()
    }
