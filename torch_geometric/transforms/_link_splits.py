r"""Keeps all forms of one link in one split.

A link comes back as a repeated edge, as the reverse edge, in a mirroring edge
type, and in an adjacency matrix beside the edges.
"""
from typing import Any

import torch
from torch import Tensor

from torch_geometric.data._edit.edges import select_edges
from torch_geometric.data._edit.schema import MATRICES, edges_of, plain
from torch_geometric.typing import SparseTensor
from torch_geometric.utils import to_edge_index

SUPERVISION, MESSAGE, VALIDATION, TEST = range(4)


def one_direction(edge_index: Tensor) -> Tensor:
    r"""Returns a mask that picks no edge together with its reverse."""
    edges = plain(edge_index)
    return (edges[0] <= edges[1]) | (_find(edges.flip(0), edges) < 0)


class LinkSplits:
    r"""Divides the edge types of one graph, one after the other."""
    def __init__(self, data: Any, has_direction: bool) -> None:
        self._data, self._has_direction = data, has_direction
        self._done: dict[Any, tuple[Tensor, Tensor]] = {}

    def divide(self, store: Any, order: Tensor,
               sizes: list[int]) -> tuple[Tensor, list[int]]:
        r"""Returns :obj:`order` sorted by part, and the size of each part.

        Without links that repeat, these are the arguments.
        """
        edges = self._as_links(store, plain(store.edge_index)[:, order])
        earlier = [key for key in self._mirrors(store) if key in self._done]
        if earlier:
            other, parts = self._done[earlier[0]]
            place = _find(edges, self._as_links(store, other.flip(0)))
            part = parts[place].masked_fill(place < 0, MESSAGE)
        else:
            part = _parts(edges, order, sizes)
        if not (part == MESSAGE).any():
            raise ValueError("Insufficient number of edges for training, "
                             "since those between two nodes stay in one split")

        self._done[store._key] = (edges, part)
        return (order[part.argsort(stable=True)],
                part.bincount(minlength=4).tolist())

    def order_negatives(self, store: Any, pairs: Tensor, num_val: int,
                        num_test: int) -> Tensor:
        r"""Keeps a pair with its reverse. Validation takes the first pairs,
        and the test the next.
        """
        if pairs.numel() == 0:
            return pairs
        order = torch.arange(pairs.size(1), device=pairs.device).flip(0)
        part = _parts(self._as_links(store, pairs[:, order]), order,
                      [0, 0, num_test, num_val])
        return pairs[:, order[part.argsort(stable=True)].flip(0)]

    def _as_links(self, store: Any, edges: Tensor) -> Tensor:
        if self._has_direction or store.is_bipartite():
            return edges
        return edges.sort(dim=0).values

    def hide_other_forms(self, store: Any, splits: list[Any],
                         handled: list[Any]) -> None:
        r"""Takes what each of the :obj:`splits` of :obj:`store` lacks out of
        its matrices, and out of the mirroring types that are not handled.
        """
        whole = plain(store.edge_index)
        mirrors = [key for key in self._mirrors(store) if key not in handled]
        for split in splits:
            kept = plain(split.edge_index)
            _thin_matrices(split, whole, kept)
            for key in mirrors:
                mirror = split._parent()[key]
                if 'edge_index' in mirror:
                    _thin_edges(mirror, whole.flip(0), kept.flip(0))
                _thin_matrices(mirror, whole.flip(0), kept.flip(0))

    def _mirrors(self, store: Any) -> list[Any]:
        r"""The types that are named as its reverse, or hold its reverse."""
        if store._key is None:
            return []
        source, name, target = store._key
        reverse, found = plain(store.edge_index).flip(0), []
        for key, other in self._data.edge_items():
            if (key == store._key or (key[0], key[-1]) != (target, source)
                    or (edges := edges_of(other)) is None):
                continue
            if (key[1] == f'rev_{name}' or name == f'rev_{key[1]}'
                    or _nearly_holds(edges, reverse)):
                found.append(key)
        return found


