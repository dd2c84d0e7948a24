r"""Computes the expressions of a recognized message, as they are written. So
it raises where they would.
"""
import operator
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from torch_geometric._ops import heuristics
from torch_geometric._unchanged import is_unchanged
from torch_geometric.nn.conv.fusion.messages import linear
from torch_geometric.nn.conv.fusion.recognize.expressions import (
    INDEX_ITEMS,
    Expression,
)

if TYPE_CHECKING:
    from torch_geometric.nn.conv import MessagePassing

_OPERATORS = {
    '*': operator.mul,
    '//': operator.floordiv,
    '==': operator.eq,
    '!=': operator.ne,
    '<': operator.lt,
    '>': operator.gt,
}
_NUMBERS = (int, float, torch.SymInt, torch.SymBool)


class _Unknown:
    r"""A value that may have effects of its own, or be costly to make."""


UNKNOWN = _Unknown()


class Evaluation:
    r"""The :obj:`arguments` that end in :obj:`_i` or :obj:`_j` still have a
    row for each node.
    """
    def __init__(self, layer: 'MessagePassing', num_edges: int,
                 arguments: dict[str, Any]) -> None:
        self.layer, self.num_edges = layer, num_edges
        self.arguments = arguments

    def holds(self, test: Expression, answer: bool) -> bool:
        value = self.of(test)
        return _is_plain(value) and (answer if value else not answer)

    def of(self, expression: Expression) -> Any:
        kind, value = expression[0], expression[1]
        if kind == 'constant':
            return value
        if kind == 'argument':  # Those that the layer makes are not given.
            return self.arguments.get(value, UNKNOWN)
        if kind == 'own':
            return self.own(value)
        if kind == 'rows':
            return self._rows(self.arguments.get(value, UNKNOWN))
        if kind == 'item':
            return INDEX_ITEMS[value]
        if kind == 'dtype':
            return getattr(torch, value)

        given = [self.of(part) for part in expression[2:]]
        if any([isinstance(part, _Unknown) for part in given]):
            return UNKNOWN
        if kind == 'is_none':
            return isinstance(given[0], type(None))
        if kind in ('list', 'tuple'):
            return given if kind == 'list' else tuple(given)
        if kind == 'operator':
            return _operate(value, given[0], given[1])
        if not given or not isinstance(given[0], Tensor):
            return UNKNOWN
        if heuristics.why_plain(given[0]) is not None:
            return UNKNOWN
        if kind == 'property':
            return getattr(given[0], value)
        if kind == 'linear':
            return _project(self.own(value), given[0])
        return _call(kind, value[0], value[1], given)

    def own(self, name: str) -> Any:
        if hasattr(type(self.layer), name):  # It may be a property.
            return UNKNOWN
        return getattr(self.layer, name, UNKNOWN)

    def _rows(self, x: Any) -> Any:
        r"""Returns a tensor of the shape and the type of the gathered rows."""
        if not isinstance(x, Tensor):
            return None if x is None else UNKNOWN
        dim = self.layer.node_dim % x.dim()
        shape = [*x.shape[:dim], self.num_edges, *x.shape[dim + 1:]]
        return x.new_empty(()).expand(shape)


def _is_plain(value: Any) -> bool:
    return isinstance(value, (*_NUMBERS, str, torch.dtype, type(None)))


def _operate(symbol: str, left: Any, right: Any) -> Any:
    if symbol != '[]':
        is_plain = _is_plain(left) and _is_plain(right)
        return _OPERATORS[symbol](left, right) if is_plain else UNKNOWN
    items = right if isinstance(right, tuple) else (right, )
    is_view = all([
        isinstance(item, (int, slice, type(None), type(...))) for item in items
    ])
    if isinstance(left, Tensor):
        is_view = is_view and heuristics.why_plain(left) is None
    return left[right] if is_view and isinstance(left,
                                                 (Tensor, tuple)) else UNKNOWN


def _call(kind: str, name: str, keywords: tuple[str, ...], given: list) -> Any:
    first = len(given) - len(keywords)
    named = {key: given[first + i] for i, key in enumerate(keywords)}
    if kind == 'method':
        return getattr(given[0], name)(*given[1:first], **named)
    if name == 'len':
        is_sound = len(given) == first == 1 and given[0].dim() > 0
        return given[0].size(0) if is_sound else UNKNOWN
    return getattr(torch, name)(*given[:first], **named)


def _project(lin: Any, rows: Tensor) -> Any:
    if (heuristics.is_wide_and_eager(rows) and rows.dim() == 2
            and (is_unchanged(lin, torch.nn.Linear)
                 or linear.can_stand_in(lin, rows))):
        return lin(rows)
    return UNKNOWN
