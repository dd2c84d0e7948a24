"""The operators under `torch.ops.torch_cluster`."""
from torch import Tensor

from pyg_stable.extensions.kernels import geometry, pyg_ops, sampling
from pyg_stable.extensions.kernels.scatter import ptr_to_index

cuda_version, graclus = pyg_ops.cuda_version, pyg_ops.graclus_cluster
knn, nearest, radius = pyg_ops.knn, pyg_ops.nearest, pyg_ops.radius
grid, neighbor_sampler = geometry.grid, sampling.edge_sample


def fps(x: Tensor, ptr: Tensor, ratio: Tensor, random_start: bool) -> Tensor:
    return geometry.farthest(x, ptr_to_index(ptr, len(x)),
                             ratio.reshape(-1).tolist(), random_start)


def random_walk(ptr: Tensor, col: Tensor, start: Tensor, length: int, p: float,
                q: float) -> tuple[Tensor, Tensor]:
    return sampling.walk(ptr_to_index(ptr, len(col)), col, start,
                         len(ptr) - 1, length, p, q, True)
