r"""Runs a step of :class:`MessagePassing` in its fused form, or says why not.

It serves the generated and the plain :meth:`propagate`, and the compiler
traces it. The answer depends on the layer, the arguments and flags alone.
"""
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

import torch_geometric.backend
from torch_geometric import _ops
from torch_geometric._ops import Edges, IndexOutOfRange, heuristics
from torch_geometric._torch import holds_for_all_sizes, standalone
from torch_geometric._unchanged import is_unchanged
from torch_geometric.edge_index import EdgeIndex
from torch_geometric.nn.aggr import MeanAggregation, SumAggregation
from torch_geometric.nn.conv.fusion.edge_networks import multiply_at_nodes
from torch_geometric.nn.conv.fusion.eligibility import (
    find_spec,
    why_aggregation_is_plain,
    why_step_is_plain,
)
from torch_geometric.nn.conv.fusion.spec import Spec

if TYPE_CHECKING:
    from torch_geometric.nn.conv import MessagePassing

_NOT_COVERED = 'the fused form does not cover these arguments'


class Prepared:
    r"""Stands for the edges in a call of :meth:`propagate` that a built-in
    layer has already found to be fused.
    """
    def propagate(self, x: Tensor, node_dim: int) -> Tensor:
        raise NotImplementedError


class Step:
    r"""One call of :meth:`propagate` or of :meth:`edge_updater`.

    Args:
        layer: The layer that is called.
        base: :class:`MessagePassing`, which imports this module.
        name: :obj:`"message"` or :obj:`"edge_update"`.
        edge_index: The edges, in any form.
        size: The numbers of sources and of targets, where they are given.
        kwargs: The other arguments of the call.
        pairs_follow_flow: Whether the flow decides which of a pair of features
            is the source's. The generated code always takes the first.
    """
    def __init__(self, layer: 'MessagePassing', base: type, name: str,
                 edge_index: Any, size: list[int | None],
                 kwargs: dict[str, Any], pairs_follow_flow: bool) -> None:
        self.layer, self.base, self.name = layer, base, name
        self.edge_index, self.size, self.kwargs = edge_index, size, kwargs
        self.pairs_follow_flow = pairs_follow_flow

    def run(self, is_sparse_product: bool = False) -> Any:
        r"""Returns the result of the call, or :obj:`None` if it is not fused.

        Args:
            is_sparse_product: Whether the layer is about to multiply by a
                sparse matrix, in :meth:`message_and_aggregate`.
        """
        _ops.require_chosen_backend()
        out = ('the edges are a sparse matrix or a sorted `EdgeIndex`'
               if is_sparse_product else self._fuse())
        if _ops.is_listening():
            self._note(out, is_sparse_product)
        if isinstance(out, str):
            return None
        if self.name == 'edge_update':
            return out
        names = self.layer.inspector.get_param_names('update')
        return self.layer.update(out, **{k: self.kwargs[k] for k in names})

    def _note(self, out: Tensor | str, is_sparse_product: bool) -> None:
        if not isinstance(out, str):
            spec = find_spec(type(self.layer), self.name)
            is_recognized = spec is not None and spec.origin == 'recognized'
            taken = 'fused, recognized' if is_recognized else 'fused'
            taken = 'linear at the nodes' if spec is None else taken
            _ops.note(self.name, taken, {}, self.layer)
        elif is_sparse_product:
            _ops.note(self.name, 'sparse product', {'fused': out}, self.layer)
        else:  # What keeps the layer from fusing at any size matters most.
            spec = find_spec(type(self.layer), self.name)
            reason = self._why_layer_is_plain(spec, self.edge_index) or out
            _ops.note(self.name, 'plain', {'fused': reason}, self.layer)

    def _fuse(self) -> Tensor | str:
        r"""Returns the fused result, or the reason against it."""
        if isinstance(self.edge_index, Prepared):
            return standalone(
                self.edge_index.propagate(self.kwargs['x'],
                                          self.layer.node_dim))
        # Small graphs come often, so they leave by the cheapest tests.
        switch = torch_geometric.backend.use_fused_message_passing
        if switch is not None and not switch:
            return "'backend.use_fused_message_passing' is False"
        spec = find_spec(type(self.layer), self.name)
        if spec is None:
            out = multiply_at_nodes(self)
            return 'it has no fused form' if out is None else out

        index = self.edge_index
        index = index.as_tensor() if isinstance(index, EdgeIndex) else index
        if (not isinstance(index, Tensor) or index.layout != torch.strided
                or index.dtype not in (torch.int32, torch.int64)):
            return 'the edges are no `edge_index` of int32 or int64'
        reason = heuristics.why_plain(index)
        if reason is not None:
            return reason

        if spec.unsorted_form is not None and self._sums_unsorted(spec, index):
            return (why_step_is_plain(self.layer, self.base, self.name)
                    or self._why_update_is_plain() or self._run_form(
                        spec, index, None, 1, spec.unsorted_form))

        is_asked_for = switch or _ops.is_opted_in(index)
        workload = None if is_asked_for else self._workload(spec)
        sort_from = 1
        if workload and not torch.are_deterministic_algorithms_enabled():
            reason = workload.why_no_gain(index)
            if reason is not None:
                return reason
            sort_from = max(workload.edges_to_pay_for_sorting(index), 1)
        if heuristics.has_too_few(index.size(1), sort_from):
            return 'too few edges'
        return (self._why_layer_is_plain(spec, index)
                or self._run_form(spec, index, workload, sort_from))

    def _sums_unsorted(self, spec: Spec, index: Tensor) -> bool:
        return (self.layer.node_dim % 2 == 0 and heuristics.sums_unsorted(
            self._features(spec.names[0]), index, spec.has_shift,
            heuristics.MIN_ELEMENTS_ON_CORE)
                and is_unchanged(self.layer.aggr_module, SumAggregation))

    def _features(self, name: str) -> Tensor | None:
        x: Any = self.kwargs.get(name[:-2]) if name.endswith('_j') else None
        x = x[0] if isinstance(x, (tuple, list)) and len(x) > 0 else x
        is_dense = isinstance(x, Tensor) and not x.is_nested and x.dim() > 0
        return x if is_dense else None

    def _workload(self, spec: Spec) -> heuristics.Workload:
        layer, channels = self.layer, 0
        heads = layer.heads if spec.has_heads else 0
        if self.name == 'edge_update':  # The messages then share the CSRs.
            return heuristics.Workload(heads * layer.out_channels, heads, 'x_j'
                                       in spec.names)
        for name in spec.names:
            x = self._features(name)
            if x is not None:
                channels = _channels(x, layer.node_dim)
                if spec.is_spmm and x.dim() == 3 and layer.node_dim == 0:
                    heads = x.size(1)
                break
        return heuristics.Workload(channels, heads, False)

    def _why_layer_is_plain(self, spec: Spec | None, index: Any) -> str | None:
        layer = self.layer
        reason = why_step_is_plain(layer, self.base, self.name)
        if reason is not None or self.name != 'message':
            return reason
        reason = self._why_update_is_plain()
        if reason is not None or spec is None or not isinstance(index, Tensor):
            return reason
        return why_aggregation_is_plain(layer, spec, index)

    def _why_update_is_plain(self) -> str | None:
        for name in self.layer.inspector.get_param_names('update'):
            if name not in self.kwargs:
                return f'its `update` takes `{name}`'
        return None

    def _run_form(self, spec: Spec, index: Tensor,
                  workload: heuristics.Workload | None, sort_from: int,
                  unsorted_form: Callable | None = None) -> Tensor | str:
        layer = self.layer
        i, j = (1, 0) if layer.flow == 'source_to_target' else (0, 1)
        size, arguments, num_sources = list(self.size), {}, None
        for name in spec.names:
            if name in layer.special_args:
                continue
            is_lifted = name.endswith(('_i', '_j'))
            key = name[:-2] if is_lifted else name
            if key not in self.kwargs:
                return _NOT_COVERED
            value = self.kwargs[key]
            if is_lifted:
                value = self.own_end(value, j if name[-1] == 'j' else i, i,
                                     size)
            if isinstance(value, Tensor) or (is_lifted and value is not None):
                reason = _why_not_covered(value, index, is_lifted)
                if reason is not None:
                    return reason
                if name.endswith('_j'):
                    num_sources = value.size(layer.node_dim)
            arguments[name] = value

        num_targets = size[j] if size[i] is None else size[i]
        if isinstance(num_targets, Tensor) and torch.compiler.is_compiling():
            return 'its size is a tensor'
        if num_sources is None or num_targets is None:
            return _NOT_COVERED
        if not isinstance(num_targets, int):
            num_targets = int(num_targets)

        if workload is not None:
            attr: Any = arguments.get('edge_attr')
            has_attr = (isinstance(attr, Tensor) and spec.has_heads
                        and hasattr(layer, 'lin_edge'))
            if has_attr and attr.dim() == 2 and workload.has_too_many(
                    attr.size(1)):
                return 'too many edge features'
            fewest = workload.edges_to_pay_for_nodes(
                num_sources, num_targets, has_attr and self.name == 'message')
            if heuristics.has_too_few(index.size(1), fewest):
                return 'too few edges for its nodes'
            if not torch.are_deterministic_algorithms_enabled():
                sort_from = max(sort_from, fewest)

        terms: Any = arguments
        if spec.terms is not None:
            terms = spec.terms(layer, index.size(1), arguments)
            if terms is None:
                return _NOT_COVERED
        try:
            out = unsorted_form and unsorted_form(index, j, num_targets, **
                                                  terms)
            if out is None:
                ends = (index[j], num_sources, index[i], num_targets,
                        type(layer.aggr_module) is MeanAggregation)
                if spec.is_spmm and heuristics.skips_csr(
                        index,
                        self._workload(spec).channels):
                    edges = Edges.unsorted(*ends)
                else:
                    edges = Edges.between(*ends, sort_from)
                out = spec.form(layer, edges, **terms)
        except IndexOutOfRange as error:
            if index.is_cpu:  # The plain operations raise the familiar errors.
                return 'an index is out of range'
            raise IndexOutOfRange(f"In 'edge_index', {error}") from None
        return _NOT_COVERED if out is None else standalone(out)

    def own_end(self, value: Any, end: int, target_end: int,
                size: list[int | None]) -> Any:
        r"""Picks the features of one end, and notes the numbers of nodes."""
        ends = {end: value}
        if isinstance(value, (tuple, list)) and len(value) == 2:
            ends = {0: value[0], 1: value[1]}
            value = value[end if self.pairs_follow_flow else int(
                end == target_end)]
        for dim, x in ends.items():
            if isinstance(x, Tensor):
                self.layer._set_size(size, dim, x)
        return value


def _channels(x: Tensor, node_dim: int) -> int:
    channels = 1
    for dim in range(x.dim()):
        if dim != node_dim % x.dim():
            channels *= x.size(dim)
    return channels


def _why_not_covered(value: Any, index: Tensor,
                     is_feature: bool) -> str | None:
    reason = heuristics.why_plain(value) or heuristics.why_no_kernel(
        index, value)
    if reason is not None:
        return reason
    if holds_for_all_sizes(value.numel() == 0):
        return 'a tensor is empty'
    if is_feature and not value.is_floating_point():
        return 'its features are integers'
    return None
