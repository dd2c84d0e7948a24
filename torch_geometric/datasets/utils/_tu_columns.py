r"""Leaves out a TU set's attributes when a transform has moved them."""
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torch_geometric.data import Data

_WIDTHS = {'x': 'num_node_attributes', 'edge_attr': 'num_edge_attributes'}


def pre_transformed(graphs: list[Data], transform: Callable[[Data], Any],
                    sizes: dict[str, Any]) -> list[Any]:
    r"""Applies the transform. Where cutting off the first columns would not
    take the attributes out of its result, the features without them go to
    :obj:`sizes`.
    """
    keys = [key for key, name in _WIDTHS.items() if sizes[name] > 0]
    out = [transform(graph.clone() if keys else graph) for graph in graphs]
    pairs = list(zip(graphs, out, strict=True))
    for key in keys:
        width = sizes[_WIDTHS[key]]
        if not all(_is_table(new.get(key)) for new in out) or all(
                _begins_alike(old[key], new[key], width)
                for old, new in pairs):
            continue
        if (tables := _without(pairs, transform, key, width)) is not None:
            sizes[f'{key}_without_attributes'] = torch.cat(tables)
    return out


def restore_features(data: Data, sizes: dict[str, Any],
                     **is_wanted: bool) -> None:
    for key, has_attributes in is_wanted.items():
        features = sizes.pop(f'{key}_without_attributes', None)
        if features is not None and not has_attributes:
            data[key] = features


def _without(pairs: list[tuple[Data, Data]], transform: Callable[[Data], Any],
             key: str, width: int) -> list[Tensor] | None:
    tables = []
    with torch.random.fork_rng(devices=[]):
        for old, new in pairs:
            bare = old.clone()
            bare[key] = bare[key][:, width:]
            try:
                bare = transform(bare)
            except Exception:  # It needs the attributes.
                break
            if not _is_table(bare.get(key)) or not _has_same_edges(bare, new):
                break
            tables.append(bare[key])
        else:
            if all(
                    len(table) == len(new[key])
                    for table, (_, new) in zip(tables, pairs, strict=True)):
                return tables
    if pairs[0][1][key].size(1) < pairs[0][0][key].size(1):  # They are gone.
        return [new[key] for _, new in pairs]
    return None


def _is_table(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dim() == 2


def _begins_alike(old: Tensor, new: Tensor, width: int) -> bool:
    return old.dtype == new.dtype and old[:, :width].equal(new[:, :width])


def _has_same_edges(first: Data, second: Data) -> bool:
    if first.edge_index is None or second.edge_index is None:
        return first.edge_index is second.edge_index
    return first.edge_index.equal(second.edge_index)
