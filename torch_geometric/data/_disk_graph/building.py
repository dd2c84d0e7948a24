r"""Writes the files of a graph, which count once its manifest is there."""
import copy
import glob
import json
import os
import os.path as osp
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias
from uuid import uuid4

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops import check_range
from torch_geometric.data import Data, HeteroData
from torch_geometric.data._disk_graph import importing, sorting
from torch_geometric.data._disk_graph.arrays import Arrays, Entry, chunks
from torch_geometric.data._disk_graph.tables import Table
from torch_geometric.data._store.fingerprint import (
    digest,
    digest_array,
    fingerprint,
)
from torch_geometric.data._store.journal import Journal
from torch_geometric.io import fs
from torch_geometric.io._atomic import remove, whole_file

FORMAT = 1
MANIFEST, OUTLINE = 'graph.json', 'outline.pt'

Graph: TypeAlias = Data | HeteroData
# The graph without its arrays, and the record of each of its stores.
Content = tuple[Graph, list[dict[str, Any]]]


def read_manifest(root: str) -> dict[str, Any] | None:
    if not osp.exists(path := osp.join(root, MANIFEST)):
        return None
    with open(path) as file:
        try:
            manifest = json.load(file)
        except ValueError:
            raise ValueError(f"'{path}' is cut short. Copy the graph again, "
                             f"or remove it and build it again") from None
    if manifest['format'] > FORMAT:
        raise ValueError(f"'{root}' was written by a newer release, in format "
                         f"{manifest['format']}. Upgrade to open it")
    return manifest


def build_once(root: str, source: str, write: Callable[[Arrays], Content],
               force_reload: bool, **attributes: str | None) -> None:
    source = digest(source, attributes)
    first = read_manifest(root)

    def is_built(manifest: Any) -> bool:
        if manifest is None or force_reload and manifest == first:
            return False
        if manifest['source'] != source and not force_reload:
            raise ValueError(
                f"'{root}' holds a graph from other data or arguments. Open "
                f"it with 'OnDiskGraph(root)', pass another 'root', or pass "
                f"'force_reload=True' to replace it")
        return manifest['source'] == source

    if is_built(first):
        return
    with Journal(osp.join(root, 'graph'), root).exclusive(True) as is_alone:
        if is_built(read_manifest(root)):
            return
        if is_alone:
            _remove_unused(root)
        os.makedirs(folder := osp.join(root, f'arrays-{uuid4().hex}'))
        try:
            outline, stores = write(files := Arrays(folder))
            fs.torch_save(outline, osp.join(folder, OUTLINE))
            _sort(files, fill(files, stores), stores, **attributes)
            manifest = dict(attributes, format=FORMAT, source=source,
                            folder=osp.basename(folder), stores=stores)
            with whole_file(osp.join(root, MANIFEST)) as file:
                file.write(json.dumps(manifest, indent=1).encode())
        except BaseException:
            remove(folder)
            raise
        if is_alone:
            _remove_unused(root)


def _remove_unused(root: str) -> None:
    used = (read_manifest(root) or {}).get('folder')
    for path in glob.glob(osp.join(glob.escape(root), 'arrays-' + '?' * 32)):
        if osp.basename(path) != used:
            remove(path)


def fill(files: Arrays, stores: list[dict[str, Any]]) -> Graph:
    r"""Returns the graph, with a tensor on each of its files."""
    graph = fs.torch_load(osp.join(files.folder, OUTLINE))
    for store, record in zip(graph.stores, stores, strict=True):
        for name, entry in record['arrays'].items():
            store[name] = files.tensor(entry)
    return graph


def _is_array(value: Any) -> bool:
    if isinstance(value, Tensor):
        return value.layout == torch.strided and value.dim() > 0
    return (isinstance(value, np.ndarray) and value.dtype.kind in 'biuf'
            and value.ndim > 0)


def digest_data(data: Graph) -> str:
    if not isinstance(data, (Data, HeteroData)):
        raise TypeError(f"Expected a 'Data' or a 'HeteroData' (got "
                        f"'{type(data).__name__}')")
    return digest([
        (store._key, name,
         digest_array(value) if _is_array(value) else fingerprint({'': value}))
        for store in data.stores for name, value in store.items()
    ])


def write_data(files: Arrays, data: Graph) -> Content:
    for store in data.edge_stores:
        if 'edge_index' not in store:
            raise ValueError("A graph on disk needs its edges as 'edge_index'")
    outline, stores = copy.copy(data), []
    for store in outline.stores:
        arrays = {k: files.copy(v) for k, v in store.items() if _is_array(v)}
        store._mapping.update(dict.fromkeys(arrays))
        stores.append(dict(arrays=arrays))
    return outline, stores


def digest_tables(*groups: Mapping[Any, Table]) -> str:
    return digest([(kind, table.files and table.columns or list(table.columns),
                    [(osp.basename(path), (state := os.stat(path)).st_size,
                      state.st_mtime_ns) for path in table.paths()])
                   for group in groups for kind, table in group.items()])


