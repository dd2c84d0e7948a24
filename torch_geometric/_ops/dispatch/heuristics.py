r"""Decides which path a call takes, and says why not.

Each answer depends on the arguments and on flags alone, never on the CSR
cache. TorchScript cannot compile these: call them inside an
:obj:`if not torch.jit.is_scripting()` of their own.
"""
import math
from typing import Any

import torch
from torch import Tensor

import torch_geometric.backend
from torch_geometric._ops.dispatch import devices
from torch_geometric._ops.dispatch.backends import has_kernel
from torch_geometric._torch import (
    expected_size,
    holds_for_these_sizes,
    is_eager,
    is_watched,
    masks_break_graph,
    why_not_compilable,
    why_not_eager,
)

INDEX_DTYPES = (torch.int32, torch.int64)
EXTREMES = {'max': 'amax', 'amax': 'amax', 'min': 'amin', 'amin': 'amin'}
SUMS = ('sum', 'add', 'mean')

# From these sizes of edges by channels on, fusion pays even on new edges.
MIN_ELEMENTS = 2**19
MIN_ELEMENTS_WITH_HEADS = 2**20
MIN_ELEMENTS_IF_NARROW = 2**23
MIN_ELEMENTS_ON_CORE, MIN_EDGES_ON_CORE = 2**17, 2**8
MIN_ELEMENTS_FOR_WHOLE_LAYER = 2**13
MIN_ELEMENTS_AT_NODES_ON_GPU = 2**23
MIN_ELEMENTS_ON_CUDA, MIN_EDGES_ON_CUDA = 2**28, 2**21

# The kernels take a few passes over the nodes, which the edges must pay for.
# These are edges for four nodes, of the sources and the targets together.
MIN_EDGES_FOR_NODES = 1
MIN_EDGES_FOR_NODES_WITH_HEADS = 3
MIN_EDGES_FOR_NODES_WITH_FEATURES = 8

# Scores of whole rows project the edge features three times, and stock once.
MAX_EDGE_FEATURES_IN_SCORES = 64

# With more edge features, matrix products are faster than the fused kernels.
MAX_EDGE_FEATURES_IN_MESSAGES = 16
MAX_EDGE_FEATURES_IN_ATTENTION = {'ends': math.inf, 'additive': 32, 'dot': 64}
# Features wider than this and than a head are projected once, not by head.
MAX_EDGE_FEATURES_BY_HEAD = 16
# Past the CPU's cache, cosine attention is faster in two passes.
MAX_ELEMENTS_IN_ONE_PASS = 2**21

_MIN_ELEMENTS_TO_SORT_ON_CORE = 2**20
_MIN_ELEMENTS_FOR_STATISTICS = 2**12
_MIN_EDGES_TO_NORMALIZE = 2**13
_LEEWAY = 4  # See `has_too_few`.

# Finding the groups in use costs as much as a pass over this many elements:
_ELEMENTS_PER_ROW, _ELEMENTS_PER_CALL = 2**7, 2**18

BLOCK = 2**24  # The most values in half precision that are widened at once.


def why_plain(*tensors: Tensor) -> str | None:
    r"""Says why a call on these has to run plain PyTorch operations."""
    if torch.compiler.is_compiling():
        return why_not_compilable(*tensors)
    return why_not_eager(*tensors)


def why_no_kernel(index: Tensor, values: Tensor) -> str | None:
    r"""Says why the sparse products cannot take these values."""
    if values.device != index.device:
        return 'its tensors are on different devices'
    if values.is_complex():
        return 'its values are complex'
    if not devices.has_embedding_bag(values):
        return 'this PyTorch has no deterministic SpMM on the device'
    return None


def is_wide_and_eager(x: Any) -> bool:
    r"""Whether its maths may be regrouped, at the cost of rounding alone."""
    return (torch_geometric.backend.use_fused_message_passing is not False
            and type(x) is Tensor and is_eager(x)
            and x.dtype in (torch.float32, torch.float64)
            and not (x.is_mps or torch.is_autocast_enabled(x.device.type)))


def is_large_on_cpu(x: Any, fewest: int = MIN_ELEMENTS_ON_CORE) -> bool:
    # Small batches ask often, so they leave by the cheapest tests.
    return (type(x) is Tensor and not torch.compiler.is_compiling()
            and x.is_cpu and not torch.jit.is_tracing()
            and type(size := x.numel()) is int and size >= fewest
            and is_wide_and_eager(x))


def pays_for_rows_on_core(rows: Tensor, count: int) -> bool:
    r"""Whether the native core should move so many rows like these."""
    return (rows.size(1) >= 16
            and count * rows.size(1) >= 2 * MIN_ELEMENTS_ON_CORE
            and is_wide_and_eager(rows) and _has_cpu_kernels(rows))


