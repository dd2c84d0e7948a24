r"""Gives a sampler the edges that a graph on disk has sorted for it."""
import warnings
from typing import Any

import torch_geometric.backend
from torch_geometric.data import HeteroData
from torch_geometric.data._disk_graph.building import find_times
from torch_geometric.data.on_disk_graph import files_of
from torch_geometric.sampler._type_names import name_types


def sorted_files(data: Any, time_attr: str | None, weight_attr: str | None,
                 direction: str) -> Any:
    r"""Returns the files of a graph on disk, if they serve these options."""
    if (files := files_of(data)) is None:
        return None
    for name, value in dict(time_attr=time_attr,
                            weight_attr=weight_attr).items():
        if value not in (None, getattr(files, name)):
            warnings.warn(
                f"The edges are sorted again, in memory. To avoid that, build "
                f"the graph on disk with '{name}={value!r}'", stacklevel=4)
            return None
    is_own = not torch_geometric.backend.use_extensions
    return files if is_own and direction == 'forward' else None


def attach(sampler: Any, files: Any, time_attr: str | None,
           weight_attr: str | None) -> None:
    graph = files.graph
    is_typed = isinstance(graph, HeteroData)
    names: dict[Any, Any] = {None: None}
    sampler.num_nodes = graph.num_nodes
    if is_typed:
        sampler.node_types, sampler.edge_types = graph.metadata()
        sampler.num_nodes = {k: graph[k].num_nodes for k in graph.node_types}
        names = sampler.to_rel_type = name_types(sampler.edge_types)
        sampler.to_edge_type = {name: kind for kind, name in names.items()}

    orders = {
        kind: own.get('timed' if time_attr else 'plain', own['plain'])
        for kind, own in files.sorted.items()
    }

    def give(values: dict) -> Any:
        return (values if is_typed else values[None]) if values else None

    def each(array: str) -> dict:
        return {names[k]: v[array] for k, v in orders.items() if array in v}

    of_nodes, of_edges = find_times(graph, time_attr)
    suffix = '_dict' if is_typed else ''
    setattr(sampler, f'colptr{suffix}', give(each('colptr')))
    setattr(sampler, f'row{suffix}', give(each('row')))
    sampler.perm = give({kind: own['perm'] for kind, own in orders.items()})
    sampler.node_time = give(of_nodes)
    sampler.edge_time = give(each('time')) if of_edges else None
    sampler.edge_weight = give(each('weight')) if weight_attr else None
    sampler._prepared = dict(
        time=each('time'), mass=each('mass'), sorted_keys={
            names[kind]: keys
            for kind, keys in files.pairs.items()
        }, has_float_times=any(
            time.is_floating_point()
            for time in [*of_nodes.values(), *of_edges.values()]))