def write_tables(files: Arrays, nodes: Mapping[Any, Table],
                 edges: Mapping[Any, Table]) -> Content:
    _check_tables(nodes, edges)
    counts = {
        id(t): t.count_rows()
        for t in [*nodes.values(), *edges.values()]
    }
    outline: Any = Data() if None in nodes else HeteroData()
    records: dict[Any, dict[str, Any]] = {}
    numberings = {}

    def add(kind: Any, table: Table, special: tuple[str, ...],
            **arrays: Entry) -> Any:
        store = outline._store if kind is None else outline[kind]
        for name in table.columns:
            if name in store or name in arrays:
                raise ValueError(f"The nodes and the edges both have {name!r}."
                                 f" Name one otherwise, such as 'edge_{name}'")
            if name not in special:
                arrays[name] = importing.import_column(files, table, name,
                                                       counts[id(table)])
        store._mapping.update(dict.fromkeys(arrays))
        records.setdefault(kind, dict(arrays={}))['arrays'].update(arrays)
        return store

    for kind, table in nodes.items():
        count = add(kind, table, ('id', )).num_nodes = counts[id(table)]
        numberings[kind] = importing.Numbering(count)
        if 'id' in table.columns:
            ids = records[kind]['ids'] = importing.import_ids(
                files, table, count)
            numberings[kind] = importing.Numbering(count,
                                                   files.array(ids['sorted']),
                                                   files.array(ids['order']))
    for kind, table in edges.items():
        ends = [(end, numberings[end]) for end in ends_of(kind)]
        add(
            kind, table, ('src', 'dst'),
            edge_index=importing.import_ends(files, table, counts[id(table)],
                                             ends))
    return outline, [
        records.get(store._key, dict(arrays={})) for store in outline.stores
    ]


def _check_tables(nodes: Mapping[Any, Table], edges: Mapping[Any,
                                                             Table]) -> None:
    for kind, table in edges.items():
        if kind is not None and (type(kind) is not tuple or len(kind) != 3):
            raise ValueError(f"An edge type is a triple such as ('user', "
                             f"'buys', 'item') (got {kind!r})")
        if not {*ends_of(kind)} <= nodes.keys():
            raise ValueError(f"The edges {kind!r} need a table for the nodes "
                             f"at each end (got tables for {list(nodes)})")
        if not {'src', 'dst'} <= table.columns.keys():
            raise ValueError(f"A table of edges needs 'src' and 'dst' (got "
                             f"{list(table.columns)})")


def ends_of(kind: Any) -> tuple[Any, Any]:
    return (None, None) if kind is None else (kind[0], kind[-1])


def find_times(graph: Graph, name: str | None) -> tuple[dict, dict]:
    r"""Returns the times of the nodes and those of the edges, by type."""
    stores = [s for s in graph.stores if name is not None and name in s]
    nodes = {s._key: s[name] for s in stores if s.is_node_attr(name)}
    edges = {
        s._key: s[name]
        for s in stores if s._key not in nodes and s.is_edge_attr(name)
    }
    if name is not None and bool(nodes) == bool(edges):
        raise ValueError(f"The time attribute '{name}' must be one of the "
                         f"nodes alone, or one of the edges alone")
    return nodes, edges


def _sort(files: Arrays, graph: Graph, stores: list[dict[str, Any]],
          time_attr: str | None, weight_attr: str | None) -> None:
    of_nodes, of_edges = find_times(graph, time_attr)
    as_float = any(time.is_floating_point()
                   for time in [*of_nodes.values(), *of_edges.values()])
    if weight_attr and not any(weight_attr in s for s in graph.edge_stores):
        raise ValueError(f"No edges have the attribute '{weight_attr}'")

    for store, record in zip(graph.stores, stores, strict=True):
        if 'edge_index' not in store:
            continue
        sizes, kind = store.size(), store._key
        for end, size in zip(store.edge_index, sizes, strict=True):
            check_range(end, size)
        edges = store.edge_index.long().numpy()
        time = _reader_of_time(edges, of_nodes.get(ends_of(kind)[0]),
                               of_edges.get(kind), as_float)
        weight = _reader_of_weight(store, weight_attr)
        record['plain'] = sorting.sort_by_target(files, edges, sizes, None,
                                                 weight)
        if time is not None:
            record['timed'] = sorting.sort_by_target(files, edges, sizes, time,
                                                     weight)
        record['pairs'] = sorting.sort_pairs(files, edges, sizes)


def _reader_of_time(edges: np.ndarray, of_nodes: Tensor | None,
                    of_edges: Tensor | None, as_float: bool) -> Any:
    if of_edges is not None:
        return lambda part: sorting.as_ordered(of_edges[part], as_float)
    if of_nodes is not None:
        return lambda part: sorting.as_ordered(of_nodes[edges[0, part]],
                                               as_float)
    return None


def _reader_of_weight(store: Any, name: str | None) -> Any:
    if name is None or name not in store:
        return None
    weight = store[name]
    if weight.numel() != store.num_edges:
        raise ValueError(f"'{name}' must have one entry for each of the "
                         f"{store.num_edges} edges (got {weight.numel()})")
    weight = weight.view(-1)
    for part in chunks(len(weight)):
        if len(bad := (~(weight[part].isfinite() & (weight[part] >= 0))
                       ).nonzero()) > 0:
            row = part.start + int(bad[0])
            raise ValueError(
                f"Edge {row} of {store._key or 'the graph'} has the '{name}' "
                f"{weight[row]}. Weights must be finite and not negative")
    return lambda part: weight[part].double().numpy()
