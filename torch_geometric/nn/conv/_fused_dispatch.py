r"""Decides whether a call of :class:`MessagePassing` runs a method's twin.

The answer depends on the layer, the arguments and flags, never on a cache.
"""
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

import torch_geometric.backend
from torch_geometric._ordered.cache import PLANS
from torch_geometric._ordered.dispatch import runs_eagerly
from torch_geometric._ordered.edges import Edges
from torch_geometric._ordered.kernels import has_embedding_bag
from torch_geometric._ordered.plan import IndexOutOfRange
from torch_geometric._ordered.products import has_shortcuts
from torch_geometric._ordered.views import standalone
from torch_geometric.edge_index import EdgeIndex
from torch_geometric.nn.aggr import MeanAggregation, SumAggregation

# From these sizes of edges by channels on, fusion pays even on new edges.
_MIN_ELEMENTS = 2**19
_MIN_ELEMENTS_WITH_HEADS = 2**20
_MIN_ELEMENTS_IF_NARROW = 2**23
_MIN_ELEMENTS_ON_CUDA, _MIN_EDGES_ON_CUDA = 2**28, 2**21

# The kernels take a few passes over the nodes, which the edges must pay for.
_MIN_EDGES_PER_NODE = 0.5
_MIN_EDGES_PER_NODE_WITH_HEADS = 1.5
_MIN_EDGES_PER_NODE_WITH_FEATURES = 4

# Scores of whole rows project the edge features three times, and stock once.
_MAX_EDGE_FEATURES_IN_SCORES = 64

_GATHERS = ('_collect', '_lift', '_index_select', '_index_select_safe')

Method = TypeVar('Method', bound=Callable)


class Twin(NamedTuple):
    r"""Computes a method's result without gathering its inputs.

    :obj:`compute` takes the layer, its :class:`Edges` and the method's
    arguments, where those that end in :obj:`_i` or :obj:`_j` still have a row
    for each node. The twin of :meth:`message` also aggregates. It returns
    :obj:`None`, before any side effect, for input that it does not cover.
    """
    method: Callable  # `functools.wraps` copies a marker to another method.
    compute: Callable[..., Tensor | None]


def fused_as(compute: Callable) -> Callable[[Method], Method]:
    def mark(method: Method) -> Method:
        vars(method)['_twin'] = Twin(method, compute)
        return method

    return mark


def propagate(layer: Any, base: type, edge_index: Any, size: list,
              kwargs: dict[str, Any], pairs_follow_flow: bool) -> Any:
    r"""Returns the result of :meth:`propagate`, or :obj:`None`."""
    twin = _find_twin(layer.message)
    if twin is None or not _is_wanted(layer, 'message', edge_index, kwargs):
        return None

    aggregation = layer.aggr_module
    if (type(aggregation) not in (SumAggregation, MeanAggregation)
            or aggregation._forward_hooks or aggregation._forward_pre_hooks
            or aggregation._backward_hooks or aggregation._backward_pre_hooks
            or layer._message_forward_pre_hooks or layer._message_forward_hooks
            or layer._aggregate_forward_pre_hooks
            or layer._aggregate_forward_hooks or layer._propagate_forward_hooks
            or layer.explain or layer.decomposed_layers != 1
            or not _inherits(layer, base, ('aggregate', *_GATHERS))):
        return None

    names = layer.inspector.get_param_names('update')
    if any(name not in kwargs or _is_lifted(name) or name in layer.special_args
           for name in names):
        return None

    out = _run(layer, twin, 'message', edge_index, size, kwargs,
               pairs_follow_flow)
    if out is None:
        return None
    return layer.update(out, **{name: kwargs[name] for name in names})


def edge_updater(layer: Any, base: type, edge_index: Any, size: list,
                 kwargs: dict[str,
                              Any], pairs_follow_flow: bool) -> Tensor | None:
    r"""Returns the result of :meth:`edge_updater`, or :obj:`None`."""
    twin = _find_twin(layer.edge_update)
    if (twin is None
            or not _is_wanted(layer, 'edge_update', edge_index, kwargs)
            or layer._edge_update_forward_pre_hooks
            or layer._edge_update_forward_hooks
            or not _inherits(layer, base, _GATHERS)):
        return None
    return _run(layer, twin, 'edge_update', edge_index, size, kwargs,
                pairs_follow_flow)


def _find_twin(method: Any) -> Any:
    twin = getattr(method, '_twin', None)
    if twin is None or twin.method is not getattr(method, '__func__', None):
        return None
    return twin.compute


def _inherits(layer: Any, base: type, names: tuple[str, ...]) -> bool:
    cls, own = type(layer), vars(layer)
    return all(name not in own and getattr(cls, name) is getattr(base, name)
               for name in names)


def _is_lifted(name: str) -> bool:
    return name.endswith(('_i', '_j'))


