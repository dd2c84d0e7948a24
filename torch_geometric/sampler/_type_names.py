r"""Names each edge type by one string, as the extensions need it."""
from collections.abc import Iterable
from typing import Any

import torch_geometric.backend
from torch_geometric.typing import EdgeType, EdgeTypeStr


def name_types(edge_types: list[EdgeType]) -> dict[EdgeType, str]:
    r"""Gives different types different names, whatever they join to."""
    if torch_geometric.backend.use_extensions:
        require_distinct(edge_types, 'An extension')
    names: dict[str, EdgeType] = {}
    for edge_type in edge_types:
        name = '__'.join(edge_type)
        while name in names:
            name += "'"
        names[name] = edge_type
    return {edge_type: name for name, edge_type in names.items()}


def require_distinct(edge_types: Iterable[Any], who: str) -> None:
    seen: dict[str, EdgeType] = {}
    for name in map(EdgeTypeStr, edge_types):
        if seen.setdefault(name, name.to_tuple()) != name.to_tuple():
            raise ValueError(f"{who} cannot tell the edge type {seen[name]} "
                             f"from {name.to_tuple()}, since both join to "
                             f"'{name}'. Take the '__' out of one name")
