r"""Keeps dropout by :obj:`self.training` live in a traced model."""
import contextlib
from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch.fx import GraphModule, Node
from torch.fx.node import map_aggregate

_MODULES: dict[Any, type[torch.nn.Module]] = {
    F.dropout: torch.nn.Dropout,
    F.dropout1d: torch.nn.Dropout1d,
    F.dropout2d: torch.nn.Dropout2d,
    F.dropout3d: torch.nn.Dropout3d,
    F.alpha_dropout: torch.nn.AlphaDropout,
    F.feature_alpha_dropout: torch.nn.FeatureAlphaDropout,
}


class _Flag(int):
    r"""Tells :obj:`self.training` from a literal :obj:`True` in a graph."""


@contextlib.contextmanager
def marked_training(module: torch.nn.Module) -> Iterator[None]:
    training = module.training
    module.training = _Flag(training)  # type: ignore[assignment]
    try:
        yield
    finally:
        module.training = training


def follows_mode(node: Node) -> bool:
    return (node.op == 'call_function' and node.target in _MODULES
            and isinstance(node.kwargs.get('training'), _Flag)
            and not isinstance(node.kwargs['p'], Node))


def restore_training(model: GraphModule) -> None:
    r"""Turns each such call into a module, which follows the model's mode."""
    def plain(value: Any) -> Any:
        return bool(value) if isinstance(value, _Flag) else value

    model.training = bool(model.training)
    for node in model.graph.nodes:
        if follows_mode(node):
            dropout = _MODULES[node.target](node.kwargs['p'],
                                            node.kwargs['inplace'])
            model.add_module(f'_{node.name}', dropout.train(model.training))
            node.op, node.target = 'call_module', f'_{node.name}'
            node.kwargs = {}
        node.args = map_aggregate(node.args, plain)
        node.kwargs = map_aggregate(node.kwargs, plain)
