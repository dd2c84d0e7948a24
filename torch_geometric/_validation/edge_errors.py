r"""Says that :obj:`edge_index` is at fault, where PyTorch names only a number.

It looks only after an error, so it refuses nothing and costs no pass.
"""
import functools
import inspect
import types
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

from torch_geometric._precision.autocast import keep_scriptable
from torch_geometric._torch import is_eager

Function = TypeVar('Function', bound=Callable[..., Any])

_EDGES = ('edge_index', 'hyperedge_index')
_NODES = ('num_nodes', 'x', 'z', 'cluster', 'batch')

OF_TARGETS = ("In a layer, the index holds the targets in 'edge_index', and "
              "each of them must be the number of a node")


def names_edge_index(function: Function) -> Function:
    signature = inspect.signature(function)
    is_compiling, explain = torch.compiler.is_compiling, _explain

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return function(*args, **kwargs)
        try:
            return function(*args, **kwargs)
        except (IndexError, RuntimeError) as error:
            given = signature.bind(*args, **kwargs).arguments
            if (message := explain(error, given)) is None:
                raise
            raise type(error)(message) from error

    # TorchScript looks for a method's names among its globals, and the
    # compiler limits the graphs of each code object.
    out = types.FunctionType(
        wrapper.__code__.replace(co_name=function.__name__),
        function.__globals__, closure=wrapper.__closure__)
    functools.update_wrapper(out, function)
    vars(out)['__signature__'] = signature  # For `getfullargspec`.
    return keep_scriptable(out, function)  # type: ignore


def refuse_negative(targets: Tensor) -> None:
    r"""For targets that a scatter is about to refuse, on the CPU."""
    if (is_eager(targets) and targets.is_cpu and targets.numel() > 0
            and (low := int(targets.min())) < 0):
        raise RuntimeError(f"'edge_index' has the negative index {low}. "
                           f"Each must be the number of a node")


def _explain(error: Exception, given: dict[str, Any]) -> str | None:
    # Late, since `utils` imports this module.
    from torch_geometric.utils._index_error import may_blame_index

    if 'data' in given:
        given = given | given['data'].to_dict()
    name = next((name for name in _EDGES if name in given), '')
    edges, nodes = given.get(name), map(given.get, _NODES)
    size = next((n for n in nodes if isinstance(n, (int, Tensor))), None)
    if (not isinstance(edges, Tensor) or edges.layout != torch.strided
            or 'edge_index' in str(error)
            or not may_blame_index(error, edges)):
        return None
    low, high = int(edges.min()), int(edges.max())
    if isinstance(size, Tensor):
        size = size.size(-2 if size.dim() > 1 else 0)
    if low >= 0 and (high < size if size is not None else f'index {high} '
                     not in str(error)):
        return None
    count = '' if size is None else f', but there are {size} nodes'
    return (f"'{name}' has indices from {low} to {high}{count}. Each must be "
            f"the number of a node, counted from 0 ({error})")
