"""Graphs in which each node, edge, face and labelled pair carries a tag.

Tags start at one, so the zeros that fill a new row are no tag.
"""
import itertools
import random
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_geometric.data import Data, HeteroData


class Shape(NamedTuple):
    num_nodes: int
    edges: list[tuple[int, int]]
    faces: list[tuple[int, int, int]] = []
    pairs: list[tuple[int, int]] = []


class _ChannelsFirst:
    def __cat_dim__(self, key: str, value: Any, *args: Any,
                    **kwargs: Any) -> Any:
        if key.endswith('_signal'):
            return 1
        return super().__cat_dim__(key, value, *args, **kwargs)  # type: ignore


class TaggedData(_ChannelsFirst, Data):
    pass


class TaggedHeteroData(_ChannelsFirst, HeteroData):
    pass


def labels(level: str, tags: Tensor) -> dict[str, Any]:
    """What no transform has a reason to change."""
    out = {
        f'{level}_id': tags,
        f'{level}_names': [f'#{tag}' for tag in tags.tolist()],
        f'{level}_signal': torch.stack([tags, -tags]),
    }
    if level == 'edge':
        out |= {'edge_type': tags % 3, 'edge_time': tags * 7 % 11}
    return out


def amounts(level: str, tags: Tensor) -> dict[str, Tensor]:
    """What a transform may compute anew, but must not mix up."""
    def noise(start: int, width: int) -> Tensor:
        angles = tags.double().view(-1, 1) * torch.arange(start, start + width)
        return ((angles * 12.9898).sin() * 43758.5 % 1 + 0.1).float()

    if level == 'node':
        return {'x': noise(1, 4), 'pos': noise(5, 3)}
    return {'edge_weight': noise(8, 1).view(-1), 'edge_attr': noise(9, 2)}


def _index(columns: list[Any], rows: int) -> Tensor:
    return torch.tensor(columns, dtype=torch.long).view(
        -1, rows).t().clone(memory_format=torch.contiguous_format)


def tagged(shape: Shape, tags: Iterator[int], is_typed: bool) -> Any:
    def take(count: int) -> Tensor:
        return _index([*itertools.islice(tags, count)], 1)[0]

    def level(name: str, count: int) -> dict[str, Any]:
        ids = take(count)
        return amounts(name, ids) | labels(name, ids)

    def edges(columns: list[tuple[int, int]]) -> dict[str, Any]:
        return {'edge_index': _index(columns, 2)} | level('edge', len(columns))

    pairs = {
        'edge_label_index': _index(shape.pairs, 2),
        'edge_label': take(len(shape.pairs)),
    }
    if not is_typed:
        return TaggedData(**level('node',
                                  shape.num_nodes), **edges(shape.edges),
                          **pairs, face=_index(shape.faces, 3),
                          face_id=take(len(shape.faces)), y=take(1))

    graph = TaggedHeteroData(y=take(1))
    graph['a'].update(level('node', shape.num_nodes))
    graph['b'].update(level('node', shape.num_nodes + 2))
    graph['a', 'to', 'a'].update(edges(shape.edges))
    graph['a', 'to',
          'b'].update(edges([(j, i + 1) for i, j in shape.edges[1:]]) | pairs)
    return graph


def _drawn(num_nodes: int, num_edges: int, seed: int, isolated: int = 0,
           is_simple: bool = True) -> Shape:
    draw, linked = random.Random(seed), range(num_nodes - isolated)
    if is_simple:
        edges = draw.sample([*itertools.permutations(linked, 2)], num_edges)
    else:
        edges = draw.choices([*itertools.product(linked, linked)], k=num_edges)
        edges += [(1, 1), (1, 1), edges[0], edges[1][::-1]]
    nodes = range(num_nodes)
    return Shape(num_nodes, edges,
                 draw.sample([*itertools.permutations(nodes, 3)], num_nodes),
                 draw.sample([*itertools.permutations(nodes, 2)], num_edges))


# Each has as many faces as nodes, and as many labelled pairs as edges.
SHAPES = {
    'ordinary': _drawn(9, 22, 0),
    'loops and repeated edges': _drawn(6, 12, 1, is_simple=False),
    'as many edges as nodes': _drawn(7, 7, 2),
    'isolated last nodes': _drawn(8, 10, 3, isolated=2),
    'no edges': _drawn(5, 0, 4),
    'one node': Shape(1, [(0, 0)]),
}
