r"""Weights each edge's features by a B-spline over its pseudo-coordinates.

The product is linear in the features, the weights and the basis. So its three
kernels are each other's gradients, to any order.
"""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.dispatch.backends import run_kernel
from torch_geometric._ops.operation import (
    Arguments,
    Needs,
    Operation,
    Tensors,
    tensors_in,
)
from torch_geometric._ops.sparse.csr import check_range
from torch_geometric._precision import narrow_to_product, widen, widen_together
from torch_geometric._torch import is_eager


class _Product(Operation):
    def run(self, x: Tensor, **args: Any) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            return run_kernel(self.name, x, x=x, **args)

    def save(self, out: Tensor, needs: Needs, args: Arguments) -> Tensors:
        return tensors_in(args)

    def backward(self, grad: Tensor, needs: Needs, **args: Any) -> Tensors:
        # The gradient takes the place of the one factor that is no argument.
        x, y = args['x'], args.get('y', grad)
        weight, basis = args.get('weight', grad), args.get('basis', grad)
        index = args['index']
        grads = {
            'x': lambda: _ROWS(y, weight.mT, basis, index),
            'y': lambda: _ROWS(x, weight, basis, index),
            'weight': lambda: _WEIGHTS(x, y, basis, index, len(weight)),
            'basis': lambda: _BASIS(x, weight, y, index),
        }
        return {name: grads[name]() for name in sorted(needs)}


class SplineRows(_Product):
    schema = ('spline_rows(Tensor x, Tensor weight, Tensor basis, '
              'Tensor index) -> Tensor')

    def shape(self, x: Tensor, weight: Tensor, **_: Any) -> Tensor:
        return x.new_empty(x.size(0), weight.size(2))


class SplineWeights(_Product):
    schema = ('spline_weights(Tensor x, Tensor y, Tensor basis, Tensor index, '
              'SymInt size) -> Tensor')

    def shape(self, x: Tensor, y: Tensor, size: int, **_: Any) -> Tensor:
        return x.new_empty(size, x.size(1), y.size(1))


class SplineBasis(_Product):
    schema = ('spline_basis(Tensor x, Tensor weight, Tensor y, Tensor index) '
              '-> Tensor')

    def shape(self, x: Tensor, index: Tensor, **_: Any) -> Tensor:
        return x.new_empty(index.shape)


_ROWS = SplineRows().registered
_WEIGHTS = SplineWeights().registered
_BASIS = SplineBasis().registered


def _pieces(t: Tensor, degree: int) -> list[Tensor]:
    r"""The uniform B-splines that are not zero in a cell."""
    s = 1 - t
    if degree == 1:
        return [s, t]
    if degree == 2:
        return [s * s / 2, t * s + 0.5, t * t / 2]
    if degree != 3:
        raise ValueError(f"'degree' must be 1, 2 or 3 (got {degree})")
    return [
        s * s * s / 6,
        t * t * (t / 2 - 1) + 2 / 3,
        s * s * (s / 2 - 1) + 2 / 3,
        t * t * t / 6,
    ]


def _check_finite(pseudo: Tensor) -> None:
    # On a device the look would make the host wait, and the result is NaN.
    if is_eager(pseudo) and pseudo.is_cpu and not pseudo.isfinite().all():
        raise ValueError("'edge_attr' holds NaN or infinity, but a spline "
                         "needs pseudo-coordinates in [0, 1]. Look for a "
                         "division by zero where they are made")


def spline_basis(pseudo: Tensor, kernel_size: Tensor, is_open: Tensor,
                 degree: int) -> tuple[Tensor, Tensor]:
    r"""Returns the share of each matrix that an edge uses, upcast, and its
    number. The first axis of the grid runs fastest.
    """
    pseudo = widen(pseudo.unsqueeze(1) if pseudo.dim() == 1 else pseudo)
    if pseudo.dim() != 2 or pseudo.size(1) != kernel_size.size(0):
        raise ValueError(f"'edge_attr' needs {kernel_size.size(0)} columns, "
                         f"one for each 'dim' (got shape {pseudo.size()})")
    if not torch.jit.is_scripting():
        _check_finite(pseudo)

    place = pseudo * (kernel_size - degree * is_open.long())
    cell = place.detach().floor()
    values = torch.stack(_pieces(place - cell, degree), dim=-1)
    knots = cell.long().unsqueeze(-1) + torch.arange(degree + 1,
                                                     device=cell.device)
    knots = knots.remainder(kernel_size.unsqueeze(-1))

    basis, index = values[:, -1], knots[:, -1]
    for axis in range(pseudo.size(1) - 2, -1, -1):
        basis = (basis.unsqueeze(2) * values[:, axis].unsqueeze(1)).flatten(1)
        index = (index.unsqueeze(2) * kernel_size[axis] +
                 knots[:, axis].unsqueeze(1)).flatten(1)
    return basis, index


def spline_product(x: Tensor, weight: Tensor, pseudo: Tensor,
                   kernel_size: Tensor, is_open: Tensor,
                   degree: int) -> Tensor:
    r"""Multiplies each row of :obj:`x` by the spline's matrix at its place."""
    basis, index = spline_basis(pseudo, kernel_size, is_open, degree)
    if x.dim() != 2 or x.size(0) != pseudo.size(0):
        raise ValueError(f"A spline needs one row of features and one of "
                         f"'edge_attr' for each edge (got shapes {x.size()} "
                         f"and {pseudo.size()})")
    wide = widen_together([x, weight])
    out = _ROWS(wide[0], wide[1], basis.to(wide[0].dtype), index)
    return narrow_to_product(out, x, weight)


def spline_weighting(x: Tensor, weight: Tensor, basis: Tensor,
                     index: Tensor) -> Tensor:
    r"""The same for any shares of any matrices."""
    if x.dim() != 2 or basis.shape != index.shape or basis.size(0) != x.size(
            0):
        raise ValueError(f"Each row of features needs one of the basis and "
                         f"one of its index (got shapes {x.size()}, "
                         f"{basis.size()} and {index.size()})")
    columns = 1  # The kernels let a row's first matrix name all of them.
    if is_eager(index) and index.is_cpu:
        check_range(index, weight.size(0))
        cells = index.new_zeros(weight.size(0), index.size(1))
        cells[index[:, 0]] = index
        columns = index.size(1) if cells[index[:, 0]].equal(index) else 1
    wide = widen_together([x, weight])
    parts = zip(
        basis.to(wide[0].dtype).split(columns, 1), index.split(columns, 1),
        strict=True)
    first, *rest = (_ROWS(*wide, *part) for part in parts)
    return narrow_to_product(sum(rest, first), x, weight)
