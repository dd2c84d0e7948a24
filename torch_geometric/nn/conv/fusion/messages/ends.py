r"""Rows for each edge that are gathered only after a linear layer."""
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ops import heuristics

Gather = Callable[[Tensor, Tensor], Tensor]


class Term(NamedTuple):
    sign: int
    nodes: Tensor
    rows: Tensor


class Ends:
    r"""Blocks of columns. Each is a tensor, or a sum of terms.

    It is no tensor, so it may go only where the code is known to add it,
    concatenate it, and call a linear layer on it.
    """
    def __init__(self, blocks: list[Any], gather: Gather) -> None:
        self._blocks, self._gather = blocks, gather

    @staticmethod
    def of(nodes: Tensor, index: Tensor, gather: Gather) -> 'Ends':
        return Ends([[Term(1, nodes, index)]], gather)

    def build(self) -> Tensor:
        parts = list(map(self._build, self._blocks))
        return parts[0] if len(parts) == 1 else torch.cat(parts, dim=1)

    def _build(self, block: Any) -> Tensor:
        if isinstance(block, Tensor):
            return block
        out = self._gather(*block[0][1:])
        for sign, *term in block[1:]:
            out = out.add(self._gather(*term), alpha=sign)
        return out

    def _combine(self, other: Any, sign: int) -> Any:
        if (isinstance(other, Ends) and self._is_term() and other._is_term()
                and _shape(self._blocks[0]) == _shape(other._blocks[0])):
            term = other._blocks[0][0]._replace(sign=sign)
            return Ends([[*self._blocks[0], term]], self._gather)
        other = built(other)
        return self.build() + other if sign > 0 else self.build() - other

    def _is_term(self) -> bool:
        first = self._blocks[0]
        return len(
            self._blocks) == 1 and type(first) is list and len(first) == 1

    def __add__(self, other: Any) -> Any:
        return self._combine(other, 1)

    def __sub__(self, other: Any) -> Any:
        return self._combine(other, -1)

    def __radd__(self, other: Any) -> Any:
        return other + self.build()

    def __rsub__(self, other: Any) -> Any:
        return other - self.build()

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: tuple = (),
                           kwargs: Any = None) -> Any:
        if function in (torch.cat, torch.concat):
            own = next(x for x in args[0] if isinstance(x, Ends))
            blocks = [
                block for x in args[0]
                for block in (x._blocks if isinstance(x, Ends) else [x])
            ]
            if all(map(_is_matrix, blocks)) and len(
                {_shape(block)[1:]
                 for block in blocks}) == 1:
                # As a concatenation does, it is safe from later edits.
                blocks = [b if type(b) is list else b.clone() for b in blocks]
                return Ends(blocks, own._gather)
            args = (list(map(built, args[0])), *args[1:])
        elif function is F.linear and args[0]._fits(*args[1:]):
            return args[0]._linear(*args[1:])
        return function(*map(built, args), **(kwargs or {}))

    def _fits(self, weight: Tensor, bias: Tensor | None) -> bool:
        shapes = list(map(_shape, self._blocks))
        return (heuristics.why_plain(weight) is None and weight.dim() == 2
                and (sum(shape[0] for shape in shapes), weight.dtype,
                     weight.device) == (weight.size(1), *shapes[0][2:]))

    def _linear(self, weight: Tensor, bias: Tensor | None) -> Tensor:
        # Apart, the terms of a difference could cancel the digits of the
        # result, unless the result holds one of them anyway.
        whole = [b[0] for b in self._blocks if type(b) is list and len(b) == 1]
        of_edges = []
        of_nodes: dict[tuple[int, int], Any] = {}
        widths = [_shape(block)[0] for block in self._blocks]
        for block, part in zip(self._blocks, weight.split(widths, dim=1),
                               strict=True):
            if type(block) is list and (block[-1].sign > 0
                                        or any(term.nodes is other.nodes
                                               for term in block
                                               for other in whole)):
                for sign, nodes, index in block:
                    key = id(nodes), id(index)
                    _, _, total = of_nodes.get(key, (None, None, 0))
                    of_nodes[key] = nodes, index, total + sign * part
            else:
                of_edges.append((self._build(block), part))

        out: Any = None
        for nodes, index, part in of_nodes.values():
            rows = self._gather(F.linear(nodes, part, bias), index)
            out, bias = rows if out is None else out.add_(rows), None
        for rows, part in of_edges:
            out = F.linear(rows, part, bias) if out is None else out.addmm_(
                rows, part.t())
        return out


def built(value: Any) -> Any:
    return value.build() if isinstance(value, Ends) else value


def _is_matrix(block: Any) -> bool:
    return type(block) is list or (heuristics.is_wide_and_eager(block)
                                   and block.dim() == 2)


def _shape(block: Any) -> tuple:
    r"""The numbers of columns and of rows, the dtype and the device."""
    like, rows = (block, block) if isinstance(block, Tensor) else block[0][1:]
    return like.size(1), len(rows), like.dtype, like.device
