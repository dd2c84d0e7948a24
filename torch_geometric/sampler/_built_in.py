r"""Runs a :class:`NeighborSampler` with no extension."""
from typing import Any

import torch
from torch import Tensor

import torch_geometric.backend
import torch_geometric.typing
from torch_geometric._ops import check_range, ordered_times, sample_neighbors
from torch_geometric.sampler._graph import SamplerGraph, by_type, graph_of
from torch_geometric.sampler.base import SubgraphType


def needs_no_extension(sampler: Any) -> bool:
    r"""Whether ours runs: no extension is asked for that has these options."""
    flags = torch_geometric.typing
    if not torch_geometric.backend.use_extensions:
        return True
    has_weights = sampler.edge_weight is not None
    if (flags.WITH_COMPILED_PYG_LIB
            and sampler.subgraph_type != SubgraphType.induced):
        if has_weights:
            return (sampler.is_temporal
                    or not flags.WITH_WEIGHTED_NEIGHBOR_SAMPLE)
        return (sampler.edge_time is not None
                and not flags.WITH_EDGE_TIME_NEIGHBOR_SAMPLE)
    return not flags.WITH_COMPILED_SPARSE or sampler.disjoint or has_weights


def sample(sampler: Any, seed: Any, seed_time: Any) -> tuple:
    r"""Returns sources, targets, nodes, edges, the seed of each node, and the
    counts of nodes and of edges: by type, if :obj:`seed` is given by type.
    """
    if sampler.temporal_strategy not in ('uniform', 'last'):
        raise ValueError(f"'temporal_strategy' must be 'uniform' or 'last' "
                         f"(got {sampler.temporal_strategy!r})")
    graph, seeds = graph_of(sampler), by_type(seed)
    for kind in seeds.keys() - graph.node_types:
        raise ValueError(f"The seeds are of the node type {kind!r}, but the "
                         f"graph has {graph.node_types}")
    is_typed = isinstance(seed, dict)
    fan_outs = by_type(
        sampler.num_neighbors.get_mapped_values(
            sampler.edge_types if is_typed else None))
    if is_typed:  # Types whose names join to one string have one fan-out.
        fan_outs = {
            name: fan_outs['__'.join(kind)]
            for kind, name in sampler.to_rel_type.items()
        }
    is_induced = sampler.subgraph_type == SubgraphType.induced

    out = sample_neighbors(
        graph.relations, graph.num_nodes,
        {graph.node_types.index(kind): seeds[kind]
         for kind in seeds}, [fan_outs[name] for name in graph.edge_types],
        _seed_times(graph, seeds, by_type(seed_time))
        if sampler.is_temporal else None, sampler.replace, sampler.disjoint,
        sampler.temporal_strategy == 'last', is_induced)

    dtype = graph.relations[0].ptr.dtype if graph.relations else torch.long

    def named(names: list, values: list) -> Any:
        values = [x.to(dtype) if isinstance(x, Tensor) else x for x in values]
        return dict(zip(names, values, strict=True)) if is_typed else values[0]

    nodes, edges = graph.node_types, graph.edge_types
    # An induced subgraph has no hops that `trim_to_layer` could cut off.
    return (named(edges, out.sources), named(edges, out.targets),
            named(nodes, out.nodes), named(edges, out.edges),
            named(nodes, out.groups) if sampler.disjoint else None,
            None if is_induced else named(nodes, out.node_counts),
            None if is_induced else named(edges, out.edge_counts))


def _seed_times(graph: SamplerGraph, seeds: dict, given: dict) -> Tensor:
    times = []
    for kind, index in seeds.items():
        if kind in given:
            times.append(ordered_times(given[kind], graph.has_float_times))
        elif kind in graph.node_time:
            check_range(index, len(graph.node_time[kind]))
            times.append(graph.node_time[kind][index.cpu().long()])
        else:
            raise ValueError("Temporal sampling needs a time for each seed, "
                             "and these nodes have none of their own. Pass "
                             "'input_time' or 'edge_label_time'")
    return torch.cat(times)