def pays_for_statistics(rows: Any, index: Any) -> bool:
    r"""Whether the native core should find moments or extremes of these."""
    return (is_large_on_cpu(rows, _MIN_ELEMENTS_FOR_STATISTICS)
            and rows.dim() == 2 and isinstance(index, Tensor)
            and is_eager_lookup(rows, index) and index.numel() == rows.shape[0]
            and not is_watched() and has_kernel('group_moments', rows))


def pays_at_nodes(x: Tensor, edge_index: Tensor) -> bool:
    r"""Whether a linear layer should multiply these before the gather."""
    count = edge_index.size(1)
    fewest = MIN_ELEMENTS_ON_CORE if x.is_cpu else MIN_ELEMENTS_AT_NODES_ON_GPU
    is_large = x.size(1) >= 16 and count >= 2 * len(x) and (count * x.size(1)
                                                            >= fewest)
    return (bool(torch_geometric.backend.use_fused_message_passing or is_large)
            and x.device == edge_index.device and is_wide_and_eager(x))


def is_lookup(src: Tensor, index: Tensor) -> bool:
    return (index.dim() == 1 and index.dtype in INDEX_DTYPES
            and src.device == index.device)


def is_eager_lookup(src: Tensor, index: Tensor) -> bool:
    return is_eager(src, index) and is_lookup(src, index)


def is_ordered(src: Tensor, index: Tensor) -> bool:
    r"""Whether an operation on :obj:`src` by :obj:`index` runs ordered."""
    return why_unordered(src, index) is None


def why_unordered(src: Tensor, index: Tensor) -> str | None:
    if not torch.are_deterministic_algorithms_enabled():
        return 'the deterministic flag is off'
    reason = why_plain(src, index)
    if reason is not None:
        return reason
    if not is_lookup(src, index):
        return 'the index is no vector of int32 or int64 on that device'
    if not (src.is_floating_point() or src.is_complex()):
        return 'integers add up to the same value in any order'
    return None


def is_too_large_to_widen(src: Tensor) -> bool:
    r"""Whether a float32 copy would triple the memory of a large input."""
    return is_eager(src) and src.element_size() < 4 and src.numel() > BLOCK


def has_few_rows(src: Tensor, index: Tensor, size: int,
                 sorts_anyway: bool = False) -> bool:
    r"""Whether most of a large output on the CPU stays empty."""
    rows = index.numel()
    if sorts_anyway:
        return 0 < 4 * rows < size and src.is_cpu
    return (0 < 4 * rows < size and src.is_cpu and src.numel() // rows * size
            >= _ELEMENTS_PER_ROW * rows + _ELEMENTS_PER_CALL)


def is_plain_sum(src: Tensor, dim: int) -> bool:
    r"""Whether rows can be added straight into the output."""
    return dim % src.dim() == 0 and src.element_size() >= 4


def takes_more_passes(src: Tensor, dim: int, reduce: str) -> bool:
    r"""Whether a scatter would pass over its output more often than stock."""
    if not src.is_floating_point():
        return False
    if reduce in ('sum', 'add') and is_plain_sum(src, dim):
        return False
    return (torch.are_deterministic_algorithms_enabled()
            or src.element_size() < 4
            or (src.requires_grad and (reduce in EXTREMES or reduce == 'mul')))


def pays_for_rows(x: Tensor, num_entries: int, num_rows: int) -> bool:
    r"""Whether a matrix is dense enough for a kernel that visits each row."""
    return not x.is_cpu or 4 * num_entries >= num_rows


def pays_for_whole_layer(num_edges: int, channels: int) -> bool:
    r"""Whether one kernel should replace all steps of a layer. In compiled
    code it also saves the break at the self-loops.
    """
    return (torch.compiler.is_compiling()
            or torch.are_deterministic_algorithms_enabled()
            or (num_edges >= MIN_EDGES_ON_CORE
                and num_edges * channels >= MIN_ELEMENTS_FOR_WHOLE_LAYER))


def is_too_small_to_sort(num_edges: int, channels: int) -> bool:
    r"""Whether the native core adds up copies faster with no CSR."""
    return num_edges * channels < _MIN_ELEMENTS_TO_SORT_ON_CORE


def skips_csr(edge_index: Tensor, channels: int) -> bool:
    return (not torch.compiler.is_compiling() and _has_cpu_kernels(edge_index)
            and is_too_small_to_sort(edge_index.size(1), channels))


def sums_unsorted(x: Any, edge_index: Any, has_shift: bool,
                  fewest: int = MIN_ELEMENTS_FOR_WHOLE_LAYER) -> bool:
    r"""Whether :func:`shifted_sum` should add up these rows. With a shift that
    is built already, a sort gains nothing at any size.
    """
    switch = torch_geometric.backend.use_fused_message_passing
    if not (type(x) is type(edge_index) is Tensor and is_eager(x, edge_index)
            and (switch or switch is None) and x.is_cpu and edge_index.is_cpu
            and x.dim() == edge_index.dim() == 2):
        return False
    rows, count = edge_index.shape
    is_asked_for = switch or torch.are_deterministic_algorithms_enabled()
    values = count * x.shape[1]
    return (values >= (1 if is_asked_for else fewest)
            and (has_shift or values < _MIN_ELEMENTS_TO_SORT_ON_CORE)
            and rows == 2 and edge_index.dtype in INDEX_DTYPES
            and x.dtype in (torch.float32, torch.float64)
            and not (torch.is_autocast_enabled('cpu') or is_watched())
            and has_kernel('shifted_sum', x))


