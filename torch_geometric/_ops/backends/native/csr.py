r"""Calls `csrc/message/csr.cpp`, and keeps its results with the CSR."""
import torch
from torch import Tensor

from torch_geometric._ops.backends.native.ffi import (
    call,
    describe_index,
    new_output,
)
from torch_geometric._ops.sparse.index import ScatterIndex


class PackedCSR:
    r"""The slots by one of their ends, each with its other end."""
    def __init__(self, size: int, num_others: int, num_slots: int) -> None:
        if max(size, num_others) >= 2**31:
            raise ValueError(
                "The native core takes fewer than 2**31 nodes. Set "
                "'torch_geometric.backend.kernels' to 'reference'")
        self.num_slots = num_slots
        self.ptr = torch.empty(size + 1, dtype=torch.int32, device='cpu')
        self.entries = new_output(self.ptr, num_slots, 2)
        self.words = [self.ptr, size + 1, self.entries, num_slots, num_others]

    def leaves_out_slots(self) -> bool:
        return int(self.ptr[-1]) < self.num_slots


def sort_edges(own: Tensor, size: int, other: Tensor, num_others: int,
               adds_loops: bool) -> PackedCSR:
    graph = PackedCSR(size, num_others,
                      own.numel() + min(size, num_others) * adds_loops)
    call('pyg_sort_edges', [
        *describe_index(own), *describe_index(other), num_others, adds_loops,
        *graph.words[:4],
        torch.get_num_threads()
    ])
    return graph


def sort_by_group(index: Tensor, size: int) -> Tensor:
    return sort_edges(index, size, index, size, False).entries[:, 1].clone()


def packed(own: ScatterIndex, other: ScatterIndex,
           adds_loops: bool = False) -> PackedCSR:
    csr, others = own.csr, other.csr
    return csr.derived(
        ('packed', others.serial, adds_loops), lambda: sort_edges(
            csr.index, csr.size, others.index, others.size, adds_loops))


def transposed(source: ScatterIndex, target: ScatterIndex,
               adds_loops: bool) -> PackedCSR:
    r"""The edges by source, whose slots are their places by target."""
    def build() -> PackedCSR:
        by_target = packed(target, source, adds_loops)
        graph = PackedCSR(source.size, target.size, by_target.num_slots)
        call('pyg_transpose',
             [*by_target.words, *graph.words[:4],
              torch.get_num_threads()])
        return graph

    return source.csr.derived(('transposed', target.csr.serial, adds_loops),
                              build)
