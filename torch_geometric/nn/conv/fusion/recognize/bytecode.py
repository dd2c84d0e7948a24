r"""Reads what a short function computes, without running it.

It reads the bytecode, since the source may be missing or edited since. An
instruction that it does not know ends the reading, so a new release of Python
can cost speed, but no result.
"""
import dis
from collections.abc import Iterator
from types import CodeType
from typing import Any

_MAX_TESTED = 4  # Each test doubles the branches.

# No `NULL` is ever pushed, so a call looks the same in each release.
_NO_EFFECT = ('RESUME', 'NOP', 'NOT_TAKEN', 'EXTENDED_ARG', 'PRECALL',
              'PUSH_NULL', 'COPY_FREE_VARS')
_ON_LOCALS = {
    'LOAD_FAST': ('load', ),
    'LOAD_FAST_CHECK': ('load', ),
    'LOAD_FAST_BORROW': ('load', ),
    'LOAD_FAST_LOAD_FAST': ('load', 'load'),
    'LOAD_FAST_BORROW_LOAD_FAST_BORROW': ('load', 'load'),
    'STORE_FAST': ('store', ),
    'STORE_FAST_LOAD_FAST': ('store', 'load'),
    'STORE_FAST_STORE_FAST': ('store', 'store'),
}
_OPERATORS = {  # Later releases have `BINARY_OP`.
    'BINARY_SUBSCR': '[]',
    'BINARY_MULTIPLY': '*',
    'BINARY_ADD': '+',
    'BINARY_SUBTRACT': '-',
    'BINARY_TRUE_DIVIDE': '/',
    'BINARY_FLOOR_DIVIDE': '//',
    'BINARY_MATRIX_MULTIPLY': '@',
    'INPLACE_MULTIPLY': '*=',
    'INPLACE_ADD': '+=',
}
_CALLS = ('CALL', 'CALL_KW', 'CALL_METHOD', 'CALL_FUNCTION',
          'CALL_FUNCTION_KW')
_STORES = ('STORE_ATTR', 'STORE_SUBSCR', 'STORE_SLICE', 'STORE_GLOBAL',
           'STORE_DEREF')
BRANCHES = 'branches on a value'
_UNKNOWN = 'does more than weight a copy'


class Unproven(Exception):
    r"""Says what the function does, in words that follow its name."""


class Node:
    r"""A value that the function computes.

    ========= =========================== ==============================
    kind      value                       inputs
    ========= =========================== ==============================
    argument  its name
    constant  itself
    global    its name
    attribute its name                    its owner
    operator  its symbol                  both operands
    unary     its instruction             the operand
    list      none                        its items; so too tuple, slice
    call      the names of its keywords   the function, its arguments
    ========= =========================== ==============================
    """
    def __init__(self, kind: str, value: Any, *inputs: 'Node') -> None:
        self.kind, self.value, self.inputs = kind, value, inputs


