r"""Farthest point sampling, on clouds of like size side by side."""
import numpy as np
import torch
from torch import Tensor

_TAKEN = -1.0


def sample_farthest(points: Tensor, draws: np.ndarray) -> Tensor:
    r"""Each row of :obj:`draws` holds a cloud's range of points, its range of
    the result, and its first sample.
    """
    out = points.new_empty(int(draws[:, 3].max(initial=0)), dtype=torch.long)
    size_class = np.frexp(draws[:, 1] - draws[:, 0])[1]
    for bits in np.unique(size_class):
        _sample_padded(points, draws[size_class == bits], out)
    return out


def _sample_padded(points: Tensor, draws: np.ndarray, out: Tensor) -> None:
    columns = torch.tensor(draws.T.copy(), device=points.device)
    begin, end, out_begin, out_end, newest = columns.unsqueeze(-1)
    width, count = (draws[:, 1:4:2] - draws[:, 0:3:2]).max(axis=0).tolist()
    places = begin + torch.arange(width, device=points.device)
    axes = points[places.minimum(end - 1)].permute(2, 0, 1).contiguous()
    distances = torch.full_like(axes[0], torch.inf)
    distances.masked_fill_(places >= end, _TAKEN)

    # Many small results among large temporaries would fragment the heap.
    samples = newest.repeat(1, count)
    for step in range(1, count):
        gaps = axes - axes.gather(2, newest.expand(len(axes), -1, -1))
        total, *rest = gaps.square_()
        for square in rest:
            total += square
        total.masked_fill_(places == begin + newest, _TAKEN)
        distances = distances.minimum(total)
        newest = distances.argmax(dim=1, keepdim=True)  # The first, in a tie.
        samples[:, step:step + 1] = newest

    slots = out_begin + torch.arange(count, device=points.device)
    is_used = slots < out_end
    out[slots[is_used]] = (begin + samples)[is_used]
