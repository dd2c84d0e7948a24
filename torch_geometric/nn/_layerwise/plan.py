r"""Traces a model, and learns from a small graph what each step does."""
import copy
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node
from torch.fx.node import map_aggregate, map_arg

from torch_geometric._torch import count_edits
from torch_geometric.nn._layerwise.inputs import Input
from torch_geometric.nn.conv import HeteroConv, MessagePassing

NO_NODES = ()  # The kind of a value that has no row for each node.


@dataclass(eq=False)
class Step:
    name: str
    function: Callable | None = None
    arguments: Any = ((), {})
    parents: list['Step'] = field(default_factory=list)
    given: Input | None = None
    probe: Any = None  # Its value on the small graph.
    kind: Any = NO_NODES  # The type of the nodes that it has rows for.
    is_of_edges: bool = False
    reads_neighbors: bool = False
    needs_all_rows: bool = False
    is_kept: bool = False  # Whether it is computed for all nodes, and stored.

    def run(self, value_of: Callable[['Step'], Any],
            function: Callable | None = None) -> Any:
        args, kwargs = map_steps(self.arguments, value_of)
        call: Any = function or self.function
        return call(*args, **kwargs)


def map_steps(values: Any, function: Callable[[Step], Any]) -> Any:
    return map_aggregate(values, lambda v: function(v)
                         if isinstance(v, Step) else v)


def tensors_in(value: Any) -> list[Tensor]:
    found: list[Any] = []
    map_aggregate(value, found.append)
    return [item for item in found if isinstance(item, Tensor)]


def is_close(first: Any, second: Any) -> bool:
    firsts, seconds = tensors_in(first), tensors_in(second)
    return len(firsts) == len(seconds) and all(
        _is_close(a, b.to(a)) for a, b in zip(firsts, seconds, strict=True))


def _is_close(first: Tensor, second: Tensor) -> bool:
    if first.shape != second.shape or not first.is_floating_point():
        return first.equal(second)
    is_half = torch.is_autocast_enabled(
        first.device.type) or first.element_size() < 4
    finite = first[first.isfinite()].abs()
    slack = (3e-2
             if is_half else 1e-3) * float(finite.max() if len(finite) else 0)
    return first.allclose(second, 0, slack, equal_nan=True)


class _Tracer(torch.fx.Tracer):
    def is_leaf_module(self, module: torch.nn.Module, name: str) -> bool:
        return name != 'model' and (isinstance(
            module, MessagePassing) or not any(
                isinstance(m, (MessagePassing, HeteroConv))
                for m in module.modules()))


class _Caller(torch.nn.Module):
    r"""Calls the model as its user would, with dictionaries for the types."""
    def __init__(self, model: torch.nn.Module, inputs: list[Input]) -> None:
        super().__init__()
        self.model, self.inputs = model, inputs

    def forward(self, values: Any) -> Any:
        arguments: dict[str, Any] = {}
        for i, given in enumerate(self.inputs):
            if given.kind is None:
                arguments[given.argument] = values[i]
            else:
                arguments.setdefault(given.argument,
                                     {})[given.kind] = values[i]
        return self.model(**arguments)


