r"""The operations over edges, in the types and shapes that layers have."""
import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ops.dispatch.backends import has_kernel
from torch_geometric._ops.message.sddmm import (
    additive_scores,
    edge_dot,
    edge_sum,
)
from torch_geometric._ops.message.spmm import neighbor_sum, normalized_sum
from torch_geometric._ops.segment.reduce import count_rows, gather_rows
from torch_geometric._ops.segment.softmax import softmax_rows
from torch_geometric._ops.sparse.index import ScatterIndex, index_with_csr
from torch_geometric._precision import widen, widen_together


class Edges:
    r"""Both ends of the edges of a graph, and how messages are reduced.

    Node features are :obj:`[N, H, C]`, and values per edge :obj:`[E, H]`.

    Args:
        source: The edges by their source.
        target: The edges by their target.
        mean: Whether messages are averaged, and not summed.
        copies: Whether backward needs a copy of the sources' features.
    """
    def __init__(self, source: ScatterIndex, target: ScatterIndex,
                 mean: bool = False, copies: bool = True) -> None:
        self.source, self.target = source, target
        self.mean, self.copies = mean, copies
        self.num_edges = target.index.size(0)
        self.num_sources, self.num_targets = source.size, target.size

    @staticmethod
    def between(source: Tensor, num_sources: int, target: Tensor,
                num_targets: int, mean: bool = False,
                sort_from: int = 1) -> 'Edges':
        r"""Raises :class:`IndexOutOfRange`, in compiled code only later. That
        builds no CSRs for fewer edges than :obj:`sort_from`.
        """
        return Edges(index_with_csr(source, num_sources, sort_from),
                     index_with_csr(target, num_targets, sort_from), mean)

    @staticmethod
    def unsorted(source: Tensor, num_sources: int, target: Tensor,
                 num_targets: int, mean: bool) -> 'Edges':
        r"""For an eager call. Only an operation checks the index, and backward
        reads the caller's own.
        """
        return Edges(ScatterIndex(source, num_sources),
                     ScatterIndex(target, num_targets), mean)

    @staticmethod
    def of_rows(index: Tensor, size: int) -> 'Edges':
        r"""Gives each row an edge to its group."""
        target = index_with_csr(index, size)
        return Edges(target, target).from_own_rows()

    def from_own_rows(self) -> 'Edges':
        r"""Gives each edge its own source: its row of the edge features."""
        own = torch.arange(self.num_edges, device=self.target.index.device)
        source = index_with_csr(own, self.num_edges, self.target.sort_from)
        return Edges(source, self.target, self.mean, copies=False)

    def aggregate(self, x: Tensor, weight: Tensor | None = None) -> Tensor:
        r"""Reduces :obj:`x[source] * weight` by target. With
        a kernel for :obj:`normalized_sum`, it also takes :obj:`[N, C]`.
        """
        if weight is None:
            dtype, x = x.dtype, widen(x)
        else:
            dtype = torch.promote_types(x.dtype, weight.dtype)
            x, weight = widen_together([x, weight])
            x = _snapshot(x, self.copies and weight.requires_grad)
        if x.dim() == 2 or (self.mean and has_kernel('normalized_sum', x)):
            out = normalized_sum(self.source, self.target, x, weight,
                                 'mean' if self.mean else 'none', False, False)
            return out if out.dtype == dtype else out.to(dtype)
        out = neighbor_sum(self.source, self.target, x, weight)
        if self.mean:
            out = out.div_(
                count_rows(self.target).clamp_(min=1).view(-1, 1, 1))
        return out.to(dtype)

    def dot(self, x_j: Tensor, x_i: Tensor) -> Tensor:
        r"""Returns :obj:`(x_j[source] * x_i[target]).sum(-1)`, widened."""
        if x_j is x_i:
            x_j = x_i = _snapshot(widen(x_j), x_j.requires_grad)
        else:
            x_j, x_i = widen_together([x_j, x_i])
            x_j = _snapshot(x_j, self.copies and x_i.requires_grad)
            x_i = _snapshot(x_i, x_j.requires_grad)
        return edge_dot(self.source, self.target, x_j, x_i)

    def additive_scores(self, slope: float, x_j: Tensor, x_i: Tensor,
                        att: Tensor, *edge_term: Tensor) -> Tensor:
        r"""Returns the scores of :class:`GATv2Conv`, widened.
        :obj:`edge_term` is empty, or the edge features and their weight.
        """
        # Backward reads this copy, so the caller may edit both in place.
        nodes = torch.cat([x_j, x_i])
        terms = [*widen_together([nodes, att, *edge_term]), None, None][:4]
        return additive_scores(self.source, self.target, *terms, float(slope))

    def softmax(self, scores: Tensor) -> Tensor:
        r"""Normalizes over the edges of each target, and widens."""
        return softmax_rows(self.target, widen(scores), 1.0)

    def leaky_softmax_(self, scores: Tensor, slope: float) -> Tensor:
        r"""As :meth:`softmax` after a leaky ReLU. It may overwrite them."""
        if self.target.is_compiled:  # The compiler's own keeps a slow mask.
            return softmax_rows(self.target, widen(scores), float(slope))
        # Backward can tell the sign from the result if the slope keeps it.
        return self.softmax(F.leaky_relu(scores, slope, inplace=slope >= 0))

    def sum_of_ends(self, x_j: Tensor, x_i: Tensor | None) -> Tensor:
        r"""Returns :obj:`x_j[source] + x_i[target]`, from :obj:`[N, H]`."""
        if x_i is None:
            return gather_rows(self.source, x_j)
        dtype = torch.promote_types(x_j.dtype, x_i.dtype)
        return edge_sum(self.source, self.target, x_j.to(dtype), x_i.to(dtype))

    def count_by_target(self) -> Tensor:
        return count_rows(self.target)

    def at_source(self, values: Tensor) -> Tensor:
        return gather_rows(self.source, values)

    def at_target(self, values: Tensor) -> Tensor:
        return gather_rows(self.target, values)


def snapshot(x: Tensor) -> Tensor:
    r"""Copies features that backward will read. A gather would have, so the
    caller may go on to edit them in place.
    """
    if not torch.is_grad_enabled():
        return x
    return x.clone(memory_format=torch.contiguous_format)


def _snapshot(x: Tensor, is_saved: bool) -> Tensor:
    if not is_saved or not torch.is_grad_enabled():
        return x
    if has_kernel('edge_dot', x):
        return snapshot(x)
    # The reference's products read it head by head.
    heads = x.transpose(0, 1).clone(memory_format=torch.contiguous_format)
    return heads.transpose(0, 1)