def _run(layer: Any, twin: Any, method: str, edge_index: Any, size: list,
         kwargs: dict[str, Any], pairs_follow_flow: bool) -> Tensor | None:
    if isinstance(edge_index, EdgeIndex):
        edge_index = edge_index.as_tensor()
    if (not runs_eagerly(edge_index) or edge_index.numel() == 0
            or edge_index.dtype not in (torch.int32, torch.int64)):
        return None

    i, j = (1, 0) if layer.flow == 'source_to_target' else (0, 1)
    size, arguments, num_sources = list(size), {}, 0
    for name in layer.inspector.get_param_names(method):
        if name in layer.special_args:
            continue
        key = name[:-2] if _is_lifted(name) else name
        if key not in kwargs:
            return None
        value = kwargs[key]

        if _is_lifted(name):
            side = j if name.endswith('_j') else i
            sides = {side: value}
            if isinstance(value, (tuple, list)):
                if len(value) != 2:
                    return None
                # The generated code takes a pair's first as the source.
                sides = dict(enumerate(value))
                value = value[side if pairs_follow_flow else int(side == i)]
            for dim, x in sides.items():
                if isinstance(x, Tensor):
                    layer._set_size(size, dim, x)
            if value is not None:
                if not _is_covered(value, edge_index, True):
                    return None
                if name.endswith('_j'):
                    num_sources = value.size(layer.node_dim)
        elif isinstance(value, Tensor):
            if not _is_covered(value, edge_index, False):
                return None
        arguments[name] = value

    if num_sources == 0:
        return None

    num_targets = int(size[j] if size[i] is None else size[i])
    if torch_geometric.backend.use_fused_message_passing is None:
        degree = 2 * edge_index.size(1) / (num_sources + num_targets)
        if not _pays(layer, method, degree, arguments.get('edge_attr')):
            return None

    try:
        edges = Edges(PLANS.get(edge_index[j], num_sources),
                      PLANS.get(edge_index[i], num_targets),
                      type(layer.aggr_module) is MeanAggregation)
    except IndexOutOfRange:
        if edge_index.is_cpu:
            return None  # The plain operations raise the familiar errors.
        raise
    out = twin(layer, edges, **arguments)
    return None if out is None else standalone(out)


def _is_covered(value: Any, edge_index: Tensor, is_feature: bool) -> bool:
    return (runs_eagerly(value) and value.device == edge_index.device
            and value.numel() > 0 and has_embedding_bag(value)
            and (value.is_floating_point() or not is_feature))


def _is_wanted(layer: Any, method: str, edge_index: Any,
               kwargs: dict[str, Any]) -> bool:
    switch = torch_geometric.backend.use_fused_message_passing
    if switch is not None:
        return switch
    if torch.are_deterministic_algorithms_enabled():
        return True
    if (type(edge_index) not in (Tensor, EdgeIndex) or torch.jit.is_tracing()
            or not has_shortcuts(edge_index)):
        return False

    channels = _channels(layer, method, kwargs)
    elements, heads = edge_index.size(1) * channels, vars(layer).get('heads')
    if not isinstance(elements, int):  # A symbolic size must not be compared.
        return False
    if edge_index.is_cuda:
        return (elements >= _MIN_ELEMENTS_ON_CUDA and channels >= 16
                and edge_index.size(1) >= _MIN_EDGES_ON_CUDA
                and not _scores_whole_rows(layer, method))
    if channels < 16 * (heads if isinstance(heads, int) else 1):
        return channels >= 8 and elements >= _MIN_ELEMENTS_IF_NARROW
    return elements >= (_MIN_ELEMENTS_WITH_HEADS if heads else _MIN_ELEMENTS)


def _pays(layer: Any, method: str, degree: float, edge_attr: Any) -> bool:
    r"""Whether fusion gains on a graph with this many edges for each node."""
    if not vars(layer).get('heads'):
        return degree >= _MIN_EDGES_PER_NODE
    if isinstance(edge_attr, Tensor) and hasattr(layer, 'lin_edge'):
        if method == 'message':
            return degree >= _MIN_EDGES_PER_NODE_WITH_FEATURES
        if (_scores_whole_rows(layer, method) and edge_attr.dim() == 2
                and edge_attr.size(1) > _MAX_EDGE_FEATURES_IN_SCORES):
            return False
    return degree >= _MIN_EDGES_PER_NODE_WITH_HEADS


def _scores_whole_rows(layer: Any, method: str) -> bool:
    # Its twin makes the rows twice, which only a CPU's cache pays back.
    return (method == 'edge_update'
            and 'x_j' in layer.inspector.get_param_names(method))


def _channels(layer: Any, method: str, kwargs: dict[str, Any]) -> int:
    if method == 'edge_update':  # The messages that follow share the plans.
        return layer.heads * layer.out_channels
    for name in layer.inspector.get_signature(method).param_dict:
        if name.endswith('_j'):
            x: Any = kwargs.get(name[:-2])
            x = x[0] if isinstance(x, (tuple, list)) and len(x) > 0 else x
            if type(x) in (Tensor, torch.nn.Parameter) and x.numel() > 0:
                return x.numel() // x.size(layer.node_dim)
    return 0
