r"""Proves from its code that a :meth:`message` is a weighted copy.

A proof is made of tuples, strings and numbers, so that the compiler can take
it as a constant.
"""
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any

from .bytecode import Branch, Node, Unproven, argument_names, read_branches

# A method of the weight and its integers, or `"[]"` and the items of an index.
Reshape = tuple[str, tuple[Any, ...]]
# Which arguments are `None`, the features, the weight and how it is reshaped.
Case = tuple[tuple[tuple[str, bool], ...], str, str | None, tuple[Reshape,
                                                                  ...]]
# The arguments, the cases, and the functions of PyTorch that they call: each
# as the global that must be PyTorch, and the function's name.
Proof = tuple[tuple[str, ...], tuple[Case, ...], tuple[tuple[str, str], ...]]

INDEX_ITEMS: dict[str, Any] = {':': slice(None), '...': ..., 'None': None}
FUNCTIONS = ('mul', 'multiply', 'reshape', 'unsqueeze')
_METHODS = (*FUNCTIONS, 'view')
_NO_COPY = 'is not an SpMM (the source times a weight)'


def prove(code: CodeType) -> Proof:
    r"""Raises :class:`Unproven` unless each branch is a weighted copy."""
    names = argument_names(code)
    if (names[:1] != ('self', ) or code.co_posonlyargcount > 1
            or code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)):
        raise Unproven('takes other than `self` and named arguments')

    branches = [b for b in read_branches(code) if b.result is not None]
    cases = tuple(_case(branch) for branch in branches)
    if not cases:
        raise Unproven(_NO_COPY)
    functions = {(step.inputs[0].value, step.value)
                 for branch in branches
                 for step in branch.steps if _is_function(step)}
    # The dispatcher takes the number of channels from the first features.
    others = [name for name in names[1:] if name != cases[0][1]]
    return (cases[0][1], *others), cases, tuple(sorted(functions))


def _case(branch: Branch) -> Case:
    assert branch.result is not None
    _refuse_unknown_steps(branch.steps)
    if not set(branch.steps) <= set(_walk(branch.result)):  # It could raise.
        raise Unproven('computes a value that it does not return')

    tests = tuple(branch.is_none.items())
    if _is_features(branch.result):
        return tests, branch.result.value, None, ()
    name, operands = _operation(branch.result)
    if name in ('*', 'mul', 'multiply') and len(operands) == 2:
        for features, weight in (operands, operands[::-1]):
            if _is_features(features):
                return tests, features.value, *_weight(weight)
    raise Unproven(_NO_COPY)


def _refuse_unknown_steps(steps: list[Node]) -> None:
    for step in steps:
        if step.kind == 'operator' and step.value not in ('*', '[]'):
            raise Unproven(f'uses `{step.value}`')
        if step.kind != 'call':
            continue
        callee = step.inputs[0]
        if callee.kind not in ('attribute', 'global', 'argument'):
            raise Unproven(_NO_COPY)
        known = FUNCTIONS if _is_function(callee) else _METHODS
        if callee.kind != 'attribute' or callee.value not in known:
            raise Unproven(f'calls `{callee.value}`')
        if step.value and (callee.value, *step.value) != ('unsqueeze', 'dim'):
            raise Unproven(f'passes `{step.value[0]}` to `{callee.value}`')


def _walk(node: Node) -> Iterator[Node]:
    seen, pending = set(), [node]
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            pending += node.inputs
            yield node


def _is_features(node: Node) -> bool:
    return node.kind == 'argument' and node.value.endswith('_j')


def _is_function(node: Node) -> bool:
    return node.kind == 'attribute' and node.inputs[0].kind == 'global'


def _operation(node: Node) -> tuple[str, tuple[Node, ...]]:
    r"""Gives an operator, a method and a function of PyTorch one form."""
    if node.kind == 'operator':
        return node.value, node.inputs
    if node.kind != 'call':
        raise Unproven(_NO_COPY)
    callee, *operands = node.inputs
    owner = () if _is_function(callee) else callee.inputs
    return callee.value, (*owner, *operands)


def _weight(node: Node) -> tuple[str, tuple[Reshape, ...]]:
    if node.kind == 'argument':
        if node.value.endswith(('_i', '_j')):
            raise Unproven(f'multiplies by `{node.value}`, a value of nodes')
        return node.value, ()

    name, operands = _operation(node)
    if len(operands) < 2 or any(n.kind != 'constant' for n in operands[1:]):
        raise Unproven(_NO_COPY)
    values = tuple(operand.value for operand in operands[1:])
    # As an index, a list means something else than a tuple.
    packed = {'[]': (tuple, ), 'unsqueeze': ()}.get(name, (tuple, list))
    if len(values) == 1 and type(values[0]) in packed:
        values = tuple(values[0])
    elif name == 'reshape' and _is_function(node.inputs[0]):
        raise Unproven(_NO_COPY)  # Unlike the method, it needs a tuple.

    if name == '[]':
        values = tuple(_index_item(value) for value in values)
    elif (name not in ('view', 'reshape', 'unsqueeze')
          or any(type(value) is not int for value in values)
          or (name == 'unsqueeze' and len(values) != 1)):
        raise Unproven(_NO_COPY)
    weight, reshapes = _weight(operands[0])
    return weight, (*reshapes, (name, values))


def _index_item(value: Any) -> str:
    for name, item in INDEX_ITEMS.items():
        if value == item:
            return name
    raise Unproven('picks from its weights')
