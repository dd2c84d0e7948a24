r"""Gives each rank an equal share of a loader's seeds."""
import os
from collections.abc import Iterator
from typing import Any

import torch.distributed as dist
from torch.utils.data import DistributedSampler


class RankShare(DistributedSampler):
    r"""Takes the next order at each pass by itself."""
    def __iter__(self) -> Iterator[int]:
        indices = super().__iter__()
        self.epoch += 1
        return indices


def share_among_ranks(size: int, options: dict[str, Any]) -> None:
    r"""Replaces the option :obj:`distributed` by a sampler."""
    if not options.pop('distributed', False):
        return
    for name in ('sampler', 'batch_sampler'):
        if options.get(name) is not None:
            raise ValueError(f"Pass 'distributed=True' or '{name}', not both")
    is_group = dist.is_available() and dist.is_initialized()
    ranks = (dist.get_world_size(), dist.get_rank()) if is_group else (1, 0)
    if not is_group and int(os.environ.get('WORLD_SIZE', 1)) > 1:
        raise RuntimeError(
            "Call 'torch.distributed.init_process_group' before "
            "a loader with 'distributed=True' is built")
    seeds: Any = range(size)
    options['sampler'] = RankShare(seeds, *ranks,
                                   shuffle=bool(options.pop('shuffle', False)))
