import math

import pytest
import torch
from scipy.interpolate import BSpline

from torch_geometric import _ops, backend
from torch_geometric.nn import SplineConv
from torch_geometric.testing import withDevice


@pytest.fixture(autouse=True)
def built_in(monkeypatch):
    monkeypatch.setattr(backend, 'use_extensions', False)
    torch.manual_seed(0)


def dense_basis(pseudo, sizes, is_open, degree):
    """The weight of each matrix for each edge, by SciPy's B-splines."""
    bump = BSpline.basis_element(range(degree + 2), extrapolate=False)
    out = torch.ones(len(pseudo), 1, dtype=torch.float64)
    for u, size, opened in zip(pseudo.t(), sizes, is_open, strict=True):
        axis = torch.zeros(len(u), size, dtype=torch.float64)
        for knot in range(size + degree + 1):
            at = u.double() * (size - degree * opened) - knot + degree
            inside = (at > 0) & (at < degree + 1)
            axis[inside, knot % size] += torch.tensor(bump(at[inside].numpy()))
        out = (axis[:, :, None] * out[:, None, :]).flatten(1)
    return out


def arguments(sizes, is_open, num_edges=40):
    return (torch.randn(num_edges,
                        3).double(), torch.randn(math.prod(sizes), 3,
                                                 2).double(),
            torch.rand(num_edges, len(sizes)).double(), torch.tensor(sizes),
            torch.tensor(is_open, dtype=torch.uint8))


GRIDS = [([5], [1]), ([4, 2], [1, 0]), ([3, 5, 4], [0, 1, 1])]


@pytest.mark.parametrize('degree', [1, 2, 3])
@pytest.mark.parametrize('sizes, is_open', GRIDS)
def test_against_a_dense_spline(sizes, is_open, degree):
    x, weight, pseudo, *grid = arguments(sizes, is_open)
    pseudo[0], pseudo[1] = 0, 1
    expected = torch.einsum('ek,ei,kio->eo',
                            dense_basis(pseudo, sizes, is_open, degree), x,
                            weight)
    out = _ops.spline_product(x, weight, pseudo, *grid, degree)
    torch.testing.assert_close(out, expected)


@pytest.mark.parametrize('degree', [1, 3])
def test_gradients_of_first_and_second_order(degree):
    *inputs, sizes, is_open = arguments([4, 2], [1, 0], num_edges=5)
    inputs = [x.requires_grad_() for x in inputs]

    def product(*inputs):
        return _ops.spline_product(*inputs, sizes, is_open, degree)

    assert torch.autograd.gradcheck(product, inputs)
    assert torch.autograd.gradgradcheck(product, inputs, fast_mode=True)


@withDevice
@pytest.mark.parametrize('dtype', [torch.half, torch.bfloat16])
def test_half_precision_rounds_once(device, dtype):
    *inputs, sizes, is_open = arguments([25, 25], [1, 1])
    inputs = [x.to(dtype) for x in inputs]
    wide = _ops.spline_product(*[x.double() for x in inputs], sizes, is_open,
                               2)
    out = _ops.spline_product(
        *[x.to(device) for x in (*inputs, sizes, is_open)], 2)
    torch.testing.assert_close(out.cpu(), wide.to(dtype))


def test_a_graph_with_no_edge():
    conv, x = SplineConv(3, 2, dim=2, kernel_size=3), torch.randn(4, 3)
    out = conv(x, torch.empty(2, 0, dtype=torch.long), torch.empty(0, 2))
    assert torch.equal(out, conv.lin(x))
    out.sum().backward()
    assert not conv.weight.grad.any()


def test_bad_input_is_refused():
    x, edge_index = torch.randn(2, 3), torch.tensor([[0], [1]])
    for message, degree, pseudo in [
        ('NaN', 1, [[0.5, math.nan]]),
        ('2 columns', 1, [[0.5]]),
        ('one row for each|for each edge', 1, [[0.5, 0.5]] * 2),
        ("'degree'", 4, [[0.5, 0.5]]),
    ]:
        conv = SplineConv(3, 2, dim=2, kernel_size=5, degree=degree)
        with pytest.raises(ValueError, match=message):
            conv(x, edge_index, torch.tensor(pseudo))


def test_the_operations_are_registered_rightly():
    x, weight, *_ = arguments([4], [1], num_edges=5)
    y, basis = torch.randn(5, 2).double(), torch.rand(5, 2).double()
    index = torch.randint(3, (5, 1)) + torch.arange(2)
    for tensor in (x, weight, y, basis):
        tensor.requires_grad_()
    ops = torch.ops.torch_geometric
    torch.library.opcheck(ops.spline_rows, (x, weight, basis, index))
    torch.library.opcheck(ops.spline_weights, (x, y, basis, index, 4))
    torch.library.opcheck(ops.spline_basis, (x, weight, y, index))
