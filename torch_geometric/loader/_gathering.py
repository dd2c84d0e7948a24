r"""A loader that asks an :class:`InMemoryDataset` for whole batches.

The data set gets no :obj:`__getitems__` for this: other loaders would call it
too, and so would a wrapper that forwards unknown names.
"""
from collections.abc import Iterable
from typing import Any

from torch_geometric._torch import RedirectedLoader
from torch_geometric.data._collate.gather import (
    Gatherer,
    has_known_rules,
    stored_graphs,
)
from torch_geometric.loader._resuming import ResumableLoader


class GatheringLoader(ResumableLoader, RedirectedLoader):
    def _collates_graphs(self) -> bool:
        r"""Whether :obj:`collate_fn` is PyG's own."""
        raise NotImplementedError

    def _batches(self) -> 'Batches':
        return Batches(self.dataset, self.dataset, self.collate_fn)

    def _stand_in(self) -> Any:
        # A `worker_init_fn` looks for the data set in `get_worker_info()`.
        if (self.batch_sampler is None or not self._collates_graphs()
                or (self.num_workers > 0 and self.worker_init_fn is not None)):
            return None
        batches = self._batches()
        if not has_known_rules(stored_graphs(batches.gather.dataset)):
            return None
        return _StandIn(self, batches)


class Batches:
    r"""A data set that hands out each batch collated.

    :obj:`dataset` takes what the sampler draws, and :obj:`graphs` what
    :meth:`indices` makes of that.
    """
    def __init__(self, dataset: Any, graphs: Any, collater: Any) -> None:
        self.dataset, self.collater = dataset, collater
        self.gather = Gatherer(graphs)

    def indices(self, keys: list[Any]) -> list[Any]:
        return keys

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitems__(self, keys: Iterable[Any]) -> Any:
        keys = list(keys)
        batch = self.gather(self.indices(keys), self.collater.follow_batch,
                            self.collater.exclude_keys)
        if batch is not None:
            return batch
        if fetch := getattr(self.dataset, '__getitems__', None):
            return self.collater(fetch(keys))
        return self.collater([self.dataset[key] for key in keys])


class _StandIn:
    r"""The loader as its iterator sees it."""
    def __init__(self, loader: GatheringLoader, batches: Batches) -> None:
        self._loader = loader
        self.dataset, self.collate_fn = batches, _unchanged

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)


def _unchanged(batch: Any) -> Any:
    return batch
