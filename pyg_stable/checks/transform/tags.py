"""Reads the tags of a result, and compares two graphs."""
from typing import Any

import torch
from torch import Tensor

from pyg_stable.checks.layer.measure import Violation
from pyg_stable.checks.transform.graphs import amounts, labels

# Each table of node numbers, with the key of its tags.
_TABLES = {
    'edge_index': 'edge_id',
    'face': 'face_id',
    'edge_label_index': 'edge_label',
}


def _rows(key: str, value: Any) -> list:
    if not isinstance(value, Tensor):
        return list(value)
    return (value.t() if key.endswith('_signal') else value).tolist()


def _tags(graph: Any, level: str) -> Tensor:
    key = f'{level}_id'
    return torch.cat([torch.arange(0)] +
                     [store[key] for store in graph.stores if key in store])


def require_in_step(source: Any, out: Any) -> None:
    for store in out.node_stores:
        _check_level('node', store, store.num_nodes, _tags(source, 'node'))
    for store in out.edge_stores:
        if 'edge_index' in store:
            _check_level('edge', store, store.edge_index.size(1),
                         _tags(source, 'edge'))
    for table, key in _TABLES.items():
        known = dict(_columns(source, table, key))
        for tag, nodes in _columns(out, table, key):
            fits = [known.get(tag, nodes)]
            fits += [fits[0][::-1]] * (table == 'edge_index')
            if 0 not in nodes and nodes not in fits:
                raise Violation(f"'{table}' and '{key}' are out of step: the "
                                f"nodes {fits[0]} have become {nodes}")
    if 'y' in out and len(source.y) == 1 and not out.y.equal(source.y):
        raise Violation("the graph's label 'y' has changed")


def _check_level(level: str, store: Any, count: int, all_tags: Tensor) -> None:
    tags = store.get(f'{level}_id', torch.arange(0))
    exact, own = labels(level, tags), amounts(level, tags)
    found = {k: _rows(k, store[k]) for k in [*exact, *own] if k in store}
    for key, rows in found.items():
        if len(rows) != count:
            raise Violation(f"'{key}' has {len(rows)} rows for {count} "
                            f"{level}s")

    old = (tags > 0).nonzero().view(-1).tolist()
    for key, rows in found.items():
        wanted = _rows(key, (exact | own)[key])
        # An amount may be computed anew, but not be that of another tag.
        others = _rows(key,
                       amounts(level, all_tags)[key]) if key in own else []
        if any(rows[i] != wanted[i] and (key in exact or rows[i] in others)
               for i in old):
            raise Violation(f"'{key}' is out of step with the other "
                            f"attributes of the {level}s")


def _columns(graph: Any, table: str, key: str) -> list[tuple[int, list[int]]]:
    """Returns the tag of each column, with the tags of its nodes."""
    out: list[tuple[int, list[int]]] = []
    for store in graph.edge_stores:
        if table not in store:
            continue
        index = store[table]
        ends = [store] * len(index) if store._key is None else [
            graph[store._key[0]], graph[store._key[-1]]
        ]
        for row, end in zip(index, ends, strict=True):
            if row.numel(
            ) > 0 and not 0 <= row.min() <= row.max() < (end.num_nodes):
                raise Violation(f"'{table}' names a node that does not exist")
        if key in store and len(store[key]) != index.size(1):
            raise Violation(f"'{key}' has {len(store[key])} rows for the "
                            f"{index.size(1)} columns of '{table}'")
        if key in store and all('node_id' in end for end in ends):
            nodes = torch.stack(
                [e.node_id[row] for row, e in zip(index, ends, strict=True)])
            out += zip(store[key].tolist(), nodes.t().tolist(), strict=True)
    return out


def contents(graph: Any, sorts_edges: bool = False) -> dict[str, Any]:
    """Returns a copy of each attribute, by a name for messages."""
    out = {}
    for store in graph.stores:
        where = '' if store._key is None else f' of {store._key!r}'
        values = dict(store.items())
        if hasattr(type(store), 'num_nodes'):
            values['num_nodes'] = store.num_nodes
        if sorts_edges and 'edge_index' in store:
            values |= _sorted_edges(store)
        for key, value in values.items():
            if isinstance(value, (int, float)):
                value = torch.tensor([value])  # As a batch gives it back.
            elif hasattr(value, 'to_dense'):
                value = value.to_dense().clone()
            elif isinstance(value, list):
                value = list(value)
            out[f"'{key}'{where}"] = value
    return out


def _sorted_edges(store: Any) -> dict[str, Any]:
    ends = store.edge_index.t().tolist()
    tags = store.edge_id.tolist() if 'edge_id' in store else [0] * len(ends)
    order = sorted(range(len(ends)), key=lambda i: (ends[i], tags[i]))
    return reordered_edges(store, order)


def reordered_edges(store: Any, order: list[int]) -> dict[str, Any]:
    out = {}
    for key, value in store.items():
        if not key.startswith('edge_') or key.startswith('edge_label'):
            continue
        if isinstance(value, list):
            out[key] = [value[i] for i in order]
        elif key in ('edge_index', 'edge_signal'):
            out[key] = value[:, order]
        else:
            out[key] = value[order]
    return out


def require_same(got: dict[str, Any], wanted: dict[str, Any], what: str,
                 tolerance: float = 1e-4) -> None:
    for name in sorted(got.keys() ^ wanted.keys()):
        raise Violation(f'{name} is there only once {what}')
    for name, value in got.items():
        other = wanted[name]
        if not isinstance(value, Tensor):
            is_same = value == other
        else:
            is_same = value.shape == other.shape and torch.allclose(
                value.double(), other.double(), tolerance, tolerance)
        if not is_same:
            raise Violation(f'{name} differs {what}')