class Branch:
    r"""The way through a function, given the answers to its tests."""
    def __init__(self, code: CodeType, answers: dict[Any, bool]) -> None:
        self.answers = answers
        self.steps: list[Node] = []  # All that could raise or have an effect.
        self.result: Node | None = None  # It stays so if the branch raises.
        self._locals = {n: Node('argument', n) for n in argument_names(code)}
        self._stack: list[Node] = []
        self._keywords: tuple[str, ...] = ()

        resume_at = 0
        for instruction in dis.get_instructions(code):
            name = instruction.opname.replace('_FORWARD_IF', '_IF')
            if instruction.offset < resume_at or name in _NO_EFFECT:
                continue
            if name == 'RETURN_CONST':
                raise Unproven('returns a constant')
            if name == 'RETURN_VALUE':
                self.result = self._stack.pop()
                return
            if name in ('RAISE_VARARGS', 'LOAD_ASSERTION_ERROR') or (
                    name == 'LOAD_COMMON_CONSTANT'
                    and instruction.argrepr == 'AssertionError'):
                return
            if name == 'KW_NAMES':
                self._keywords = code.co_consts[instruction.arg or 0]
            elif 'JUMP' not in name:
                self._follow(name, instruction)
            elif instruction.argval <= instruction.offset:
                raise Unproven('has a loop')
            elif self._jumps(name):
                resume_at = instruction.argval
        raise Unproven(_UNKNOWN)

    def _follow(self, name: str, instruction: dis.Instruction) -> None:
        value, count = instruction.argval, instruction.arg or 0
        if name in _ON_LOCALS:
            names = value if isinstance(value, tuple) else (value, )
            for action, local in zip(_ON_LOCALS[name], names, strict=True):
                self._move(action, local)
        elif name in ('LOAD_CONST', 'LOAD_SMALL_INT', 'LOAD_COMMON_CONSTANT'):
            self._push(value)
        elif name == 'LOAD_GLOBAL':
            self._step('global', value, 0)
        elif name in ('LOAD_ATTR', 'LOAD_METHOD'):
            self._step('attribute', value, 1)
        elif name == 'BINARY_OP' or name in _OPERATORS:
            self._step('operator', _OPERATORS.get(name, instruction.argrepr),
                       2)
        elif name in _CALLS:
            if name.endswith('_KW'):
                self._keywords = self._stack.pop().value
            self._step('call', self._keywords, count + 1)
            self._keywords = ()
        elif name in ('BUILD_TUPLE', 'BUILD_LIST', 'BUILD_SLICE'):
            self._build(name, self._pop(count))
        elif name in ('UNARY_NEGATIVE', 'UNARY_INVERT'):
            self._step('unary', name, 1)
        elif name == 'BINARY_SLICE':
            self._step('operator', '[:]', 3)
        elif name == 'COMPARE_OP':
            self._step('operator', value, 2)
        elif name == 'IS_OP':
            left, right = self._pop(2)
            if right.kind != 'constant' or right.value is not None:
                raise Unproven(BRANCHES)
            self._push(self._decide(left, True) != bool(count))
        elif name in ('TO_BOOL', 'UNARY_NOT'):
            self._push(self._truth() == (name == 'TO_BOOL'))
        elif name == 'ROT_TWO':  # Python 3.10 unpacks a pair so.
            self._stack += self._pop(2)[::-1]
        elif name == 'POP_TOP':
            self._stack.pop()
        elif name in _STORES:
            raise Unproven('has a side effect')
        else:
            raise Unproven(_UNKNOWN)

    def _move(self, action: str, name: str) -> None:
        if action == 'store':
            self._locals[name] = self._stack.pop()
        elif name in self._locals:
            self._stack.append(self._locals[name])
        else:
            raise Unproven(f'reads `{name}` before it is set')

    def _build(self, name: str, items: list[Node]) -> None:
        kind = name.removeprefix('BUILD_').lower()
        values = [item.value for item in items]
        if any(item.kind != 'constant' for item in items):
            self._stack += items
            self._step(kind, None, len(items))
        elif kind == 'slice':
            self._push(slice(*values))
        else:
            self._push(values if kind == 'list' else tuple(values))

    def _jumps(self, name: str) -> bool:
        if name in ('JUMP_FORWARD', 'JUMP_ABSOLUTE'):
            return True
        if name in ('POP_JUMP_IF_TRUE', 'POP_JUMP_IF_FALSE'):
            return self._truth() == (name == 'POP_JUMP_IF_TRUE')
        if name in ('POP_JUMP_IF_NONE', 'POP_JUMP_IF_NOT_NONE'):
            is_none = self._decide(self._stack.pop(), True)
            return is_none == (name == 'POP_JUMP_IF_NONE')
        raise Unproven(BRANCHES)

    def _truth(self) -> bool:
        node = self._stack.pop()
        if node.kind == 'constant':
            return bool(node.value)
        return self._decide(node, False)

    def _decide(self, node: Node, asks_if_none: bool) -> bool:
        question = self._question(node, asks_if_none)
        if question not in self.answers:
            raise _Undecided(question)
        return self.answers[question]

    def _question(self, node: Node, asks_if_none: bool) -> Any:
        r"""Names a test that it follows, or raises :class:`Unproven`."""
        if is_own_attribute(node) or node.kind == 'argument' and asks_if_none:
            return node.kind, node.value, asks_if_none
        raise Unproven(BRANCHES)

    def _push(self, constant: Any) -> None:
        self._stack.append(Node('constant', constant))

    def _pop(self, count: int) -> list[Node]:
        return [self._stack.pop() for _ in range(count)][::-1]

    def _step(self, kind: str, value: Any, num_inputs: int) -> None:
        self.steps.append(Node(kind, value, *self._pop(num_inputs)))
        self._stack.append(self.steps[-1])


def is_own_attribute(node: Node) -> bool:
    return node.kind == 'attribute' and (node.inputs[0].kind,
                                         node.inputs[0].value) == ('argument',
                                                                   'self')


class _Undecided(Exception):
    r"""Holds a question that has no answer yet."""


def argument_names(code: CodeType) -> tuple[str, ...]:
    return code.co_varnames[:code.co_argcount + code.co_kwonlyargcount]


def read_branches(code: CodeType,
                  cls: type[Branch] = Branch) -> Iterator[Branch]:
    r"""Yields each way through the code, or raises :class:`Unproven`."""
    if getattr(code, 'co_exceptiontable', None):  # No instruction shows it.
        raise Unproven('handles exceptions')
    pending: list[dict[Any, bool]] = [{}]
    while pending:
        answers = pending.pop()
        if len(answers) > _MAX_TESTED:
            raise Unproven('has too many branches')
        try:
            yield cls(code, answers)
        except _Undecided as error:
            pending += [{**answers, error.args[0]: b} for b in (True, False)]
