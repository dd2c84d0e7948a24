r"""Farthest point sampling, on the exact distances of :mod:`knn`."""

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops.dispatch.backends import run_kernel
from torch_geometric._ops.geometry.batch import sorted_clouds, widest_float
from torch_geometric._ops.operation import Operation
from torch_geometric._ops.sampling.rng import draw_key
from torch_geometric._ops.transfer import to_device, to_host
from torch_geometric._shares import ceil_share


class SampleFarthest(Operation):
    schema = ('sample_farthest(Tensor points, Tensor? batch, float ratio, '
              'Tensor? key, SymInt? batch_size) -> Tensor')

    def shape(self, points: Tensor, **_: object) -> Tensor:
        size = torch.library.get_ctx().new_dynamic_size()
        return points.new_empty(size, dtype=torch.long)

    def run(self, points: Tensor, batch: Tensor | None, ratio: float,
            key: Tensor | None, batch_size: int | None) -> Tensor:
        if not 0 < ratio <= 1:
            raise ValueError(f"'ratio' must lie in (0, 1] (got {ratio})")
        # Each sample depends on the last, so a GPU would launch kernels for
        # each. The host is done sooner.
        device = points.device
        points, batch = to_host(points, batch)
        clouds = sorted_clouds(points, batch, batch_size)
        sizes = np.diff(clouds.ptr)
        counts = ceil_share(ratio, torch.from_numpy(sizes)).numpy()
        starts = np.zeros_like(sizes)
        if key is not None:
            generator = torch.Generator('cpu').manual_seed(int(key))
            bits = torch.randint(2**62, sizes.shape, generator=generator,
                                 device='cpu')
            starts = bits.numpy() % sizes

        ends = np.cumsum(counts)
        draws = np.column_stack(
            [clouds.ptr[:-1], clouds.ptr[1:], ends - counts, ends, starts])
        x = clouds.points.to(widest_float(points))
        out = run_kernel('sample_farthest', x, points=x,
                         draws=draws.astype(np.int64))
        out = out if clouds.order is None else clouds.order[out]
        return to_device(out, device)


_FARTHEST = SampleFarthest().registered


def sample_farthest(points: Tensor, batch: Tensor | None, ratio: float,
                    random_start: bool, batch_size: int | None) -> Tensor:
    r"""Returns distinct points of each cloud, each the one that is farthest
    from those before it.
    """
    key = draw_key() if random_start else None
    return _FARTHEST(points, batch, ratio, key, batch_size)
