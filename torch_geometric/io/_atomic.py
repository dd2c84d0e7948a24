r"""Writes under a temporary name, which becomes the real one when whole."""
import contextlib
import os
import os.path as osp
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO, Protocol
from uuid import uuid4

import fsspec
from fsspec.implementations.local import LocalFileSystem

PREFIX = '.pyg-'  # Of all that we keep beside a user's files.


class Watcher(Protocol):
    def on_temporary(self, path: str) -> None:
        ...

    def on_arrival(self, source: str, target: str) -> None:
        ...

    def on_download(self, path: str) -> None:
        ...


WATCHERS: list[Watcher] = []


def local_path(path: str) -> str | None:
    r"""Returns the absolute path, or :obj:`None` if it is not on a disk."""
    path = os.fspath(path)
    if '://' not in path and '::' not in path:
        return osp.abspath(osp.expanduser(path))
    system, plain = fsspec.core.url_to_fs(path)
    return plain if isinstance(system, LocalFileSystem) else None


def is_within(path: str, folder: str) -> bool:
    path, folder = osp.abspath(path), osp.abspath(folder)
    return path == folder or path.startswith(osp.join(folder, ''))


def remove(path: str) -> None:
    if osp.isdir(path) and not osp.islink(path):
        shutil.rmtree(path)
    elif osp.lexists(path):
        os.unlink(path)


@contextlib.contextmanager
def temporary(folder: str) -> Iterator[str]:
    r"""Yields a new name in the folder, and removes what is left under it."""
    os.makedirs(folder, exist_ok=True)
    path = osp.join(folder, f'{PREFIX}part-{uuid4().hex}')
    for watcher in WATCHERS:
        watcher.on_temporary(path)
    try:
        yield path
    finally:
        remove(path)


@contextlib.contextmanager
def whole_file(path: str) -> Iterator[IO[bytes]]:
    r"""Opens a file for writing. After an error, the old one is unchanged."""
    if (target := local_path(path)) is None:
        # Not every file system can rename, or drop what it has begun.
        with tempfile.TemporaryFile() as draft:
            yield draft
            draft.seek(0)
            with fsspec.open(path, 'wb') as file:
                shutil.copyfileobj(draft, file)
        return

    if osp.exists(target) and not osp.isfile(target):  # A device or a pipe.
        with open(target, 'wb') as file:
            yield file
        return

    real = osp.realpath(target)
    with temporary(osp.dirname(real)) as part:
        with open(part, 'wb') as file:
            yield file
        if osp.exists(real):
            shutil.copymode(real, part)
        for watcher in WATCHERS:
            watcher.on_arrival(part, target)
        os.replace(part, real)


@contextlib.contextmanager
def whole_tree(folder: str) -> Iterator[str]:
    r"""Yields an empty folder, whose content then moves into the given one."""
    folder = osp.abspath(folder)
    with temporary(folder) as draft:
        os.mkdir(draft)
        yield draft
        for parent, folders, files in os.walk(draft):
            for name in [*folders, *files]:
                source = osp.join(parent, name)
                if name.startswith(PREFIX):  # It would pass for our record.
                    remove(source)
                elif osp.islink(source) or not osp.isdir(source):
                    for watcher in WATCHERS:
                        watcher.on_arrival(source,
                                           folder + source[len(draft):])
        _merge(draft, folder)


def _merge(source: str, target: str) -> None:
    for entry in list(os.scandir(source)):
        path = osp.join(target, entry.name)
        if entry.is_dir(follow_symlinks=False) and osp.isdir(path):
            _merge(entry.path, path)
        elif osp.isdir(path):
            raise IsADirectoryError(f"'{path}' is a file in the archive")
        else:
            shutil.move(entry.path, path)


def member_path(path: str, folder: str) -> str:
    r"""Returns where a member of an archive goes, if that is in the folder."""
    if not is_within(path, folder) or PREFIX in path[len(str(folder)):]:
        raise ValueError(f"The archive would write '{path}', which is not one "
                         f"of its own files in '{folder}'. Do not trust it")
    return path
