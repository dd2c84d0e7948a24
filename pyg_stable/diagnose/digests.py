"""Digests of values and of generators, and the file that keeps them."""
import array
import os
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import xxhash

from pyg_stable.diagnose.values import values_of


class Digests:
    """The first run adds to it, and the second looks things up."""
    def __init__(self, path: Path) -> None:
        self._path, self._new = path, array.array('Q')
        self.first = np.fromfile(path, np.uint64) if path.exists() else None
        self._process = os.getpid()

    def add(self, *digests: int) -> None:
        self._new.extend(digests)
        if len(self._new) >= 2**16:
            self.flush()

    def flush(self) -> None:
        if self.first is None and os.getpid() == self._process:
            with self._path.open('ab') as file:
                self._new.tofile(file)
        del self._new[:]


class DigestSet(Digests):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        if self.first is not None:
            self.first.sort()

    def __contains__(self, value: int) -> bool:
        assert self.first is not None
        place = int(self.first.searchsorted(np.uint64(value)))
        return place < len(self.first) and int(self.first[place]) == value


def digest_of(values: Iterable[Any]) -> int:
    digest = xxhash.xxh3_64()
    for value in values:
        if isinstance(value, int | float | str):
            digest.update(repr(value).encode())
        elif (numbers := values_of(value)) is not None:
            flat = numbers.detach().cpu().resolve_conj().resolve_neg()
            flat = flat.clone(memory_format=torch.contiguous_format).view(-1)
            digest.update(flat.view(torch.uint8).numpy().data)
    return digest.intdigest()


def torch_generator(kwargs: dict[str, Any]) -> int:
    if kwargs.get('generator') is not None:
        return digest_of([kwargs['generator'].get_state()])
    states = [torch.get_rng_state()]
    if torch.cuda.is_initialized():
        states.append(torch.cuda.get_rng_state())
    return digest_of(states)


def other_generators() -> tuple[int, int]:
    numpy: Any = np.random.get_state()
    return hash(random.getstate()[1]), hash((int(numpy[1][0]), numpy[2]))
