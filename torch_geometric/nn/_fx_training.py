r"""Makes a traced model follow :obj:`self.training`.

The model is traced in both modes. If the traces differ, one graph holds both,
and its generated code runs one of them.
"""
import contextlib
import copy
import operator
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node, Tracer
from torch.fx.node import map_arg
from torch.nn import Module

from torch_geometric import corrections
from torch_geometric._torch import set_tracer

_TEST, _RESULT = '_is_training', '_training_result'


class _Untraced(str):
    r"""Stands for the result of a mode that cannot be traced, and says why."""


def trace_modes(trace: Callable[..., GraphModule],
                module: Module) -> tuple[GraphModule, bool]:
    r"""Returns a model, and whether its result is now a pair of those in
    training and in evaluation. :func:`branch_on_mode` then makes it one.
    """
    if corrections._result_mode() == 'stock':
        return trace(module), False

    twin = copy.copy(module)  # Tracing sets attributes, and may draw numbers.
    with _in_other_mode(twin), torch.random.fork_rng(devices=[]):
        other = _attempt(trace, twin)
    model = trace(module)
    if isinstance(other, GraphModule):
        if other.code == model.code:
            return model, False
        other = _convertible(other.graph)
    graph = _paired(model.graph, other, module.training)
    return GraphModule(module, graph, type(model).__name__), True


def _attempt(trace: Callable, module: Module) -> Any:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter('ignore')
            return trace(module)
    except Exception as error:
        return _Untraced(str(error).removeprefix(_advice(module.training)))


@contextlib.contextmanager
def _in_other_mode(root: Module) -> Iterator[None]:
    mode = root.training
    followers = [
        module for module in root.modules() if module.training == mode
    ]
    for module in followers:
        module.training = not mode
    try:
        yield
    finally:
        for module in followers:
            module.training = mode


def _convertible(graph: Graph) -> Graph | _Untraced:
    for node in graph.nodes:
        if node.op == 'get_attr':  # A `Transformer` knows no level for it.
            return _Untraced(f"it reads the tensor '{node.target}'")
    return graph


def _paired(own: Graph, other: Graph | _Untraced, training: bool) -> Graph:
    graph = Graph()
    inputs = [graph.node_copy(node) for node in _inputs(own)]
    results = [
        part if isinstance(part, str) else graph.graph_copy(
            part, dict(zip(_inputs(part), inputs, strict=True)))
        for part in ((own, other) if training else (other, own))
    ]
    graph.output(tuple(results))
    return graph


def _inputs(graph: Graph) -> list[Node]:
    return [node for node in graph.nodes if node.op == 'placeholder']


def branch_on_mode(graph: Graph) -> None:
    r"""Puts what only training needs under an :obj:`if`."""
    output = next(iter(reversed(graph.nodes)))
    with graph.inserting_before(output):
        in_training, in_eval = [
            graph.call_function(refuse_mode, (mode, str(result)))
            if isinstance(result, _Untraced) else result
            for mode, result in zip((True, False), output.args[0], strict=True)
        ]
        test = graph.create_node('get_attr', 'training', name=_TEST)
        end = graph.create_node('call_function', operator.pos, (in_training, ),
                                name=_RESULT)

    training, evaluation = _ancestors(in_training), _ancestors(in_eval)
    for node in list(graph.nodes):
        if node.op != 'placeholder' and (node in training) != (node
                                                               in evaluation):
            (end if node in training else output).prepend(node)
    output.args = (in_eval, test, end)  # So that no pass finds them unused.
    graph.on_generate_code(lambda _: _with_branch)
    set_tracer(graph, ModeTracer)


def _ancestors(result: Any) -> set[Node]:
    found: set[Node] = set()
    pending: list[Node] = []
    map_arg(result, pending.append)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += node.all_input_nodes
    return found


def _with_branch(body: list[str]) -> list[str]:
    lines, indent = [], ''
    for line in ''.join(body).splitlines():
        if line.startswith(f'{_TEST} = '):
            lines.append('if self.training:')
            indent = '    '
        elif result := re.fullmatch(rf'{_RESULT} = \+(.*?)(;  [\w =]+)?',
                                    line):
            lines.append(f'    return {result[1]}')
            indent = ''
        else:
            lines.append(indent + line)
    return [f'{line}\n' for line in lines]


def _advice(training: bool) -> str:
    return (f"This model cannot run in {'training' if training else 'eval'} "
            f"mode, since 'torch.fx' could not trace that mode. Move the code "
            f"of that branch into a submodule. The cause was: ")


def refuse_mode(training: bool, cause: str) -> Any:
    raise RuntimeError(_advice(training) + cause)


def current_mode(training: bool, *unused: object) -> bool:
    r"""Pickles of models that earlier releases converted call this."""
    return training


class ModeTracer(Tracer):
    r"""Loading a converted model traces its code again, with this tracer."""
    def trace(self, root: Any, *args: Any, **kwargs: Any) -> Graph:
        def run(root: Module) -> Graph:
            return Tracer.trace(type(self)(), root, *args, **kwargs)

        own = _attempt(run, root)
        with _in_other_mode(root):
            other = _attempt(run, root)
        training = root.training
        if isinstance(own, str):
            own, other, training = other, own, not training
        graph = _paired(own, other, training)
        branch_on_mode(graph)
        return graph
