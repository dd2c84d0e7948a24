r"""Turns tables into arrays, and IDs into the numbers of nodes."""
from typing import Any

import numpy as np

from torch_geometric.data._disk_graph.arrays import Arrays, Entry, chunks
from torch_geometric.data._disk_graph.tables import Table, decode_ids


class Numbering:
    r"""Finds the number of a node from its ID."""
    def __init__(self, count: int, ids: np.ndarray | None = None,
                 order: np.ndarray | None = None) -> None:
        self.count, self._ids, self._order = count, ids, order
        self._first: Any = 0 if ids is None else None
        if ids is not None and ids.dtype.kind == 'i' and count > 0:
            if int(ids[-1]) - int(ids[0]) == count - 1:  # No search is needed.
                self._first = ids[0]

    def find(self, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        r"""Returns the numbers, and which IDs are of no node."""
        own = np.dtype(np.int64) if self._ids is None else self._ids.dtype
        if self.count == 0 or (own.kind == 'S') != (wanted.dtype.kind == 'S'):
            return np.zeros(len(wanted), np.int64), np.ones(len(wanted), bool)
        given, wanted = wanted, wanted.astype(own, copy=False)
        is_unknown = wanted != given if own.kind == 'S' else (wanted < 0) != (
            given < 0)
        if self._first is not None:
            is_unknown |= (wanted < self._first) | (wanted > self._first +
                                                    (self.count - 1))
            places = np.where(is_unknown, 0, wanted - self._first)
        else:
            assert self._ids is not None
            order = wanted.argsort()  # In order, the search meets its cache.
            places = np.empty(len(wanted), np.int64)
            places[order] = self._ids.searchsorted(wanted[order])
            places = places.clip(max=self.count - 1)
            is_unknown |= self._ids[places] != wanted
        return places if self._order is None else self._order[
            places], is_unknown


def import_column(files: Arrays, table: Table, name: str, count: int) -> Entry:
    entry, out, done = None, np.empty(0), 0
    for path, row, values in table.read(name):
        if entry is None:
            entry, out = files.create((count, *values.shape[1:]), values.dtype)
        if (values.shape[1:], values.dtype.name) != (out.shape[1:],
                                                     out.dtype.name):
            raise ValueError(
                f"{table.where(name, path, row)}: expected {out.dtype} of "
                f"shape {list(out.shape[1:])}, as in the rows before (got "
                f"{values.dtype} of shape {list(values.shape[1:])})")
        out[done:done + len(values)] = values
        done += len(values)
    return entry or files.create((0, ), np.float32)[0]


def import_ids(files: Arrays, table: Table, count: int) -> dict[str, Entry]:
    dtype: Any = None
    for path, row, values in table.read('id', is_id=True):
        if dtype is not None and dtype.kind != values.dtype.kind:
            raise ValueError(f"{table.where('id', path, row)}: the IDs are of "
                             f"another type than in the rows before")
        dtype = np.result_type(values, dtype or values)

    entries = {}
    entries['given'], ids = files.create((count, ), dtype or np.int64)
    done = 0
    for _, _, values in table.read('id', is_id=True):
        ids[done:done + len(values)] = values
        done += len(values)
    entries['order'] = files.copy(order := ids.argsort(kind='stable'))
    entries['sorted'], out = files.create((count, ), ids.dtype)
    for part in chunks(count, ids.itemsize):
        out[part] = ids[order[part]]

    if len(repeats := np.flatnonzero(out[1:] == out[:-1])) > 0:
        first, second = order[repeats[0]:][:2]
        raise ValueError(
            f"{_place(table, 'id', second)}: the ID "
            f"{decode_ids(ids[[first]]).tolist()[0]!r} is repeated from "
            f"{_place(table, 'id', first)}. Give each node one row")
    return entries


def import_ends(files: Arrays, table: Table, count: int,
                ends: list[tuple[Any, Numbering]]) -> Entry:
    entry, edges = files.create((2, count), np.int64)
    for out, name, (kind, nodes) in zip(edges, ('src', 'dst'), ends,
                                        strict=True):
        done = 0
        for path, row, values in table.read(name, is_id=True):
            out[done:done + len(values)], is_unknown = nodes.find(values)
            if is_unknown.any():
                place = int(is_unknown.argmax())
                raise ValueError(
                    f"{table.where(name, path, row + place)}: no "
                    f"{f'{kind!r} ' if kind else ''}node has the ID "
                    f"{decode_ids(values[[place]]).tolist()[0]!r}. Add the "
                    f"node with an ID of that type, or drop the edge")
            done += len(values)
    return entry


def _place(table: Table, name: str, index: int) -> str:
    for path, row, values in table.read(name, is_id=True):
        if index < len(values):
            return table.where(name, path, row + index)
        index -= len(values)
    raise IndexError(index)