def _has_cpu_kernels(like: Tensor) -> bool:
    return like.is_cpu and has_kernel('normalized_sum', like)


def pays_for_pairs(z: Tensor, num_edges: int) -> bool:
    r"""Whether the products along these edges pay for a copy of the nodes."""
    fewest = max(MIN_ELEMENTS_ON_CORE // max(z.size(1), 1), z.size(0) // 2)
    return z.size(1) >= 8 and not has_too_few(num_edges, fewest)


def pays_to_reduce_together(rows: Tensor, size: int) -> bool:
    return (rows.numel() >= MIN_ELEMENTS_ON_CORE
            and pays_for_rows(rows, rows.size(0), size))


def masks_faster_outside_graph(edge_index: Tensor) -> bool:
    r"""Whether a mask of these edges is about to break a compiled graph on
    the CPU, where the compiler's own kernels for masks are slow.
    """
    return (torch.compiler.is_compiling()
            and why_not_compilable(edge_index) is None and edge_index.is_cpu
            and masks_break_graph())


def normalizes_faster_outside_graph(edge_index: Tensor) -> bool:
    r"""The same for the weights of GCN, if the graph is large."""
    return (masks_faster_outside_graph(edge_index)
            and not has_too_few(edge_index.size(1), _MIN_EDGES_TO_NORMALIZE))


def has_too_few(edges: int, limit: int) -> bool:
    r"""Compares the sizes, which a compiled graph may leave open.

    The compiler runs small graphs faster by itself. So a graph that is made
    for a small one stays plain, until the edges are several times the limit.
    One that is made for a large one serves all sizes. Either way, a loader
    whose sizes lie about the limit does not compile again and again.
    """
    if not torch.compiler.is_compiling():
        return edges < limit
    if torch.are_deterministic_algorithms_enabled():
        return False  # No result may depend on which call was compiled.
    return (expected_size(edges) < expected_size(limit)
            and not holds_for_these_sizes(edges >= _LEEWAY * limit))


class Workload:
    r"""What the cost of fusing a step of message passing depends on.

    Args:
        channels: The values in one message, of all heads.
        heads: Zero for a layer without heads.
        scores_whole_rows: Whether each score takes a whole message, as in
            :class:`GATv2Conv`.
    """
    def __init__(self, channels: int, heads: int,
                 scores_whole_rows: bool) -> None:
        self.channels, self.heads = channels, heads
        self.scores_whole_rows = scores_whole_rows

    def why_no_gain(self, edge_index: Tensor) -> str | None:
        r"""Says why fusion would gain no time on a graph of any size."""
        if _has_cpu_kernels(edge_index):
            return 'too few channels' if self.channels < 4 else None
        if edge_index.is_cpu:
            return 'too few channels' if self.channels < 8 else None
        if not devices.has_sampled_products(edge_index):
            return 'fusion is not measured on this device'
        if torch.compiler.is_compiling():
            return 'compiled fusion is not measured on this device'
        if self.scores_whole_rows:  # Only a CPU's cache pays for the blocks.
            return 'these scores gain no time on CUDA'
        return 'too few channels' if self.channels < 16 else None

    def edges_to_pay_for_sorting(self, edge_index: Tensor) -> int:
        if edge_index.is_cuda:
            return max(self._edges(MIN_ELEMENTS_ON_CUDA), MIN_EDGES_ON_CUDA)
        if _has_cpu_kernels(edge_index):
            return max(self._edges(MIN_ELEMENTS_ON_CORE), MIN_EDGES_ON_CORE)
        if self.channels < 16 * max(self.heads, 1):
            return self._edges(MIN_ELEMENTS_IF_NARROW)
        return self._edges(
            MIN_ELEMENTS_WITH_HEADS if self.heads else MIN_ELEMENTS)

    def edges_to_pay_for_nodes(self, num_sources: int, num_targets: int,
                               adds_edge_features: bool) -> int:
        share = MIN_EDGES_FOR_NODES
        if self.heads:
            share = (MIN_EDGES_FOR_NODES_WITH_FEATURES
                     if adds_edge_features else MIN_EDGES_FOR_NODES_WITH_HEADS)
        return (share * (num_sources + num_targets) + 3) // 4

    def has_too_many(self, edge_features: int) -> bool:
        return (self.scores_whole_rows
                and edge_features > MAX_EDGE_FEATURES_IN_SCORES)

    def _edges(self, elements: int) -> int:
        return (elements + self.channels - 1) // self.channels
