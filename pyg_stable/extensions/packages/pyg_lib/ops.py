"""Products, reductions and geometry."""
import torch
from torch import Tensor

from pyg_stable.extensions.packages.torch_scatter import *  # noqa: F403
from pyg_stable.extensions.packages.torch_scatter import scatter


def grouped_matmul(inputs: list[Tensor], others: list[Tensor],
                   biases: list[Tensor] | None = None) -> list[Tensor]:
    if len(inputs) != len(others):
        raise ValueError(f"{len(inputs)} inputs need as many matrices")
    outs = [x @ others[i] for i, x in enumerate(inputs)]
    if biases is None:
        return outs
    return [out + biases[i] for i, out in enumerate(outs)]


def segment_matmul(inputs: Tensor, ptr: Tensor, other: Tensor,
                   bias: Tensor | None = None) -> Tensor:
    """Multiplies each `inputs[ptr[i]:ptr[i + 1]]` by `other[i]`."""
    out = torch.ops.pyg.segment_matmul(inputs, ptr, other)
    if bias is None:
        return out
    index = torch.ops.pyg_stable.ptr_to_index(ptr, out.size(0))
    return out + torch.ops.pyg_stable.spread(bias, index.to(out.device), 0)


def sampled_add(left: Tensor, right: Tensor, left_index: Tensor | None = None,
                right_index: Tensor | None = None) -> Tensor:
    return torch.ops.pyg.sampled_op(left, right, left_index, right_index,
                                    'add')


def sampled_sub(left: Tensor, right: Tensor, left_index: Tensor | None = None,
                right_index: Tensor | None = None) -> Tensor:
    return torch.ops.pyg.sampled_op(left, right, left_index, right_index,
                                    'sub')


def sampled_mul(left: Tensor, right: Tensor, left_index: Tensor | None = None,
                right_index: Tensor | None = None) -> Tensor:
    return torch.ops.pyg.sampled_op(left, right, left_index, right_index,
                                    'mul')


def sampled_div(left: Tensor, right: Tensor, left_index: Tensor | None = None,
                right_index: Tensor | None = None) -> Tensor:
    return torch.ops.pyg.sampled_op(left, right, left_index, right_index,
                                    'div')


def index_sort(inputs: Tensor,
               max_value: int | None = None) -> tuple[Tensor, Tensor]:
    values, order = inputs.sort(stable=True)
    return values, order


def softmax_csr(src: Tensor, ptr: Tensor, dim: int = 0) -> Tensor:
    return torch.ops.pyg.softmax_csr(src, ptr, dim)


def fused_scatter_reduce(inputs: Tensor, index: Tensor, dim_size: int,
                         reduce_list: list[str]) -> Tensor:
    return torch.cat([
        scatter(inputs, index, 0, None, dim_size, reduce)
        for reduce in reduce_list
    ], dim=1)


def spline_basis(pseudo: Tensor, kernel_size: Tensor, is_open_spline: Tensor,
                 degree: int = 1) -> tuple[Tensor, Tensor]:
    basis, index = torch.ops.pyg.spline_basis(pseudo, kernel_size,
                                              is_open_spline, degree)
    return basis.to(pseudo.dtype), index


def spline_weighting(x: Tensor, weight: Tensor, basis: Tensor,
                     weight_index: Tensor) -> Tensor:
    return torch.ops.pyg.spline_weighting(x, weight, basis, weight_index)


def grid_cluster(pos: Tensor, size: Tensor, start: Tensor | None = None,
                 end: Tensor | None = None) -> Tensor:
    return torch.ops.pyg.grid_cluster(pos, size, start, end)


def fps(src: Tensor, ptr: Tensor, ratio: float = 0.5,
        random_start: bool = True) -> Tensor:
    return torch.ops.pyg.fps(src, ptr, ratio, random_start)


def knn(x: Tensor, y: Tensor, k: int = 1, ptr_x: Tensor | None = None,
        ptr_y: Tensor | None = None, cosine: bool = False,
        num_workers: int = 1) -> Tensor:
    return torch.ops.pyg.knn(x, y, ptr_x, ptr_y, k, cosine, num_workers)


def radius(x: Tensor, y: Tensor, r: float = 1.0, ptr_x: Tensor | None = None,
           ptr_y: Tensor | None = None, max_num_neighbors: int = 32,
           num_workers: int = 1, ignore_same_index: bool = False) -> Tensor:
    return torch.ops.pyg.radius(x, y, ptr_x, ptr_y, r, max_num_neighbors,
                                num_workers, ignore_same_index)


def nearest(x: Tensor, y: Tensor, ptr_x: Tensor | None = None,
            ptr_y: Tensor | None = None) -> Tensor:
    return torch.ops.pyg.nearest(x, y, ptr_x, ptr_y)


def graclus_cluster(rowptr: Tensor, col: Tensor,
                    weight: Tensor | None = None) -> Tensor:
    return torch.ops.pyg.graclus_cluster(rowptr, col, weight)


def edge_sample(start: Tensor, rowptr: Tensor, count: int = 0,
                factor: float = 1.0) -> Tensor:
    return torch.ops.pyg.edge_sample(start, rowptr, count, factor)
