r"""Calls `csrc/sampling/neighbor.cpp`."""
import array

import torch

from torch_geometric._ops.backends.native.ffi import (
    call,
    describe,
    describe_block,
    describe_index,
    pack,
    take,
)
from torch_geometric._ops.sampling.neighbor import Request, Sample


def sample_neighbors(request: Request) -> Sample:
    num_types, num_relations = len(request.num_nodes), len(request.relations)
    relations, types = [], []
    for relation in request.relations:
        relations.extend([
            *describe_index(relation.ptr),
            *describe_index(relation.index),
            *describe(relation.time),
            *describe(relation.weight, torch.float64),
            *describe(relation.mass),
            *relation.types,
            request.is_induced and relation.has_sorted_rows,
        ])
    for kind, size in enumerate(request.num_nodes):
        types.extend([
            *describe(request.seeds.get(kind)), size,
            request.first_groups.get(kind, 0)
        ])
    fan_outs = array.array('q', [k for row in request.fan_outs for k in row])
    width = request.num_hops + 1
    counts = array.array('q', [0]) * ((num_types + num_relations) * width)

    call('pyg_sample', [
        *describe_block(pack(relations), num_relations),
        *describe_block(pack(types), num_types),
        *describe_block(fan_outs),
        *describe(request.seed_time),
        request.num_hops,
        request.num_groups,
        request.replace,
        request.takes_last,
        request.is_induced,
        request.key,
        torch.get_num_threads(),
        *describe_block(counts),
    ])

    rows = [counts[i:i + width].tolist() for i in range(0, len(counts), width)]
    sizes = []
    for row in rows[:num_types]:
        sizes += [sum(row), sum(row) if request.num_groups > 0 else 0]
    for row in rows[num_types:]:
        sizes += [row[-1] if request.is_induced else sum(row)] * 3
    out = take(sizes)
    nodes, edges = out[:2 * num_types], out[2 * num_types:]
    return Sample(nodes[0::2], nodes[1::2], edges[0::3], edges[1::3],
                  edges[2::3], rows[:num_types],
                  [row[:-1] for row in rows[num_types:]])
