r"""A model's arguments: of the whole graph, of a batch, or of a probe."""
import copy
import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops import sample_neighbors
from torch_geometric.data import Data
from torch_geometric.loader.utils import index_select
from torch_geometric.sampler._graph import by_type, graph_of
from torch_geometric.typing import SparseTensor

_EDGES = ('edge_index', 'adj_t')
# Each type gets its own odd size, so a probe's values show what they are of.
_PROBE_NODES = 53


class Input(NamedTuple):
    argument: str
    attribute: str
    kind: Any  # A node type or an edge type, or `None` if there are no types.
    is_of_edges: bool


class Batch(NamedTuple):
    r"""The first nodes of one type, with all edges into them."""
    kind: Any
    size: int
    nodes: dict[Any, Tensor]
    edges: dict[Any, Tensor]
    edge_index: dict[Any, Tensor]


def find_inputs(model: torch.nn.Module, data: Any,
                names: Mapping[str, str | None]) -> list[Input]:
    parameters = inspect.signature(model.forward).parameters
    for name in names.keys() - parameters.keys():
        raise ValueError(f"The model has no argument '{name}'")
    found = []
    for name, parameter in parameters.items():
        attribute = names.get(name, name.removesuffix('_dict'))
        is_optional = parameter.default is not parameter.empty or (
            parameter.kind
            in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD))
        if attribute is None or is_optional and name not in names and (
                not _is_used(model, attribute)):
            continue
        groups = {False: data.node_stores, True: data.edge_stores}
        own = [
            Input(name, attribute, store._key, is_of_edges)
            for is_of_edges, stores in groups.items() for store in stores
            if _holds(store, attribute, is_of_edges)
        ]
        if not own and (not is_optional or name in names):
            raise ValueError(
                f"The model takes '{name}', but the nodes and the edges have "
                f"no '{attribute}'. Name the attribute in 'inputs'")
        found += own
    return found


def _holds(store: Any, name: str, is_of_edges: bool) -> bool:
    if name in _EDGES:
        return is_of_edges
    if name not in store:
        return name == 'n_id' and not is_of_edges
    return store.is_edge_attr(name) and not store.is_node_attr(
        name) if is_of_edges else store.is_node_attr(name)


def _is_used(model: torch.nn.Module, optional: str) -> bool:
    r"""Of the optional arguments, these describe the graph."""
    if optional == 'edge_attr':  # A layer without `edge_dim` would refuse it.
        widths = [
            m.edge_dim for m in model.modules() if hasattr(m, 'edge_dim')
        ]
        return not widths or any(widths)
    return optional in ('x', 'edge_weight', *_EDGES)


class Graph:
    def __init__(self, data: Any, sampler: Any) -> None:
        self.data = data
        self.stores = {store._key: store for store in data.stores}
        self._sampled = graph_of(sampler)
        self.sizes = dict(
            zip(self._sampled.node_types, self._sampled.num_nodes,
                strict=True))
        self._perm = by_type(sampler.perm)
        self._edge_types = [
            name and sampler.to_edge_type[name]
            for name in self._sampled.edge_types
        ]
        self._relations = [copy.copy(r) for r in self._sampled.relations]
        for relation in self._relations:  # Each edge is taken.
            relation.time = relation.weight = relation.mass = None

    def batch(self, kind: Any, start: int, stop: int) -> Batch:
        types = self._sampled.node_types
        seeds = torch.arange(start, stop, device='cpu')
        with torch.random.fork_rng(devices=[]):
            out = sample_neighbors(self._relations, self._sampled.num_nodes,
                                   {types.index(kind): seeds},
                                   [[-1]] * len(self._relations))
        edges, edge_index = {}, {}
        for i, name in enumerate(self._edge_types):
            perm = self._perm.get(name)
            edges[name] = out.edges[i] if perm is None else perm[out.edges[i]]
            edge_index[name] = torch.stack([out.sources[i], out.targets[i]])
        return Batch(kind, stop - start,
                     dict(zip(types, out.nodes, strict=True)), edges,
                     edge_index)

    def whole(self, given: Input) -> Any:
        store = self.stores[given.kind]
        if given.attribute in _EDGES:
            return store[self._edges_name(given)]
        if given.attribute not in store:
            return torch.arange(store.num_nodes)
        return store[given.attribute]

    def of_edges(self, given: Input, batch: Batch) -> Any:
        value, ids = self.whole(given), batch.edges[given.kind]
        if given.attribute not in _EDGES:
            return rows(value, ids)
        edge_index = batch.edge_index[given.kind]
        if not isinstance(value, SparseTensor):
            return edge_index
        weight = value.storage.value()
        ends = given.kind[::-2] if given.kind else (None, None)
        return SparseTensor(
            row=edge_index[1], col=edge_index[0],
            value=None if weight is None else rows(weight, ids),
            sparse_sizes=tuple(len(batch.nodes[end]) for end in ends))

    def _edges_name(self, given: Input) -> str:
        store = self.stores[given.kind]  # As a sampler, it prefers a matrix.
        return 'adj_t' if 'adj_t' in store else 'edge_index'

    def probe(self, inputs: list[Input]) -> Any:
        r"""Returns a small graph with random edges, and rows of this one."""
        draw = torch.Generator('cpu').manual_seed(0)

        def pick(size: int, *shape: int) -> Tensor:
            return torch.randint(size, shape, generator=draw, device='cpu')

        out = Data() if None in self.sizes else type(self.data)()
        stores = {
            kind: out._store if kind is None else out[kind]
            for kind in [*self.sizes, *self._edge_types]
        }
        sizes = {k: _PROBE_NODES + 6 * i for i, k in enumerate(self.sizes)}
        for kind, size in sizes.items():
            stores[kind].num_nodes = size if self.sizes[kind] else 0
        for kind in self._edge_types:
            ends = [stores[end].num_nodes for end in (kind or [None] * 3)[::2]]
            # An even number, and few, so that neighborhoods differ.
            count = 4 * ends[1] if self.stores[kind].num_edges else 0
            stores[kind].edge_index = torch.stack(
                [pick(max(size, 1), count) for size in ends])
        for given in inputs:
            store, value = stores[given.kind], self.whole(given)
            if isinstance(value, SparseTensor):
                row, col = store.edge_index
                weight = value.storage.value()
                if weight is not None:
                    weight = rows(weight, pick(max(len(weight), 1), len(row)))
                store.adj_t = SparseTensor(row=col, col=row, value=weight,
                                           sparse_sizes=store.size()[::-1])
            elif given.attribute not in _EDGES:
                count = (store.edge_index.size(1)
                         if given.is_of_edges else store.num_nodes)
                store[given.attribute] = rows(value,
                                              pick(max(len(value), 1), count))
        return out


def rows(value: Any, index: Tensor) -> Tensor:
    if isinstance(value, np.ndarray):
        return index_select(value, index)
    return value.index_select(0, index.to(value.device))
