"""Hands a graph that comes as loose tensors to the fork's own sampler."""
import types
from typing import Any

from torch import Tensor

from pyg_stable.extensions.kernels.sampling import checked_graph
from torch_geometric.sampler import _built_in
from torch_geometric.sampler.base import SubgraphType

Typed = dict[str, Tensor]

# A loop passes one graph again and again, which is then checked once.
_last = types.SimpleNamespace(graph=None, key=None)


def as_sampler(node_types: list[str], edge_types: list, ptrs: Typed,
               rows: Typed, seeds: Typed, node_time: Typed | None = None,
               edge_time: Typed | None = None,
               edge_weight: Typed | None = None,
               names: list[str] | None = None) -> Any:
    """Each pointer runs over the targets of its type."""
    kinds = [tuple(kind) for kind in edge_types]
    names = names or ['__'.join(kind) for kind in kinds]
    sizes = dict.fromkeys([*node_types, *seeds], 0)
    for kind, name in zip(kinds, names, strict=True):
        for end, size in [(kind[0], checked_graph(ptrs[name], rows[name])[1]),
                          (kind[-1], len(ptrs[name]) - 1)]:
            sizes[end] = max(sizes.get(end, 0), size)
    sizes |= {kind: len(time) for kind, time in (node_time or {}).items()}
    key = (kinds, names, sizes)
    return types.SimpleNamespace(
        key=key, node_types=list(sizes), edge_types=kinds, num_nodes=sizes,
        to_rel_type=dict(zip(kinds, names,
                             strict=True)), colptr_dict=ptrs, row_dict=rows,
        node_time=node_time, edge_time=edge_time, edge_weight=edge_weight,
        _graph=_last.graph if _last.key == key else None)


def sample_typed(node_types: list[str], edge_types: list, ptrs: Typed,
                 rows: Typed, seeds: Typed, fan_outs: dict[str, list[int]],
                 seed_time: Typed | None = None, replace: bool = False,
                 directed: bool = True, disjoint: bool = False,
                 strategy: str = 'uniform', **graph: Any) -> tuple:
    """Returns what `_built_in.sample` does."""
    sampler = as_sampler(node_types, edge_types, ptrs, rows, seeds, **graph)
    is_temporal = bool(sampler.node_time or sampler.edge_time)
    if is_temporal and not disjoint:
        raise ValueError("Temporal sampling needs 'disjoint=True'")
    vars(sampler).update(
        num_neighbors=types.SimpleNamespace(
            get_mapped_values=lambda _: fan_outs),
        subgraph_type=SubgraphType.directional
        if directed else SubgraphType.induced, replace=replace,
        disjoint=disjoint, temporal_strategy=strategy, is_temporal=is_temporal)
    out = _built_in.sample(sampler, seeds, seed_time)
    _last.graph, _last.key = sampler._graph, sampler.key
    return out
