r"""Takes the links that a batch is asked about out of its graph."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops import ordered_times
from torch_geometric.data import HeteroData
from torch_geometric.sampler._graph import graph_of

_CHUNK = 2**22


class TargetEdges:
    r"""Knows the edge types in which a link or its reverse may stand."""
    def __init__(self, data: Any, kind: Any, reverse_types: Any) -> None:
        self.kind = kind
        self.reverse_types = [kind
                              ] if kind is None or kind[0] == kind[-1] else []
        if reverse_types is not True:
            given = reverse_types
            given = [given] if isinstance(given[0], str) else given
            known = _edge_types(data)
            for other in map(tuple, given):
                if other not in known or other[::-2] != kind[::2]:
                    raise ValueError(
                        f"'exclude_target_edges' takes 'True', or edge types "
                        f"that lead the other way than {kind} (got {other})")
                self.reverse_types.append(other)
        elif kind is not None:
            self.reverse_types += [
                other for other in _edge_types(data)
                if other != kind and _is_reverse(data, kind, other)
            ]

    def remove(self, out: Any, links: Any, sampler: Any) -> None:
        src, dst = links.row.cpu().long(), links.col.cpu().long()
        for kind in dict.fromkeys([self.kind, *self.reverse_types]):
            row, col = _of(out.row, kind), _of(out.col, kind)
            if row is None or len(row) == 0:
                continue
            ends = [(src, dst)] * (kind == self.kind)
            ends += [(dst, src)] * (kind in self.reverse_types)
            wanted = torch.cat([torch.stack(pair) for pair in ends], dim=1)
            found = torch.stack([
                _of(out.node, kind and kind[0])[row],
                _of(out.node, kind and kind[-1])[col]
            ]).long()
            is_target = _is_among(found, wanted)
            time = _times(out, kind, sampler, links.time)
            if time is not None:  # A link of another time is history.
                edge_time, link_time = time
                is_target &= torch.isin(edge_time, link_time)
                place = is_target.nonzero().view(-1)
                link_time = link_time.repeat(len(ends))
                is_target[place] = _has_row(
                    torch.cat([found[:, place], edge_time[None, place]]),
                    torch.cat([wanted, link_time[None]]))
            _keep(out, kind, ~is_target)


def _is_among(pairs: Tensor, wanted: Tensor) -> Tensor:
    width = int(max(pairs[1].max(), wanted[1].max())) + 1
    return torch.isin(pairs[0] * width + pairs[1],
                      wanted[0] * width + wanted[1])


def _has_row(found: Tensor, wanted: Tensor) -> Tensor:
    ids = torch.cat([found, wanted], 1).unique(dim=1, return_inverse=True)[1]
    return torch.isin(ids[:found.size(1)], ids[found.size(1):])


def _times(out: Any, kind: Any, sampler: Any,
           link_time: Tensor | None) -> tuple[Tensor, Tensor] | None:
    if link_time is None or getattr(sampler, 'edge_time', None) is None:
        return None
    graph = graph_of(sampler)
    name = kind and sampler.to_rel_type[kind]
    if (time := graph.relations[graph.edge_types.index(name)].time) is None:
        return None
    return (time[_of(out.edge,
                     kind)], ordered_times(link_time, graph.has_float_times))


def _of(values: Any, kind: Any) -> Any:
    return values.get(kind) if isinstance(values, dict) else values


def _keep(out: Any, kind: Any, is_kept: Tensor) -> None:
    for name in ('row', 'col', 'edge', 'num_sampled_edges'):
        if (value := _of(getattr(out, name), kind)) is None:
            continue
        if isinstance(value, list):
            value = [int(hop.sum()) for hop in is_kept.split(value)]
        else:
            value = value[is_kept]
        if kind is None:
            setattr(out, name, value)
        else:
            getattr(out, name)[kind] = value


def _edge_types(data: Any) -> list[Any]:
    if isinstance(data, tuple):
        return [attr.edge_type for attr in data[1].get_all_edge_attrs()]
    return data.edge_types if isinstance(data, HeteroData) else []


def _is_reverse(data: Any, kind: Any, other: Any) -> bool:
    r"""It is named so, or it holds the same pairs the other way round."""
    if other[::-2] != kind[::2]:
        return False
    if f'rev_{kind[1]}' == other[1] or f'rev_{other[1]}' == kind[1]:
        return True
    if not isinstance(data, HeteroData) or kind not in data.edge_types:
        return False
    first, second = (data[key].get('edge_index') for key in (kind, other))
    return (first is not None and second is not None
            and first.shape == second.shape and _checksum(
                first[0], first[1]) == _checksum(second[1], second[0]))


def _checksum(src: Tensor, dst: Tensor) -> int:
    r"""Is the same for any order of the pairs."""
    total = 0
    for a, b in zip(src.split(_CHUNK), dst.split(_CHUNK), strict=True):
        mixed = (a.long() * 0x5851F42D4C957F2D + b) * 0x2545F4914F6CDD1D
        total += int(((mixed ^ (mixed >> 29)) * 0x2545F4914F6CDD1D).sum())
    return total % 2**64
