r"""Runs a :meth:`message` or an :meth:`edge_update` whose network begins with
a linear layer, so that this multiplies each node once and not each edge.
"""
from types import FunctionType
from typing import TYPE_CHECKING, Any

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ops import heuristics
from torch_geometric._unchanged import is_unchanged
from torch_geometric.nn.conv.fusion.eligibility import why_gathers_are_seen
from torch_geometric.nn.conv.fusion.messages.ends import Ends, built
from torch_geometric.nn.conv.fusion.recognize.edge_networks import (
    Flow,
    find_flow,
)
from torch_geometric.nn.dense.linear import Linear

if TYPE_CHECKING:
    from torch_geometric.nn.conv.fusion.dispatch import Step


def multiply_at_nodes(step: 'Step') -> Any:
    r"""Returns the result before :meth:`update`, or else :obj:`None`."""
    layer, index = step.layer, step.edge_index
    method = getattr(type(layer), step.name)
    if (torch.compiler.is_compiling() or type(method) is not FunctionType
            or (flow := find_flow(method.__code__)) is None
            or type(index) is not Tensor or heuristics.why_plain(index)
            or index.dim() != 2 or layer.flow != 'source_to_target'
            or layer.node_dim not in (0, -2)):
        return None
    features = _features(step, flow)
    if not features or not _is_proven(step, method, flow):
        return None

    size, ends, copies = list(step.size), tuple(index), {}
    is_message = step.name == 'message'
    for name, x in features.items():
        step.own_end(step.kwargs[name[:-2]], int(name[-1] == 'i'), 1, size)
        # Backward reads them, and the caller may edit them before that.
        if id(x) not in copies:
            copies[id(x)] = x.clone() if torch.is_grad_enabled() else x
    names = layer._user_args if is_message else layer._edge_user_args
    known = layer._collect({*names} - features.keys(), index, size,
                           step.kwargs)
    lazy = {
        name: Ends.of(copies[id(x)], ends[name[-1] == 'i'],
                      layer._index_select)
        for name, x in features.items()
    }
    collect = layer.inspector.collect_param_data
    out = built(method(layer, **collect(step.name, known | lazy)))
    if not is_message:
        return out
    return layer.aggregate(out, **collect('aggregate', known))


def _features(step: 'Step', flow: Flow) -> dict[str, Tensor]:
    found = {}
    for name in flow.names:
        x: Any = step.kwargs.get(name[:-2])
        if isinstance(x, (tuple, list)) and len(x) == 2:
            x = x[name[-1] == 'i']
        if (type(x) is Tensor and x.dim() == 2
                and heuristics.pays_at_nodes(x, step.edge_index)):
            found[name] = x
    return found


def _is_proven(step: 'Step', method: FunctionType, flow: Flow) -> bool:
    layer = step.layer
    others = layer.inspector.get_flat_param_names(['aggregate', 'update'])
    return ('__wrapped__' not in vars(method) and step.name not in vars(layer)
            and all(
                method.__globals__.get(name) is torch
                for name in flow.modules) and all(
                    isinstance(f, type(len))
                    for f in (torch.cat, torch.concat, F.linear))
            and (step.name != 'message' or not {*others} & {*flow.names})
            and why_gathers_are_seen(layer, step.base, step.name) is None
            and all(
                _begins_linear(getattr(layer, name, None))
                for name in flow.networks))


def _begins_linear(module: Any) -> bool:
    from torch_geometric.nn.models.mlp import MLP  # It imports the layers.

    if is_unchanged(module, torch.nn.Sequential):
        return len(module) > 0 and _begins_linear(module[0])
    if is_unchanged(module, MLP):
        return _begins_linear(module.lins[0])
    return is_unchanged(module, Linear) or is_unchanged(
        module, torch.nn.Linear)