def make_plan(model: torch.nn.Module, inputs: list[Input], values: list[Any],
              sizes: dict[Any, int]) -> tuple[list[Step], Any]:
    r"""Returns the steps in their order, and the model's result in steps.

    Args:
        model: The model.
        inputs: Its arguments.
        values: Their values on the small graph.
        sizes: The number of nodes of each type there.
    """
    caller = _Caller(model, inputs)
    try:
        graph = _Tracer().trace(caller)
    except Exception as error:
        raise ValueError(
            f"Layer-wise inference follows the model with 'torch.fx', which "
            f"failed ({error}). Move that code into a submodule") from error

    kinds = {size: kind for kind, size in sizes.items() if size > 0}
    steps: list[Step] = []
    found: dict[Node, Any] = {}
    live: dict[Step, Any] = {}  # The very objects, to tell what is passed on.
    for node in graph.nodes:
        arguments = map_arg((node.args, node.kwargs), found.__getitem__)
        if node.op == 'output':
            return steps, arguments[0][0]
        if node.op == 'placeholder':
            found[node] = [
                Step(given.argument, given=given, probe=value,
                     is_of_edges=given.is_of_edges,
                     kind=NO_NODES if given.is_of_edges else given.kind)
                for given, value in zip(inputs, values, strict=True)
            ]
            steps += found[node]
            live.update((s, _cloned(s.probe)) for s in steps)
            continue

        step = Step(
            str(node.target) if node.op == 'call_module' else node.name,
            _function(caller, node), arguments)
        map_steps(arguments, step.parents.append)
        before = {id(live[p]): (p, _edits(live[p])) for p in step.parents}
        value = step.run(live.__getitem__)
        if (same := _passed_on(value, before)) is not None:
            found[node] = same
            continue
        live[step], step.probe = value, _cloned(value)
        _classify(step, kinds)
        steps.append(step)
        found[node] = step
    raise AssertionError('A trace ends with its output')


def _cloned(value: Any) -> Any:
    return map_aggregate(value, lambda v: v.clone()
                         if isinstance(v, Tensor) else v)


def _edits(value: Any) -> list[int]:
    return list(map(count_edits, tensors_in(value)))


def _passed_on(value: Any, before: dict[int, Any]) -> Any:
    r"""Returns the steps behind a result that only hands arguments on."""
    if isinstance(value, (tuple, list)) and type(value) in (tuple, list):
        parts = [v if v is None else _passed_on(v, before) for v in value]
        is_same = all((p is None) == (v is None)
                      for p, v in zip(parts, value, strict=True))
        return type(value)(parts) if is_same and any(parts) else None
    step, edits = before.get(id(value), (None, None))
    is_large = bool(tensors_in(value)) or hasattr(value, 'storage')
    return step if is_large and edits == _edits(value) else None


def _function(caller: torch.nn.Module, node: Node) -> Callable:
    target: Any = node.target
    if node.op == 'call_function':
        return target
    if node.op == 'call_method':
        return lambda owner, *args, **kwargs: getattr(owner, target)(*args, **
                                                                     kwargs)
    value = operator.attrgetter(target)(caller)
    if node.op == 'get_attr':
        return lambda: value
    if getattr(value, 'cached', False):  # Each batch is another graph.
        value = copy.copy(value)
        vars(value).update(
            {
                name: None
                for name in vars(value) if name.startswith('_cached_')
            }, cached=False)
    return value


def _classify(step: Step, kinds: dict[int, Any]) -> None:
    of_nodes = [p for p in step.parents if p.kind != NO_NODES]
    has_edges = any(p.is_of_edges for p in step.parents)
    if of_nodes or has_edges:
        own = [
            kinds[len(t)] for t in tensors_in(step.probe)
            if t.dim() > 0 and len(t) in kinds
        ]
        step.kind = own[0] if own else NO_NODES
    if has_edges:
        step.reads_neighbors = step.kind != NO_NODES
        step.is_of_edges = not step.reads_neighbors
    elif of_nodes and not _is_row_by_row(step):
        step.needs_all_rows = step.is_kept = True
    if has_edges or step.needs_all_rows:
        for parent in of_nodes:
            parent.is_kept = parent.given is None


def _is_row_by_row(step: Step) -> bool:
    def some(other: Step) -> Any:
        if other.kind == NO_NODES:
            return other.probe
        return map_aggregate(
            other.probe, lambda v: v[3::4].clone()
            if isinstance(v, Tensor) else v)

    if step.kind == NO_NODES:
        return False
    try:
        return is_close(some(step), step.run(some))
    except (RuntimeError, ValueError, IndexError):
        return False
