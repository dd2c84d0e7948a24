r"""Proves that a :meth:`message` is :obj:`w.view(-1, 1) * relu(x_j + e)`, with
the weight, the ReLU and the edge features each optional.
"""
import inspect
from types import CodeType
from typing import Any

from .bytecode import Branch, Node, Unproven, argument_names, read_branches

# Which arguments are `None`, the features, the edge features, the weight, and
# whether there is a ReLU.
Case = tuple[tuple[tuple[str, bool], ...], str, str | None, str | None, bool]
# The arguments, the cases, and the globals whose `relu` they call.
Proof = tuple[tuple[str, ...], tuple[Case, ...], tuple[str, ...]]

_OTHER = 'is no sum of the source and the edge'
_COLUMNS = [('view', -1, 1), ('reshape', -1, 1), ('unsqueeze', -1),
            ('unsqueeze', 1)]


def prove_shifted(code: CodeType) -> Proof:
    names = argument_names(code)
    if (names[:1] != ('self', ) or code.co_posonlyargcount > 1
            or code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)):
        raise Unproven(_OTHER)
    branches = [b for b in read_branches(code) if b.result is not None]
    cases = tuple(map(_case, branches))
    if len({case[1] for case in cases}) != 1:
        raise Unproven(_OTHER)
    modules = {
        s.value
        for b in branches
        for s in b.steps if s.kind == 'global'
    }
    others = [name for name in names[1:] if name != cases[0][1]]
    return (cases[0][1], *others), cases, tuple(sorted(modules))


def _case(branch: Branch) -> Case:
    node: Any = branch.result
    known: set[Node] = set()  # Any other step could raise.
    weight = shift = None
    if (node.kind, node.value) == ('operator', '*'):
        known.add(node)
        for first, second in (node.inputs, node.inputs[::-1]):
            name, owner, given = _call(first, set())
            if (name, *(n.value for n in given)) in _COLUMNS and all(
                    n.kind == 'constant' for n in given) and _is_plain(owner):
                _call(first, known)
                weight, node = owner.value, second
                break

    name, owner, given = _call(node, known)
    if name == 'relu' and owner.kind == 'global' and len(given) == 1:
        known.add(owner)
        node = given[0]
    elif name == 'relu' and not given:
        node = owner
    if (node.kind, node.value) == ('operator', '+'):
        known.add(node)
        node, other = sorted(node.inputs, key=_is_plain)
        if not _is_plain(other):
            raise Unproven(_OTHER)
        shift = other.value
    if (node.kind != 'argument' or not node.value.endswith('_j')
            or not set(branch.steps) <= known):
        raise Unproven(_OTHER)
    return (tuple(branch.is_none.items()), node.value, shift, weight,
            name == 'relu')


def _call(node: Node, known: set[Node]) -> tuple[str | None, Any, list[Node]]:
    r"""Returns the name of a method, its owner and its arguments."""
    if node.kind != 'call' or node.value or node.inputs[0].kind != 'attribute':
        return None, None, []
    callee, *given = node.inputs
    known.update((node, callee))
    return callee.value, callee.inputs[0], given


def _is_plain(node: Node) -> bool:
    return (node.kind == 'argument' and node.value != 'self'
            and not node.value.endswith(('_i', '_j')))
