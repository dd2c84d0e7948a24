r"""The fused form of a user's :obj:`w * relu(x_j + e)`, and of its parts."""
from typing import TYPE_CHECKING, Any

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ops import Edges, heuristics
from torch_geometric._torch import holds_for_these_sizes
from torch_geometric._unchanged import is_unchanged
from torch_geometric.nn.conv.fusion.messages.evaluation import Evaluation
from torch_geometric.nn.conv.fusion.messages.shifted import (
    is_per_edge,
    sorted_sum,
    unsorted_sum,
)
from torch_geometric.nn.conv.fusion.messages.spmm import SpMM
from torch_geometric.nn.conv.fusion.recognize import is_relu
from torch_geometric.nn.conv.fusion.recognize.patterns import Case
from torch_geometric.nn.conv.fusion.spec import Spec

if TYPE_CHECKING:
    from torch_geometric.nn.conv import MessagePassing


def recognized_spec(names: tuple[str, ...], cases: tuple[Case, ...]) -> Spec:
    is_spmm = all([case[3] is None and not case[4] for case in cases])
    return Spec(_form, 'recognized', is_spmm, False, () if is_spmm else
                (('is_rectified', True), ), unsorted_sum,
                any([case[3] is not None for case in cases]),
                Terms(names, cases), names)


def _form(layer: 'MessagePassing', edges: Edges, x: Tensor,
          weight: Tensor | None, shift: Tensor | None,
          is_rectified: bool) -> Tensor | None:
    if shift is None and not is_rectified:
        return SpMM('x', 'weight')(layer, edges, x=x, weight=weight)
    return sorted_sum(layer, edges, x, weight, shift, is_rectified)


class Terms:
    r"""Turns the arguments of the method into those of its form, in which the
    weight has the shape that a marked layer would pass.
    """
    def __init__(self, names: tuple[str, ...], cases: tuple[Case,
                                                            ...]) -> None:
        self.names, self.cases = names, cases

    def __call__(self, layer: 'MessagePassing', num_edges: int,
                 arguments: dict[str, Any]) -> dict[str, Any] | None:
        # A layer keeps passing the arguments of the method it was built with.
        passed = layer.inspector.get_param_names('message')
        if sorted(passed) != sorted(self.names):
            return None
        values = Evaluation(layer, num_edges, arguments)
        for case in self.cases:
            if _is_taken(case, values):
                return _terms(case, values)
        return None


def _is_taken(case: Case, values: Evaluation) -> bool:
    for test, answer in case[0]:  # A later test may need an earlier answer.
        if not values.holds(test, answer):
            return False
    return True


def _terms(case: Case, values: Evaluation) -> dict[str, Any] | None:
    _, features, factors, shifted_by, relu = case
    x, node_dim = values.arguments.get(features), values.layer.node_dim
    if not isinstance(x, Tensor):
        return None

    weight = shift = None
    is_spmm = shifted_by is None and not relu
    for factor in factors:
        next_one = _for_each_edge(values.of(factor), x, node_dim,
                                  values.num_edges)
        # In another order, a narrow dtype could overflow.
        if next_one is None or not (is_spmm and len(factors) == 1
                                    or next_one.dtype == x.dtype
                                    and heuristics.is_wide_and_eager(x)):
            return None
        weight = next_one if weight is None else weight * next_one

    if not is_spmm and (x.dim() != 2 or node_dim % 2 != 0):
        return None
    if relu.startswith('.') and not _is_rectifier(values.own(relu[1:])):
        return None
    if shifted_by is not None:
        shift = values.of(shifted_by)
        if not (is_per_edge(shift, values.num_edges) and _is_like(shift, x)
                and shift.size(1) == x.size(1) and shift.dtype == x.dtype):
            return None
    return dict(x=x, weight=weight, shift=shift, is_rectified=bool(relu))


def _is_rectifier(act: Any) -> bool:
    return is_relu(act) or (is_unchanged(act, torch.nn.ReLU)
                            and is_relu(F.relu))


def _is_like(value: Any, x: Tensor) -> bool:
    return (isinstance(value, Tensor) and heuristics.why_plain(value) is None
            and heuristics.why_no_kernel(x, value) is None)


def _for_each_edge(weight: Any, x: Tensor, node_dim: int,
                   num_edges: int) -> Tensor | None:
    r"""Returns :obj:`[E]` or :obj:`[E, H]`, if that is how the weight would be
    broadcast over the gathered features.
    """
    if not _is_like(weight, x) or weight.dim() > x.dim():
        return None
    shape = [1] * (x.dim() - weight.dim()) + list(weight.shape)
    dim = node_dim % x.dim()
    if dim == x.dim() - 2:
        wanted = [1] * dim + [num_edges, 1]
        return weight.reshape(-1) if _equal(shape, wanted) else None
    if dim == 0 and x.dim() == 3:
        for heads in (x.size(1), 1):
            if _equal(shape, [num_edges, heads, 1]):
                return weight.reshape(-1, heads).expand(-1, x.size(1))
    return None


def _equal(shape: list[int], wanted: list[int]) -> bool:
    for dim in range(len(shape)):
        if not holds_for_these_sizes(shape[dim] == wanted[dim]):
            return False
    return True
