"""The B-spline convolution, and its two steps."""
from torch import Tensor

from pyg_stable.extensions.operators import ops


def spline_basis(pseudo: Tensor, kernel_size: Tensor, is_open_spline: Tensor,
                 degree: int) -> tuple[Tensor, Tensor]:
    basis, index = ops.spline_basis(pseudo, kernel_size, is_open_spline,
                                    degree)
    return basis.to(pseudo.dtype), index


def spline_weighting(x: Tensor, weight: Tensor, basis: Tensor,
                     weight_index: Tensor) -> Tensor:
    return ops.spline_weighting(x, weight, basis, weight_index)


def spline_conv(x: Tensor, edge_index: Tensor, pseudo: Tensor, weight: Tensor,
                kernel_size: Tensor, is_open_spline: Tensor, degree: int = 1,
                norm: bool = True, root_weight: Tensor | None = None,
                bias: Tensor | None = None) -> Tensor:
    """Messages go from the second row of `edge_index` to the first."""
    x = x.reshape(-1, 1) if x.dim() == 1 else x
    basis, index = ops.spline_basis(pseudo, kernel_size, is_open_spline,
                                    degree)
    messages = ops.spline_weighting(ops.spread(x, edge_index[1], 0), weight,
                                    basis, index)
    out = ops.scatter(messages, edge_index[0], 0, x.size(0),
                      'mean' if norm else 'sum')
    out = out if root_weight is None else out + x @ root_weight
    return out if bias is None else out + bias
