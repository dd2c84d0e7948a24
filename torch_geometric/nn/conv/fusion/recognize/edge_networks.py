r"""Proves that the features of an edge's ends only go into a network.

On their way they may be added, subtracted and concatenated. A network that
begins with a linear layer can then multiply them at the nodes.
"""
import functools
import inspect
from types import CodeType
from typing import NamedTuple

from .bytecode import (
    Branch,
    Node,
    Unproven,
    argument_names,
    is_own_attribute,
    read_branches,
)


class Flow(NamedTuple):
    names: tuple[str, ...]  # The arguments that go nowhere else.
    networks: frozenset[str]  # The attributes of the layer that take them.
    modules: frozenset[str]  # The globals that must be PyTorch.


_LISTS = ('list', 'tuple')


class _Escapes(Exception):
    pass


@functools.lru_cache(maxsize=1024)
def find_flow(code: CodeType) -> Flow | None:
    names = argument_names(code)
    if (names[:1] != ('self', ) or code.co_cellvars
            or code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)):
        return None
    try:
        branches = [b for b in read_branches(code) if b.result]
    except Unproven:
        return None

    kept: list[str] = []
    networks: set[str] = set()
    modules: set[str] = set()
    for name in names:
        is_gathered = name.endswith(('_i', '_j'))
        if not is_gathered or name[:-2] in ('edge_index', 'size'):
            continue
        found: tuple[set[str], set[str]] = set(), set()
        try:
            for branch in branches:
                _follow(branch, name, *found)
        except _Escapes:
            continue
        if found[0]:
            kept.append(name)
            networks |= found[0]
            modules |= found[1]
    return Flow(tuple(kept), frozenset(networks),
                frozenset(modules)) if kept else None


def _follow(branch: Branch, name: str, networks: set[str],
            modules: set[str]) -> None:
    held: set[Node] = set()  # The values that stand for rows of the argument.

    def holds(node: Node) -> bool:
        return node in held or (node.kind, node.value) == ('argument', name)

    for step in branch.steps:
        if not any(map(holds, step.inputs)):
            continue
        callee, *given = step.inputs
        has_list = any(n.kind in _LISTS and holds(n) for n in step.inputs)
        if not has_list and (step.kind in _LISTS or step.kind == 'operator'
                             and step.value in ('+', '-')):
            held.add(step)
        elif step.kind != 'call' or holds(callee):
            raise _Escapes
        elif is_own_attribute(callee) and len(given) == 1 and not (
                step.value or has_list):
            networks.add(callee.value)
        elif _is_cat(callee, given, step.value):
            modules.add(callee.inputs[0].value)
            held.add(step)
        else:
            raise _Escapes
    assert branch.result is not None
    if branch.result.kind in _LISTS and holds(branch.result):
        raise _Escapes


def _is_cat(callee: Node, given: list[Node], keywords: tuple) -> bool:
    return (callee.kind == 'attribute' and callee.value in ('cat', 'concat')
            and callee.inputs[0].kind == 'global' and len(given) == 2
            and keywords in ((), ('dim', )) and given[0].kind in _LISTS
            and given[1].kind == 'constant' and given[1].value in (1, -1))
