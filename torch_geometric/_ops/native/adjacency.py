r"""Calls `csrc/adjacency.cpp`, and keeps its result with the plan."""
import torch
from torch import Tensor

from torch_geometric._ops.native.library import call, describe_index
from torch_geometric._ops.native.tables import new_output
from torch_geometric._ops.operation import Groups


class Adjacency:
    r"""The slots by their :obj:`own` end, each with its :obj:`other` end."""
    def __init__(self, own: Tensor, size: int, other: Tensor, num_others: int,
                 adds_loops: bool) -> None:
        if max(size, num_others) >= 2**31:
            raise ValueError(
                "The native core takes fewer than 2**31 nodes. Set "
                "'torch_geometric.backend.kernels' to 'reference'")
        self.num_slots = own.numel() + min(size, num_others) * adds_loops
        self.ptr = torch.empty(size + 1, dtype=torch.int32, device='cpu')
        self.entries = new_output(self.ptr, self.num_slots, 2)
        self.ptr_words = [self.ptr.data_ptr(), size + 1]
        arrays = [*self.ptr_words, self.entries.data_ptr(), self.num_slots]
        self.words = [*arrays, num_others]

        own, other = own.contiguous(), other.contiguous()
        call('pyg_sort_edges', [
            *describe_index(own), *describe_index(other), num_others,
            adds_loops, *arrays
        ])

    def leaves_out_slots(self) -> bool:
        return int(self.ptr[-1]) < self.num_slots


def adjacency(own: Groups, other: Groups,
              adds_loops: bool = False) -> Adjacency:
    plan, others = own.plan, other.plan
    return plan.derived(
        ('adjacency', others.serial, adds_loops), lambda: Adjacency(
            plan.index, plan.size, others.index, others.size, adds_loops))
