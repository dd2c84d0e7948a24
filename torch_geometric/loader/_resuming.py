r"""Lets a loader go on in the middle of an epoch."""
import contextlib
import itertools
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, RandomSampler

from torch_geometric._random_states import (
    get_states,
    keeping_states,
    set_states,
)

FORMAT = 1


@dataclass
class Progress:
    start: dict[str, Any] = field(default_factory=dict)  # What fixes the pass.
    count: int = 0  # The batches that were handed out.
    has_ended: bool = False


class ResumableLoader(DataLoader):
    r"""Notes how each pass began. To resume, it begins alike, and drops the
    batches that were handed out.
    """
    _progress: Progress | None = None
    _loaded: dict[str, Any] | None = None

    def state_dict(self) -> dict[str, Any]:
        r"""Returns the loader's place in its latest epoch."""
        if self._loaded is not None:
            return dict(self._loaded)
        progress = self._progress or Progress(has_ended=True)
        has_ended = progress.has_ended
        if _is_called_by_lightning():  # It never asks past the last batch.
            has_ended |= progress.count == self._size()
        elif not has_ended and not getattr(self, 'in_order', True):
            raise ValueError("A loader with 'in_order=False' has no place in "
                             "its epoch to go on from")
        return dict(format=FORMAT, size=self._size(), now=self._own_state(),
                    start=None if has_ended else _plain(progress.start),
                    count=progress.count)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        r"""Makes the next iteration give the rest of that epoch."""
        if state_dict['format'] > FORMAT:
            raise ValueError(f"The loader's state is in format "
                             f"{state_dict['format']}. Upgrade to load it")
        if state_dict['size'] != self._size():
            if _is_called_by_lightning():  # It may go on with other data.
                return
            raise ValueError(
                f"The state is of a loader with {state_dict['size']} batches, "
                f"but this one has {self._size()}. Give it the same data, "
                f"'batch_size' and number of ranks")
        self._set_own_state(state_dict['now'])
        self._progress = None
        self._loaded = None if state_dict['start'] is None else dict(
            state_dict)

    def __iter__(self) -> Any:
        loaded, self._loaded = self._loaded, None
        sampler = self._samplers()[1]
        if (type(sampler) is RandomSampler and sampler.generator is None
                and not torch.empty(0).is_cpu):
            sampler.__class__ = _ShuffleOnHost
        if loaded is None:
            progress = Progress(dict(own=self._own_state()))
            batches = self._begin(progress)
        else:
            progress = Progress(dict(loaded['start']), loaded['count'])
            self._set_own_state(progress.start['own'])
            batches = self._resume(progress)
            if progress.count > 0:
                self._set_own_state(loaded['now'])
        self._progress = progress
        return _Counted(batches, progress)

    def _begin(self, progress: Progress) -> Iterator:
        progress.start.update(draws=get_states(), has_workers=self._iterator
                              is not None)
        return super().__iter__()

    def _resume(self, progress: Progress) -> Iterator:
        r"""Makes the earlier batches again, so that workers have drawn what
        they had.
        """
        start = progress.start
        if 'draws' not in start or (start['has_workers']
                                    and not self.persistent_workers):
            raise ValueError("The state is of a loader with other options. "
                             "Build this one as that was built")
        if not start['has_workers']:
            self._iterator = None
        elif self._iterator is None:  # Starting them draws a seed.
            with _drawing(start['draws']):
                super().__iter__()
            self._set_own_state(start['own'])
        with _drawing(start['draws']):
            batches = super().__iter__()
            for _ in range(progress.count):
                next(batches)
            if progress.count == 0:  # The first batch draws the order.
                return _ahead(batches)
        return batches

    def _size(self) -> int | None:
        with contextlib.suppress(TypeError):
            return len(self)
        return None

    def _samplers(self) -> list[Any]:
        inner = getattr(self.batch_sampler, 'sampler', self.sampler)
        return [self, inner, self.batch_sampler]

    def _own_state(self) -> list[dict[str, Any]]:
        r"""What the loader and its samplers carry from pass to pass."""
        states: list[dict[str, Any]] = []
        for owner in self._samplers():
            states.append({})
            generator = getattr(owner, 'generator', None)
            if isinstance(generator, torch.Generator):
                states[-1]['generator'] = generator.get_state()
            if type(getattr(owner, 'epoch', None)) is int:
                states[-1]['epoch'] = owner.epoch
        return states

    def _set_own_state(self, states: list[dict[str, Any]]) -> None:
        for owner, state in zip(self._samplers(), states, strict=True):
            if 'generator' in state and getattr(owner, 'generator', None):
                owner.generator.set_state(state['generator'].cpu())
            if 'epoch' in state and hasattr(owner, 'set_epoch'):
                owner.set_epoch(state['epoch'])


class _ShuffleOnHost(RandomSampler):
    r"""PyTorch's would use a generator of the CPU on the default device."""
    def __iter__(self) -> Iterator[int]:
        with torch.device('cpu'):
            order = list(super().__iter__())
        yield from order


class _Counted:
    def __init__(self, batches: Any, progress: Progress) -> None:
        self._batches, self._progress = batches, progress

    def __iter__(self) -> '_Counted':
        return self

    def __len__(self) -> int:
        return len(self._batches)

    def __next__(self) -> Any:
        try:
            batch = next(self._batches)
        except StopIteration:
            self._progress.has_ended = True
            raise
        self._progress.count += 1
        return batch

    def __getattr__(self, name: str) -> Any:
        if name.startswith('__') or name == '_batches':
            raise AttributeError(name)
        return getattr(self._batches, name)


def _ahead(batches: Iterator) -> Iterator:
    return itertools.chain(list(itertools.islice(batches, 1)), batches)


@contextlib.contextmanager
def _drawing(draws: list[Any]) -> Iterator[None]:
    with keeping_states():
        set_states(draws)
        yield


def _plain(start: dict[str, Any]) -> dict[str, Any]:
    r"""A strict :obj:`torch.load` opens it, and so does any other format."""
    if 'draws' not in start:
        return dict(start)
    *others, of_numpy = start['draws']
    of_numpy = [np.asarray(value).tolist() for value in of_numpy]
    return dict(start, draws=[*others, of_numpy])


def _is_called_by_lightning() -> bool:
    caller = sys._getframe(2).f_globals.get('__name__', '')
    return caller.startswith(('lightning.', 'pytorch_lightning.'))
