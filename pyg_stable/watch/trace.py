"""Records a digest of each operation, or compares a run with such a record."""
import multiprocessing
import pickle
import random
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import xxhash
from torch import Tensor

from pyg_stable.watch.place import Place
from pyg_stable.watch.watcher import (
    OVERWRITING,
    UNINITIALISED,
    Overload,
    Watcher,
    leaves,
    name_of,
    values_of,
    written,
)

_NO_NEW_VALUES = ('set', '_local_scalar_dense')
_SEED = "Call 'pyg_stable.make_repeatable(seed)' first."


class _Record(NamedTuple):
    name: str
    inputs: int
    outputs: int
    generator: int  # PyTorch's, before a random operation.
    python: int  # These two are 0 until they are used or seeded.
    numpy: int


class Difference(BaseException):
    """Ends the second run, past any handler of the script."""


class Trace(Watcher):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.is_second = path.exists()
        self.difference: str | None = None
        self._file = path.open('rb' if self.is_second else 'wb')
        self._count = 0
        self._unused = _generators()

    def __exit__(self, *error: Any) -> None:
        super().__exit__(*error)
        with self._file:
            if self.is_second and not self.difference and self._file.read(1):
                self.difference = (f'The runs differ: the second one ended '
                                   f'early, after {self._count} operations.')

    @property
    def stopped_the_run(self) -> bool:
        return self.difference is not None

    def __repr__(self) -> str:
        return self.difference or (f'The runs agree in all {self._count} '
                                   f'operations, bit for bit.')

    def run(self, func: Overload, args: tuple, kwargs: dict[str, Any]) -> Any:
        name = name_of(func)
        if name in UNINITIALISED:  # Junk would differ between any two runs.
            out = func(*args, **kwargs)
            return out.zero_() if out.layout == torch.strided else out
        if (func.is_view or name in _NO_NEW_VALUES
                or func.namespace == 'profiler'):
            return func(*args, **kwargs)

        is_random = torch.Tag.nondeterministic_seeded in func.tags
        landmarks = self.place().landmarks if is_random else frozenset()
        if name == 'random' and landmarks == {'loader'}:
            return func(*args, **kwargs)  # The workers' seed, used or not.

        targets = written(func, args, kwargs)
        unread = targets if name in OVERWRITING or 'out' in kwargs else []
        inputs = _digest(x for x in leaves([args, list(kwargs.values())])
                         if not any(x is target for target in unread))
        generator = _generator(kwargs) if is_random else 0
        # One of PyG's counts whole: its kernel may write through a pointer.
        out = func(*args, **kwargs)

        # Further results that are not floats are work space.
        first, *rest = [*leaves(targets or out), None]
        rest = [
            x for x in rest if isinstance(x, Tensor) and x.is_floating_point()
        ]
        python, numpy = (
            now * (now != start)
            for now, start in zip(_generators(), self._unused, strict=True))
        self._add(
            _Record(name, inputs, _digest([first, *rest]), generator, python,
                    numpy))
        return out

    def _add(self, record: _Record) -> None:
        self._count += 1
        if not self.is_second:
            pickle.dump(tuple(record), self._file)
            self._file.flush()  # A forked worker must not write it again.
            return
        if self.difference is not None:
            return

        try:
            first = _Record(*pickle.load(self._file))
        except EOFError:
            first = record._replace(name='the end of the run')
        if first[:3] != record[:3]:
            self.difference = self._describe(first, record, self.place())
            raise Difference

    def _describe(self, first: _Record, second: _Record, place: Place) -> str:
        side = 'backward' if place.backward else 'forward'
        name = second.name
        if first.name != name:
            name += f', where the first run had {first.name}'
        rows = [('module', place.module),
                ('line', f'{place.position}: {place.source}'),
                ('step', f'{self.step}, {side}'), ('operation', name),
                ('cause', _cause(first, second, place))]
        return '\n'.join(
            [f'The runs differ from operation {self._count} on.'] +
            [f'  {key:<10} {text}' for key, text in rows if text])


def _cause(first: _Record, second: _Record, place: Place) -> str:
    if first[:2] == second[:2]:
        if first.generator == second.generator:
            return ("The operation gave two results for the same inputs. "
                    f"{_SEED} Keep the number of threads fixed.")
        if 'sampler' in place.landmarks:
            return ("The loader's order is drawn from an unseeded generator. "
                    f"{_SEED} Or use 'pyg_stable.SeededLoader'.")
        return f"PyTorch's generator is not seeded. {_SEED}"

    unseeded = [
        name for name, field in [("Python's", 'python'), ("NumPy's", 'numpy')]
        if getattr(first, field) != getattr(second, field)
    ]
    if unseeded:
        return f"{' and '.join(unseeded)} generator is not seeded. {_SEED}"
    if multiprocessing.active_children():
        return ("The data may come from a loader's workers, whose seed is "
                "drawn at random. Use 'pyg_stable.SeededLoader'.")
    return ("An input came from outside PyTorch: a 'default_rng()' or "
            "'Random()' without a seed, the order of a set (fix "
            "PYTHONHASHSEED), the time, or a file that the first run wrote.")


def _digest(values: Any) -> int:
    digest = xxhash.xxh3_64()
    for value in values:
        if isinstance(value, int | float | str):
            digest.update(repr(value).encode())
        elif (numbers := values_of(value)) is not None:
            flat = numbers.detach().cpu().resolve_conj().resolve_neg()
            flat = flat.clone(memory_format=torch.contiguous_format).view(-1)
            digest.update(flat.view(torch.uint8).numpy().data)
    return digest.intdigest()


def _generator(kwargs: dict[str, Any]) -> int:
    if kwargs.get('generator') is not None:
        return _digest([kwargs['generator'].get_state()])
    states = [torch.get_rng_state()]
    if torch.cuda.is_initialized():
        states.append(torch.cuda.get_rng_state())
    return _digest(states)


def _generators() -> tuple[int, int]:
    numpy: Any = np.random.get_state()
    return hash(random.getstate()[1]), hash((int(numpy[1][0]), numpy[2]))
