r"""Finds the folder that holds the graphs for a dataset's arguments."""
import inspect
import os
import os.path as osp
from pathlib import Path
from typing import Any

import torch.distributed

from torch_geometric.data._store.fingerprint import Parts, digest, fingerprint
from torch_geometric.data._store.journal import is_writable
from torch_geometric.data._store.manifest import MAX_NAMES, Entry
from torch_geometric.data._store.reads import Reads, value_of
from torch_geometric.io import _trust
from torch_geometric.io._atomic import is_within, local_path

_COLLECTIVES = ('barrier', 'broadcast', 'all_gather', 'all_reduce',
                'wait_for_everyone', 'synchronize')


class MovableDir(property):
    r"""A :obj:`processed_dir` that leads to the folder for the arguments."""
    def __get__(self, dataset: Any, cls: type | None = None) -> Any:
        folder = super().__get__(dataset, cls)
        if dataset is None or not isinstance(folder, (str, os.PathLike)):
            return folder
        usual, own = vars(dataset).get('_moved_dir', (None, None))
        if folder == usual:
            folder = own if isinstance(folder, str) else Path(own)
        _trust.trust(os.fspath(folder))
        return folder


def make_movable(cls: type) -> None:
    found = inspect.getattr_static(cls, 'processed_dir')
    if type(found) is property:
        movable = MovableDir(found.fget, found.fset, found.fdel)
        type.__setattr__(cls, 'processed_dir', movable)


def declared_names(dataset: Any) -> list[str]:
    start = len(osp.join(dataset.processed_dir, ''))
    return [
        osp.normpath(os.fspath(path)[start:])
        for path in dataset.processed_paths
    ]


def shaping_arguments(dataset: Any) -> list[str]:
    r"""What :meth:`process` reads, unless the files are named after it."""
    named = Reads(dataset, 'processed_file_names', 'processed_dir').chains
    return sorted(Reads(dataset, 'process').chains - named)


def parts_of(dataset: Any, arguments: list[str]) -> Parts:
    author = next(cls for cls in type(dataset).__mro__
                  if 'process' in vars(cls))
    values = {
        'class': author.__name__,
        'pre_transform': dataset.pre_transform,
        'pre_filter': dataset.pre_filter,
        'source': dataset._source_digest(),
    }
    values.update((f'self.{a}', value_of(dataset, a)) for a in arguments)
    return fingerprint(values, str(dataset.root))


def differences(dataset: Any,
                entries: list[Entry]) -> tuple[Entry | None, Parts]:
    r"""Returns an entry that made the dataset's files in another way, and
    the parts that differ.
    """
    names = set(declared_names(dataset)[:MAX_NAMES]) if entries else set()
    for entry in reversed(entries):
        if names & set(entry.files):
            now = parts_of(dataset, entry.arguments)
            if changed := {
                    path: now.get(path, '')
                    for path, part in entry.parts.items()
                    if now.get(path) != part
            }:
                return entry, changed
    return None, {}


def move(dataset: Any, usual: Any, entry: Entry, changed: Parts) -> None:
    r"""Points the dataset to a folder of its own. The token ties that to the
    first one, so removing the first makes all of them out of date.
    """
    own = f"{os.fspath(usual).rstrip('/')}-{digest(entry.token, changed)[:10]}"
    dataset._moved_dir = (usual, own)


def why_immovable(dataset: Any, usual: Any) -> str | None:
    r"""Says why the dataset cannot process into the folder it points to."""
    own = os.fspath(dataset.processed_dir)
    if own == os.fspath(usual) or not all(
            is_within(path, own) for path in dataset.processed_paths):
        return "its 'processed_dir' cannot be changed"
    if is_within(dataset.root, usual):
        return 'its processed files are in its root'
    if (local := local_path(own)) is not None and not is_writable(local):
        return 'its folder is read-only'
    reads = Reads(dataset, 'process', 'get', '__init__')
    values = [value_of(dataset, chain) for chain in reads.chains]
    if any(
            osp.basename(usual) in word.split('/') and ' ' not in word
            for word in reads.words) or any(
                isinstance(value, (str, os.PathLike))
                and is_within(os.fspath(value), usual) for value in values):
        return "it names that folder without 'self.processed_dir'"
    return None


def waits_for_other_ranks(dataset: Any, method: str) -> bool:
    r"""Such code shares the work itself, and would hang behind a lock."""
    return (torch.distributed.is_available()
            and torch.distributed.is_initialized() and any(
                word.startswith(_COLLECTIVES)
                for word in Reads(dataset, method).words))
