r"""Calls `csrc/adjacency.cpp`, and keeps its results with the plan."""
import torch
from torch import Tensor

from torch_geometric._ops.native.library import call, describe_index
from torch_geometric._ops.native.tables import new_output
from torch_geometric._ops.operation import Groups


class Adjacency:
    r"""The slots by one of their ends, each with its other end."""
    def __init__(self, size: int, num_others: int, num_slots: int) -> None:
        if max(size, num_others) >= 2**31:
            raise ValueError(
                "The native core takes fewer than 2**31 nodes. Set "
                "'torch_geometric.backend.kernels' to 'reference'")
        self.num_slots = num_slots
        self.ptr = torch.empty(size + 1, dtype=torch.int32, device='cpu')
        self.entries = new_output(self.ptr, num_slots, 2)
        self.words = [
            self.ptr.data_ptr(), size + 1,
            self.entries.data_ptr(), num_slots, num_others
        ]

    def leaves_out_slots(self) -> bool:
        return int(self.ptr[-1]) < self.num_slots


def sort_edges(own: Tensor, size: int, other: Tensor, num_others: int,
               adds_loops: bool) -> Adjacency:
    graph = Adjacency(size, num_others,
                      own.numel() + min(size, num_others) * adds_loops)
    own, other = own.contiguous(), other.contiguous()
    call('pyg_sort_edges', [
        *describe_index(own), *describe_index(other), num_others, adds_loops,
        *graph.words[:4]
    ])
    return graph


def adjacency(own: Groups, other: Groups,
              adds_loops: bool = False) -> Adjacency:
    plan, others = own.plan, other.plan
    return plan.derived(
        ('adjacency', others.serial, adds_loops), lambda: sort_edges(
            plan.index, plan.size, others.index, others.size, adds_loops))


def transposed(source: Groups, target: Groups, adds_loops: bool) -> Adjacency:
    r"""The edges by source, whose slots are their places by target."""
    def build() -> Adjacency:
        by_target = adjacency(target, source, adds_loops)
        graph = Adjacency(source.size, target.size, by_target.num_slots)
        call('pyg_transpose', [*by_target.words, *graph.words[:4]])
        return graph

    return source.plan.derived(('transposed', target.plan.serial, adds_loops),
                               build)
