r"""Keeps what a conversion to or from NetworkX would overwrite."""
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor


def rows_of(store: Any, keys: list[str], count: int,
            level: str) -> dict[str, Any]:
    r"""Returns each attribute with its nodes or edges in the first place."""
    out = {}
    for key in keys if count > 0 else ():
        if key == 'type' and store._key is not None:
            raise ValueError("NetworkX gets the name of each type as 'type', "
                             "so rename the attribute 'type'")
        value = store[key]
        if isinstance(value, (Tensor, np.ndarray)) and value.ndim > 1:
            dim = store._parent().__cat_dim__(key, value, store)
            if isinstance(dim, int) and value.shape[dim] == count:
                value = (value.movedim(dim, 0) if isinstance(value, Tensor)
                         else np.moveaxis(value, dim, 0))
        # The number of nodes may be a guess that misses the last ones.
        if level == 'edge' and isinstance(
                value, (Tensor, np.ndarray, list)) and len(value) != count:
            raise ValueError(f"'{key}' must have one entry for each of the "
                             f"{count} edges (got {len(value)})")
        out[key] = value
    return out


class EdgeWriter:
    r"""Adds edges, and turns to a multigraph before one replaces another."""
    def __init__(self, graph: Any, is_watching: bool) -> None:
        self.graph, self.is_watching = graph, is_watching
        self.pairs: set[tuple[int, int]] = set()
        self.repeats: list[tuple[int, int, dict]] = []
        self.has_lost = False

    def add(self, v: int, w: int, attrs: dict[str, Any]) -> None:
        if self.is_watching and self.graph.has_edge(v, w):
            differs = not _are_same(self.graph[v][w], attrs)
            if self.graph.is_directed():
                self.repeats.append((v, w, attrs))
                self.has_lost |= differs
                return
            self.has_lost |= differs or (v, w) in self.pairs
        if self.is_watching and not self.graph.is_directed():
            self.pairs.add((v, w))
        self.graph.add_edge(v, w, **attrs)

    def finish(self) -> Any:
        import networkx as nx

        if self.has_lost and self.graph.is_directed():
            graph = nx.MultiDiGraph(self.graph)
            graph.add_edges_from(self.repeats)
            return graph
        if self.has_lost or self.repeats:
            warnings.warn(
                "Several edges between the same nodes have become one. Pass "
                "'to_multi=True' to keep them all, or 'to_multi=False' if "
                "that is what you want", stacklevel=3)
        return self.graph


def _are_same(first: dict[str, Any], second: dict[str, Any]) -> bool:
    def same(a: Any, b: Any) -> bool:
        if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
            return np.array_equal(a, b)
        return bool(a == b or (a != a and b != b))

    return all(same(first[key], value) for key, value in second.items())


def name_attributes(graph: Any, attrs: dict[str, Iterable[Any]],
                    groups: dict[str, Any]) -> dict[str, dict[Any, str]]:
    r"""Gives each attribute of the nodes, the edges and the graph a name of
    its own. One that is taken gets its level as a prefix.
    """
    taken = {'edge_index', 'num_nodes'}
    wanted = {'node': 'x', 'edge': 'edge_attr'}
    results = {wanted[level] for level in wanted if groups[level] is not None}
    names: dict[str, dict[Any, str]] = {}
    for level, keys in attrs.items():
        keys, names[level] = list(keys), {}
        own = set(map(str, keys))
        for key in keys:
            name = str(key)
            is_count = (level == 'graph' and name == 'num_nodes'
                        and np.array_equal(graph.graph[key], len(graph)))
            is_grouped = key in (groups.get(level) or ())
            if not is_count and (name in taken or
                                 (name in results and
                                  not (is_grouped and name == wanted[level]))):
                while name in taken | own | results:
                    name = f'{level}_{name}'
            names[level][key] = name
            taken.add(name)
    return names


def counts_nodes(data: Any, count: int) -> bool:
    r"""It may not if :obj:`x` is a list, or belongs to the graph."""
    from torch_geometric.data._edit.schema import count_nodes

    if any(getattr(x, 'ndim', None) == 0 for x in (data.x, data.pos)):
        return False
    return count_nodes(data._store) == count


def as_column(values: Any) -> Any:
    r"""Returns a tensor where the values make one, or else the values."""
    try:
        if (isinstance(values, (tuple, list)) and len(values) > 0
                and isinstance(values[0], Tensor)):
            return torch.stack(values, dim=0)
        return torch.as_tensor(values)
    except Exception:
        return values


def take_group(data: Any, names: dict[Any, str], keys: Iterable[Any],
               count: int) -> Tensor:
    r"""Removes these attributes, and returns them side by side."""
    if count == 0:  # No node or edge tells their widths.
        return torch.empty(0, len(list(keys)))
    keys = [names.get(key, key) for key in keys]
    columns = [data[key] for key in keys]
    for key, column in zip(keys, columns, strict=True):
        if not isinstance(column, Tensor):
            raise ValueError(f"'{key}' cannot be grouped, since its values "
                             f"are not numbers of one shape")
        del data[key]
    return torch.cat([x.view(-1, 1) if x.dim() <= 1 else x for x in columns],
                     dim=-1)
