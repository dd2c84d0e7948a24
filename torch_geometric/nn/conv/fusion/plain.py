r"""Says what about a layer keeps it from being fused, on any graph."""
from typing import TYPE_CHECKING

from torch import Tensor

from torch_geometric._ops import runs_natively, runs_on_triton
from torch_geometric._runtime import has_hooks
from torch_geometric.nn.aggr._together import kinds_of
from torch_geometric.nn.conv.fusion.aggregations import is_linear, parts_of
from torch_geometric.nn.conv.fusion.markers import (
    Marker,
    find_marker,
    why_unmarked,
)

if TYPE_CHECKING:
    from torch_geometric.nn.conv import MessagePassing

_GATHERS = ('_collect', '_lift', '_index_select', '_index_select_safe')
_ON_TRITON = ('sum', 'mean', 'amax', 'amin')


def why_overridden(layer: 'MessagePassing', base: type,
                   names: tuple[str, ...]) -> str | None:
    cls = type(layer)
    for name in names:
        if (name in layer.__dict__
                or getattr(cls, name) is not getattr(base, name)):
            return f'overrides `{name}`'
    return None


def why_step_is_plain(layer: 'MessagePassing', base: type,
                      name: str) -> str | None:
    r"""For a step of :obj:`name`. :obj:`base` is :class:`MessagePassing`."""
    if name in layer.__dict__:
        return f'overrides `{name}`'
    if find_marker(type(layer), name) is None:
        return why_unmarked(type(layer), name)
    if name == 'message':
        return (why_overridden(layer, base, ('aggregate', *_GATHERS))
                or _why_messages_are_plain(layer))
    if (layer._edge_update_forward_pre_hooks
            or layer._edge_update_forward_hooks):
        return 'has hooks on `edge_update`'
    return why_overridden(layer, base, _GATHERS)


def _why_messages_are_plain(layer: 'MessagePassing') -> str | None:
    if (has_hooks(layer.aggr_module) or layer._message_forward_pre_hooks
            or layer._message_forward_hooks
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


def why_aggregation_is_plain(layer: 'MessagePassing', marker: Marker,
                             index: Tensor) -> str | None:
    if is_linear(layer.aggr_module):
        if getattr(marker.form, 'needs_core', False):
            return _why_no_core(index)
        return None
    if not getattr(marker.form, 'takes_any_aggregation', False):
        return 'aggregates by neither sum nor mean'
    parts = parts_of(layer.aggr_module)
    if parts is None:
        return 'its aggregation has no fused form'
    if (getattr(marker.form, 'is_copy', False) and runs_on_triton(index)
            and all(kind in _ON_TRITON for kind in kinds_of(parts) or [''])):
        return None
    return _why_no_core(index)


def _why_no_core(index: Tensor) -> str | None:
    return None if runs_natively(index) else (
        'only the native core fuses this message with this aggregation')
