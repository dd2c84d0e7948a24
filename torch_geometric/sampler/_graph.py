r"""The graph of a sampler, in the form that the sampling operation takes."""
from typing import Any

from torch import Tensor

from torch_geometric._ops import CSCGraph, ordered_times
from torch_geometric._torch import count_edits, leaves
from torch_geometric.sampler.base import DataType

_READ = ('colptr', 'row', 'colptr_dict', 'row_dict', 'node_time', 'edge_time',
         'edge_weight')


class SamplerGraph:
    r"""Numbers the types, and checks the edges once. A homogeneous graph has
    one node type and one edge type, both named :obj:`None`.
    """
    def __init__(self, sampler: Any) -> None:
        self.inputs = _inputs(sampler)
        self.edits = _edits(self.inputs)

        ends: dict[Any, Any] = {None: (None, None)}
        self.node_types: list = [None]
        if hasattr(sampler, 'colptr_dict'):
            ends = {
                name: (kind[0], kind[-1])
                for kind, name in sampler.to_rel_type.items()
            }
            self.node_types = [*sampler.node_types, *leaves([*ends.values()])]
            # A store lists its types in the order of a set, which varies.
            if getattr(sampler, 'data_type', None) == DataType.remote:
                self.node_types.sort()
                ends = dict(sorted(ends.items()))
            self.node_types = list(dict.fromkeys(self.node_types))
            ptrs, indices = sampler.colptr_dict, sampler.row_dict
        else:
            ptrs, indices = {None: sampler.colptr}, {None: sampler.row}
        self.edge_types = list(ends)

        sizes = by_type(getattr(sampler, 'num_nodes', None))
        self.num_nodes = [
            _count_nodes(kind, ends, ptrs, indices)
            if sizes.get(kind) is None else sizes[kind]
            for kind in self.node_types
        ]
        self.relations = []
        for name, kinds in ends.items():
            source, target = map(self.node_types.index, kinds)
            self.relations.append(
                CSCGraph(ptrs[name], indices[name], self.num_nodes[source],
                         (source, target), f"'{name or 'edge_index'}'"))
        # A graph on disk brings what would take as much memory as its edges.
        prepared = vars(sampler).pop('_prepared', {})
        self.sorted_keys = prepared.get('sorted_keys', {})
        self._add_times(sampler, prepared)
        for name, weight in by_type(getattr(sampler, 'edge_weight',
                                            None)).items():
            self.relations[self.edge_types.index(name)].set_weight(
                weight,
                prepared.get('mass', {}).get(name))

    def _add_times(self, sampler: Any, prepared: dict[str, Any]) -> None:
        of_nodes = by_type(getattr(sampler, 'node_time', None))
        of_edges = by_type(getattr(sampler, 'edge_time', None))
        self.has_float_times = prepared.get('has_float_times') or any(
            time.is_floating_point()
            for time in [*of_nodes.values(), *of_edges.values()])
        self.node_time = {
            kind: ordered_times(time, self.has_float_times)
            for kind, time in of_nodes.items()
        }
        for kind, size in zip(self.node_types, self.num_nodes, strict=True):
            if kind in of_nodes and len(self.node_time[kind]) != size:
                raise ValueError(f"Sampling needs one time for each of the "
                                 f"{size} nodes (got shape "
                                 f"{list(of_nodes[kind].shape)})")
        for name, relation in zip(self.edge_types, self.relations,
                                  strict=True):
            source = self.node_types[relation.types[0]]
            if name in prepared.get('time', ()):
                relation.set_time(prepared['time'][name])
            elif name in of_edges:
                relation.set_time(
                    ordered_times(of_edges[name], self.has_float_times))
            elif source in of_nodes:
                relation.set_time(self.node_time[source][relation.index])

    def is_current(self, sampler: Any) -> bool:
        inputs = _inputs(sampler)
        return ([*map(id, inputs)] == [*map(id, self.inputs)]
                and _edits(inputs) == self.edits)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A worker's tensors count anew, and it must not build its own copy.
        vars(self).update(state, edits=_edits(state['inputs']))


def graph_of(sampler: Any) -> SamplerGraph:
    graph = vars(sampler).get('_graph')
    if graph is None or not graph.is_current(sampler):
        graph = sampler._graph = SamplerGraph(sampler)
    return graph


def by_type(values: Any) -> dict:
    if values is None:
        return {}
    return values if isinstance(values, dict) else {None: values}


def _inputs(sampler: Any) -> list[Tensor]:
    return [
        tensor for name in _READ
        for tensor in by_type(getattr(sampler, name, None)).values()
    ]


def _edits(tensors: list[Tensor]) -> list[int]:
    return [0 if x.is_inference() else count_edits(x) for x in tensors]


def _count_nodes(kind: Any, ends: dict, ptrs: dict, indices: dict) -> int:
    sizes = [0]
    for name, (source, target) in ends.items():
        if source == kind and indices[name].numel() > 0:
            sizes.append(int(indices[name].max()) + 1)
        if target == kind:
            sizes.append(ptrs[name].numel() - 1)
    return max(sizes)