def _nearly_holds(edges: Tensor, reverse: Tensor) -> bool:
    r"""Cleaning or adding loops may have changed a few edges of a mirror."""
    if 0 in (edges.numel(), reverse.numel()):
        return False
    return all((_find(first, second) >= 0).float().mean() >= 0.9
               for first, second in [(edges, reverse), (reverse, edges)])


def _parts(edges: Tensor, order: Tensor, sizes: list[int]) -> Tensor:
    r"""Gives each link to one part, in the order of the edges."""
    _, link, count = _keys(edges)[0].unique(return_inverse=True,
                                            return_counts=True)
    # A link goes by one fixed edge of it, or large ones would come first.
    first = torch.full_like(count, int(order.max()))
    first.scatter_reduce_(0, link, order, 'amin')
    left = link[first[link] == order]

    part = torch.full_like(count, MESSAGE)
    left = left.flip(0)
    for name in (TEST, VALIDATION, SUPERVISION):
        left = left.flip(0) if name == SUPERVISION else left
        is_taken = _fill(count[left], sizes[name])
        part[left[is_taken]], left = name, left[~is_taken]
    return part[link]


def _fill(counts: Tensor, room: int) -> Tensor:
    r"""Takes each entry that still fits, or else the first of several."""
    is_taken = torch.zeros_like(counts, dtype=torch.bool)
    while room > 0:
        fits = ~is_taken & (counts <= room)
        fits &= (counts * fits).cumsum(0) <= room
        if not fits.any():
            is_taken[:-1][:1] |= ~is_taken.any()
            break
        is_taken |= fits
        room -= int(counts[fits].sum())
    return is_taken


def _keys(*lists: Tensor) -> list[Tensor]:
    width = max((int(x[1].max()) + 1 for x in lists if x.numel()), default=0)
    return [x[0].long() * width + x[1] for x in lists]


def _find(edges: Tensor, among: Tensor) -> Tensor:
    r"""Returns the first place of each edge, or :obj:`-1`."""
    wanted, keys = _keys(edges, among.to(edges.device))
    if keys.numel() == 0:
        return torch.full_like(wanted, -1)
    keys, places = keys.sort(stable=True)
    at = torch.searchsorted(keys, wanted).clamp(max=len(keys) - 1)
    return places[at].masked_fill(keys[at] != wanted, -1)


def _is_held_out(edges: Tensor, whole: Tensor, kept: Tensor) -> Tensor:
    return (_find(edges, whole) >= 0) & (_find(edges, kept) < 0)


def _thin_edges(store: Any, whole: Tensor, kept: Tensor) -> None:
    edges = plain(store.edge_index)
    order = _find(edges, kept).argsort(stable=True)
    select_edges(store, order[~_is_held_out(edges, whole, kept)[order]],
                 with_tables=False)


def _thin_matrices(store: Any, whole: Tensor, kept: Tensor) -> None:
    for key, matrix in list(store.items(*MATRICES)):
        ends = [x.flip(0) if key == 'adj_t' else x for x in (whole, kept)]
        if isinstance(matrix, SparseTensor):
            is_gone = _is_held_out(to_edge_index(matrix)[0], *ends)
            store[key] = matrix.masked_select_nnz(~is_gone, layout='coo')
        elif isinstance(matrix, Tensor) and matrix.layout == torch.strided:
            gone = ends[0][:, _is_held_out(ends[0], *ends)].long()
            store[key] = matrix.index_put(tuple(gone), matrix.new_zeros(()))
        elif isinstance(matrix, Tensor):
            index, values = to_edge_index(matrix)
            stays = ~_is_held_out(index, *ends)
            thin = torch.sparse_coo_tensor(index[:, stays], values[stays],
                                           matrix.shape).coalesce()
            store[key] = thin.to_sparse(layout=matrix.layout)
