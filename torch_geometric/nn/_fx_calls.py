r"""Calls that :mod:`torch.fx` would lose."""
import functools
import operator
from collections.abc import Callable
from typing import Any

from torch.fx import Graph, Node, Proxy
from torch.nn import Module


def stays_a_call(function: Callable) -> Callable:
    r"""Unpickling traces a model again, and must not enter this function."""
    @functools.wraps(function)
    def call(first: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(first, Proxy):
            return first.tracer.create_proxy('call_function', call,
                                             (first, *args), kwargs)
        return function(first, *args, **kwargs)

    return call


def chain_in_place(graph: Graph, root: Module) -> Graph:
    r"""Makes later code read the result of a statement such as
    :obj:`x.relu_()`, which would else be erased as unused.
    """
    seen: set[Node] = set()
    for node in graph.nodes:
        seen.add(node)
        if node.args and not node.users and _is_in_place(node, root):
            edited = node.args[0]
            for user in list(getattr(edited, 'users', ())):
                if user not in seen:
                    user.replace_input_with(edited, node)
    return graph


def _is_in_place(node: Node, root: Module) -> bool:
    if node.op == 'call_module':
        return getattr(root.get_submodule(str(node.target)), 'inplace', False)
    name = str(getattr(node.target, '__name__', node.target))
    return node.op.startswith('call') and (
        node.kwargs.get('inplace') is True or
        (name.endswith('_') and not hasattr(operator, name)))
