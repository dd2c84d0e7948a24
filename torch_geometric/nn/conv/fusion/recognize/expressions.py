r"""Writes down the values of a :meth:`message` that read no node's features,
such as a reshaped weight, so that a fused form can compute them itself.

An expression is a tuple of a kind, a value and the expressions of its inputs.
It holds only tuples, strings and numbers, so that the compiler can take it as
a constant.
"""
from types import CodeType
from typing import Any

from .bytecode import BRANCHES, Branch, Node, Unproven, is_own_attribute

Expression = tuple[Any, ...]
# The names that lead from a global to a function or a dtype of PyTorch.
Path = tuple[str, ...]

NO_COPY = 'is not an SpMM (the source times a weight)'
INDEX_ITEMS: dict[str, Any] = {':': slice(None), '...': ...}
DTYPES = ('float', 'float16', 'float32', 'float64', 'half', 'double',
          'bfloat16')
FUNCTIONS = ('reshape', 'unsqueeze', 'squeeze', 'len')
METHODS = ('reshape', 'unsqueeze', 'squeeze', 'view', 'flatten', 'contiguous',
           'detach', 'to', 'type_as', 'float', 'double', 'size', 'dim')
OPERATORS = ('[]', '*', '//', '==', '!=', '<', '>')
_PROPERTIES = ('shape', 'dtype', 'device', 'ndim')
_MAX_PARTS = 256  # A value that is used twice is written twice.


def is_of_nodes(node: Node) -> bool:
    return node.kind == 'argument' and node.value.endswith(('_i', '_j'))


def path_of(node: Node) -> Path:
    r"""Returns the names in :obj:`torch.nn.functional.relu`, or none."""
    if node.kind == 'attribute' and (owner := path_of(node.inputs[0])):
        return (*owner, node.value)
    return (node.value, ) if node.kind == 'global' else ()


class Writer:
    r"""Notes the nodes that it has written, and the globals that they read."""
    def __init__(self) -> None:
        self.nodes: set[Node] = set()
        self.paths: set[Path] = set()
        self._count = 0

    def write(self, node: Node, may_project: bool = False) -> Expression:
        r"""With :obj:`may_project`, it may be the call of a linear layer."""
        self._count += 1
        if self._count > _MAX_PARTS:
            raise Unproven('is too long')
        self.nodes.add(node)
        if node.kind == 'constant':
            return _constant(node.value)
        if is_of_nodes(node):
            raise Unproven(f'multiplies by `{node.value}`, a value of nodes')
        if node.kind == 'argument' and node.value != 'self':
            return 'argument', node.value
        if is_own_attribute(node):
            return 'own', node.value
        if node.kind == 'attribute' and node.value in DTYPES and path_of(node):
            return 'dtype', self.use_global(node)
        if node.kind == 'attribute' and node.value in _PROPERTIES:
            return 'property', node.value, self.describe(node.inputs[0])
        if node.kind in ('list', 'tuple'):
            return node.kind, None, *map(self.write, node.inputs)
        if node.kind == 'operator' and node.value in OPERATORS:
            return 'operator', node.value, *map(self.write, node.inputs)
        if node.kind == 'call':
            return self._call(node, may_project)
        raise Unproven(NO_COPY)

    def use_global(self, node: Node) -> str:
        self.paths.add(path := path_of(node))
        while node.inputs:
            self.nodes.add(node)
            node = node.inputs[0]
        self.nodes.add(node)
        return path[-1]

    def describe(self, node: Node) -> Expression:
        r"""Writes a value of which only the shape and the type are read."""
        return ('rows', node.value) if is_of_nodes(node) else self.write(node)

    def _call(self, node: Node, may_project: bool) -> Expression:
        callee, *given = node.inputs
        name, keywords = callee.value, node.value
        self.nodes.add(callee)
        if is_own_attribute(callee):
            if may_project and len(given) == 1 and not keywords:
                return 'linear', name, self.write(given[0])
        elif path_of(callee):
            if name in FUNCTIONS:
                write = self.describe if name == 'len' else self.write
                return ('function', (self.use_global(callee), keywords),
                        *map(write, given))
        elif callee.kind == 'attribute' and name in METHODS:
            owner = self.describe if name in ('size', 'dim') else self.write
            rest = self.describe if name in ('to', 'type_as') else self.write
            return ('method', (name, keywords), owner(callee.inputs[0]),
                    *map(rest, given))
        raise Unproven(NO_COPY)


def _constant(value: Any) -> Expression:
    if type(value) in (tuple, list):
        return type(value).__name__, None, *map(_constant, value)
    if value is None or type(value) in (bool, int, float, str):
        return 'constant', value
    for name, item in INDEX_ITEMS.items():
        if value == item:
            return 'item', name
    raise Unproven('picks from its weights')


class TestedBranch(Branch):
    r"""Follows each test that is an expression. Its :attr:`answers` are in
    the order of the tests.
    """
    def __init__(self, code: CodeType, answers: dict[Any, bool]) -> None:
        self.writer = Writer()
        super().__init__(code, answers)

    def _question(self, node: Node, asks_if_none: bool) -> Expression:
        try:
            if asks_if_none:
                return 'is_none', None, self.writer.describe(node)
            return self.writer.write(node)
        except Unproven:
            raise Unproven(BRANCHES) from None
