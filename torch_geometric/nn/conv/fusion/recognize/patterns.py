r"""Proves from its code that a :meth:`message` is :obj:`w * relu(x_j + e)`.
The weight, the ReLU and the shift are each optional.
"""
import inspect
from types import CodeType
from typing import Any

from .bytecode import (
    Node,
    Unproven,
    argument_names,
    is_own_attribute,
    read_branches,
)
from .expressions import (
    FUNCTIONS,
    METHODS,
    NO_COPY,
    OPERATORS,
    Expression,
    Path,
    TestedBranch,
    Writer,
    is_of_nodes,
    path_of,
)

# The tests that lead to it, with their answers; the features; the weights; the
# shift; and the ReLU, which is none, `"relu"` or an attribute as `".act"`.
Case = tuple[tuple[tuple[Expression, bool], ...], str, tuple[Expression, ...],
             Expression | None, str]
# The arguments, the cases, and the globals that must be PyTorch's.
Proof = tuple[tuple[str, ...], tuple[Case, ...], tuple[Path, ...]]

PRODUCTS, SUMS, RELUS = ('mul', 'multiply'), ('add', ), ('relu', 'relu_')
_CALLS = (*PRODUCTS, *SUMS, *RELUS)
# An attribute of another name is likely a network, which has its own path.
_ACTIVATIONS = ('act', 'act_fn', 'activation', 'nonlinearity', 'relu')


def prove(code: CodeType) -> Proof:
    r"""Raises :class:`Unproven` unless each branch has that form."""
    names = argument_names(code)
    if (names[:1] != ('self', ) or code.co_posonlyargcount > 1
            or code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)):
        raise Unproven('takes other than `self` and named arguments')

    branches: list[Any] = [*read_branches(code, TestedBranch)]
    cases = tuple(_case(b) for b in branches if b.result is not None)
    if len({case[1] for case in cases}) != 1:
        raise Unproven(NO_COPY)
    paths = {path for branch in branches for path in branch.writer.paths}
    # The dispatcher takes the number of channels from the first features.
    others = [name for name in names[1:] if name != cases[0][1]]
    return (cases[0][1], *others), cases, tuple(sorted(paths))


def _case(branch: TestedBranch) -> Case:
    node: Any = branch.result
    writer = branch.writer
    _refuse_unknown_steps(branch.steps)

    weights: list[Expression] = []
    while pair := _operands(node, writer, ('*', *PRODUCTS)):
        node = pair[0]
        if pair[1].kind == 'constant':
            raise Unproven(NO_COPY)
        weights.append(writer.write(pair[1]))
    node, relu = _rectified(node, writer)
    shift = None
    if pair := _operands(node, writer, ('+', '+=', *SUMS)):
        if pair[1].kind == 'constant':
            raise Unproven('adds a constant')
        node, shift = pair[0], writer.write(pair[1], may_project=True)

    if not (is_of_nodes(node) and node.value.endswith('_j')):
        raise Unproven(NO_COPY)
    if not set(branch.steps) <= writer.nodes:  # It could raise.
        raise Unproven('computes a value that it does not return')
    return (tuple(branch.answers.items()), node.value, tuple(weights), shift,
            relu)


def _refuse_unknown_steps(steps: list[Node]) -> None:
    for step in steps:
        if step.kind == 'operator' and step.value not in (*OPERATORS, '+',
                                                          '+='):
            raise Unproven(f'uses `{step.value}`')
        if step.kind != 'call' or is_own_attribute(callee := step.inputs[0]):
            continue
        if callee.kind not in ('attribute', 'global', 'argument'):
            raise Unproven(NO_COPY)
        known = FUNCTIONS if path_of(callee) else METHODS
        if callee.kind == 'argument' or callee.value not in known + _CALLS:
            raise Unproven(f'calls `{callee.value}`')


def _operation(node: Node, writer: Writer,
               names: tuple[str, ...]) -> tuple[Node, ...]:
    r"""Returns the operands, if it is such an operator, method or function."""
    if node.kind == 'operator' and node.value in names:
        writer.nodes.add(node)
        return node.inputs
    if (node.kind != 'call' or node.inputs[0].value not in names
            or is_own_attribute(node.inputs[0])):
        return ()
    callee, *given = node.inputs
    writer.nodes.update((node, callee))
    if not path_of(callee):
        return (*callee.inputs, *given)
    writer.use_global(callee)
    return tuple(given)


def _operands(node: Node, writer: Writer,
              names: tuple[str, ...]) -> tuple[Node, ...]:
    r"""Returns both operands, and first the one that holds the features."""
    pair = _operation(node, writer, names)
    if pair and (len(pair) != 2 or node.kind == 'call' and node.value):
        raise Unproven(NO_COPY)
    # In place, only the gathered copy may change.
    is_swapped = pair and node.value != '+=' and not _holds_features(pair[0])
    return pair[::-1] if is_swapped else pair


def _holds_features(node: Node) -> bool:
    seen, pending = set(), [node]
    while pending:
        node = pending.pop()
        if is_of_nodes(node) and node.value.endswith('_j'):
            return True
        name = node.inputs[0].value if node.kind == 'call' else node.value
        is_side = node.kind != 'argument' and name in (*METHODS, *FUNCTIONS,
                                                       '[]')
        if node not in seen and not is_side:
            seen.add(node)
            pending += node.inputs
    return False


def _rectified(node: Node, writer: Writer) -> tuple[Node, str]:
    r"""Returns what it passes through a ReLU, and that, or else itself."""
    if node.kind == 'call' and is_own_attribute(callee := node.inputs[0]):
        if callee.value not in _ACTIVATIONS or len(
                node.inputs) != 2 or node.value:
            raise Unproven(f'calls `{callee.value}`')
        writer.nodes.update((node, callee))
        return node.inputs[1], f'.{callee.value}'
    given = _operation(node, writer, RELUS)
    if not given:
        return node, ''
    # Only the function of `torch.nn.functional` takes `inplace`.
    if (len(given) == 2 and node.value == ('inplace', )
            and path_of(node.inputs[0])[-2:] in (('F', 'relu'),
                                                 ('functional', 'relu'))
            and given[1].kind == 'constant'):
        return given[0], 'relu'
    if len(given) != 1 or node.value:
        raise Unproven(NO_COPY)
    return given[0], 'relu'
