r"""Keeps dropout by :obj:`self.training` live in a traced model."""
import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch.fx import GraphModule, Node, Tracer
from torch.fx.node import map_aggregate

from torch_geometric import corrections
from torch_geometric._runtime import set_tracer

_DROPOUTS = (F.dropout, F.dropout1d, F.dropout2d, F.dropout3d, F.alpha_dropout,
             F.feature_alpha_dropout)


class _Flag(int):
    r"""Tells :obj:`self.training` from a literal :obj:`True` in a graph."""
    was_tested = False

    def __bool__(self) -> bool:
        self.was_tested = True
        return self != 0


def trace_with_mode(trace: Callable[..., GraphModule],
                    module: torch.nn.Module) -> GraphModule:
    r"""Traces a model, and marks the dropout that follows its mode."""
    if corrections._result_mode() == 'stock':
        return trace(module)

    flag = _Flag(module.training)
    with _in_mode(module, flag):
        model = trace(module)
    model.training = module.training

    dropouts = _dropouts(model)
    marked = [node for node in dropouts if follows_mode(node)]
    if marked and flag.was_tested:  # As in `self.training or self.sample`.
        marked = _switching(marked, dropouts, trace, module)

    def plain(value: Any) -> Any:
        return bool(value) if isinstance(value, _Flag) else value

    for node in model.graph.nodes:
        node.args = map_aggregate(node.args, plain)
        node.kwargs = map_aggregate(node.kwargs, plain)
    for node in marked:
        node.update_kwarg('training', flag)
    return model


def _switching(marked: list[Node], dropouts: list[Node], trace: Callable,
               module: torch.nn.Module) -> list[Node]:
    r"""Keeps the calls that a trace in the other mode shows switched."""
    other = not module.training
    try:
        with _in_mode(module, other), torch.random.fork_rng(
                devices=[]), warnings.catch_warnings():
            warnings.simplefilter('ignore')
            states = [
                node.kwargs['training'] for node in _dropouts(trace(module))
            ]
    except Exception:  # Only this mode can be traced.
        return marked

    if len(states) != len(dropouts):  # They cannot be paired.
        return marked if all(state is other for state in states) else []
    return [
        node for node, state in zip(dropouts, states, strict=True)
        if node in marked and state is other
    ]


def _dropouts(model: GraphModule) -> list[Node]:
    return [node for node in model.graph.nodes if _is_dropout(node)]


def _is_dropout(node: Node) -> bool:
    return (node.op == 'call_function' and node.target in _DROPOUTS
            and 'training' in node.kwargs)


@contextlib.contextmanager
def _in_mode(module: torch.nn.Module, mode: Any) -> Iterator[None]:
    training, module.training = module.training, mode
    try:
        yield
    finally:
        module.training = training


def follows_mode(node: Node) -> bool:
    return _is_dropout(node) and isinstance(node.kwargs['training'], _Flag)


def restore_training(model: GraphModule) -> None:
    r"""Makes each marked call read the model's own flag when it runs."""
    graph = model.graph
    if not (marked := [node for node in graph.nodes if follows_mode(node)]):
        return

    with graph.inserting_before(marked[0]):
        flag = graph.create_node('get_attr', 'training')
        mode = graph.call_function(
            current_mode, (flag, model.training, corrections._result_mode()))
    for node in marked:
        node.update_kwarg('training', mode)
    set_tracer(model, ModeTracer)


def current_mode(training: bool, traced: bool, result_mode: str) -> bool:
    r"""Converted models call this, and their pickles name it."""
    return training


class ModeTracer(Tracer):
    r"""Loading a converted model traces it again, with this tracer, which
    leaves its flag open.
    """
    def __init__(self) -> None:
        super().__init__(autowrap_functions=(current_mode, ))

    def create_args_for_root(self, *args: Any, **kwargs: Any) -> Any:
        out = super().create_args_for_root(*args, **kwargs)
        self.root.training = self.create_proxy('get_attr', 'training', (),
                                               {})  # type: ignore
        return out

    def trace(self, root: Any, *args: Any, **kwargs: Any) -> torch.fx.Graph:
        with _in_mode(root, root.training):
            return super().trace(root, *args, **kwargs)
