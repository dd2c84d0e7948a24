r"""Says what about a layer keeps it from being fused, on any graph.

:obj:`base` is :class:`MessagePassing`, which imports this module.
"""
from typing import TYPE_CHECKING

from torch import Tensor

from torch_geometric._ops import has_kernel
from torch_geometric._torch import has_hooks
from torch_geometric._unchanged import is_unchanged, why_replaced
from torch_geometric.nn.aggr._together import kinds_of
from torch_geometric.nn.conv.fusion.messages.aggregation import (
    is_linear,
    parts_of,
)
from torch_geometric.nn.conv.fusion.messages.recognized import recognized_spec
from torch_geometric.nn.conv.fusion.recognize import recognize
from torch_geometric.nn.conv.fusion.spec import Spec

if TYPE_CHECKING:
    from torch_geometric.nn.conv import MessagePassing

_GATHERS = ('_collect', '_lift', '_index_select', '_index_select_safe')
_SKIPPED = {
    'message': ('aggregate', 'collect', *_GATHERS),
    'edge_update': ('edge_collect', *_GATHERS),
}
_STEPS = ('propagate', 'message', 'update', 'edge_updater', 'edge_update',
          '_check_input', '_set_size', 'aggregate', 'collect', 'edge_collect',
          *_GATHERS)


def find_spec(cls: type, name: str) -> Spec | None:
    r"""A :meth:`message` that declares none may be recognized."""
    method = getattr(cls, name)
    spec = getattr(method, '_fusion', None)
    if (spec is not None and spec.method is method
            and (spec.origin != 'mirror'
                 or method.__module__.startswith('torch_geometric.'))):
        return spec
    proof = recognize(method) if name == 'message' else ''
    return None if isinstance(proof, str) else recognized_spec(
        proof[0], proof[1])


def why_no_spec(cls: type, name: str) -> str:
    reason = recognize(getattr(cls, name)) if name == 'message' else None
    cause = f', which {reason}' if isinstance(reason, str) else ''
    return f'overrides `{name}`{cause}'


def why_step_is_plain(layer: 'MessagePassing', base: type,
                      name: str) -> str | None:
    r"""For one call of :meth:`propagate` or of :meth:`edge_updater`."""
    if name in layer.__dict__:
        return f'overrides `{name}`'
    spec = find_spec(type(layer), name)
    if spec is None:
        return why_no_spec(type(layer), name)
    return (why_replaced(layer, base, _SKIPPED[name])
            or _why_observed(layer, name)
            or (why_replaced(layer, type(layer),
                             (name, )) if spec.origin == 'mirror' else None))


def why_gathers_are_seen(layer: 'MessagePassing', base: type,
                         name: str) -> str | None:
    r"""For a call that skips nothing but the gathering of some features."""
    skipped = tuple(step for step in _SKIPPED[name] if step != 'aggregate')
    return why_replaced(layer, base, skipped) or _why_observed(layer, name)


def has_own_steps(layer: 'MessagePassing', cls: type,
                  takes_any_aggr: bool = False) -> bool:
    r"""Whether all that is left of :obj:`cls.forward` may be skipped."""
    aggr = layer.aggr_module
    return ((takes_any_aggr or is_linear(aggr))
            and is_unchanged(aggr, type(aggr))
            and not layer._propagate_forward_pre_hooks
            and why_replaced(layer, cls, _STEPS, 'forward') is None
            and _why_messages_are_seen(layer) is None
            and _why_observed(layer, 'edge_update') is None)


def _why_observed(layer: 'MessagePassing', name: str) -> str | None:
    if name == 'edge_update':
        is_hooked = (layer._edge_update_forward_pre_hooks
                     or layer._edge_update_forward_hooks)
        return 'has hooks on `edge_update`' if is_hooked else None
    if layer.aggr_module is not None and has_hooks(layer.aggr_module):
        return 'has hooks on its messages'
    return _why_messages_are_seen(layer)


def _why_messages_are_seen(layer: 'MessagePassing') -> str | None:
    if (layer._message_forward_pre_hooks or layer._message_forward_hooks
            or layer._aggregate_forward_pre_hooks
            or layer._aggregate_forward_hooks
            or layer._propagate_forward_hooks):
        return 'has hooks on its messages'
    if layer.explain:
        return 'is being explained'
    if layer.decomposed_layers != 1:
        return 'has `decomposed_layers`'
    for name in layer.inspector.get_param_names('update'):
        if name.endswith(('_i', '_j')) or name in layer.special_args:
            return f'its `update` takes `{name}`'
    return None


def why_aggregation_is_plain(layer: 'MessagePassing', spec: Spec,
                             index: Tensor) -> str | None:
    aggr = layer.aggr_module
    if spec.reduces is None and not is_linear(aggr):
        return 'aggregates by neither sum nor mean'
    kinds = kinds_of(parts_of(aggr))
    if kinds is None:
        return 'its aggregation has no fused form'
    if spec.reduces is None or (spec.is_spmm and is_linear(aggr)):
        return None
    known = {name: value for name, value in spec.reduces}
    if has_kernel('reduce_messages', index, reductions=','.join(kinds),
                  **known):
        return None
    return 'no backend here fuses this message with this aggregation'
