r"""Makes the work on a folder exclusive, and undoes it if it does not end.

A dataset's code writes where it likes, so the work is done in place. The
journal lists what the folder held before, and exists until the work is whole.
"""
import contextlib
import json
import os
import os.path as osp
import shutil
import sys
import threading
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

import filelock

from torch_geometric.io import fs
from torch_geometric.io._atomic import PREFIX, is_within, local_path, remove

FORMAT = 1

Listing = dict[str, list[int] | None]  # Size and time, or `None` for a folder.

_held = threading.local()


class Journal:
    def __init__(self, folder: str, root: str) -> None:
        self.is_local = (local := local_path(folder)) is not None
        self.folder = local or os.fspath(folder).rstrip('/')
        parent, name = osp.split(self.folder)
        # Beside the folder, which its dataset may list, remove or replace.
        if self.is_local and not is_within(parent, root):
            parent = self.folder
        self.home = osp.join(parent, PREFIX + name)
        self._path = osp.join(self.home, 'journal')

    def is_open(self) -> bool:
        r"""Whether work is going on, or was interrupted."""
        return (osp.exists if self.is_local else fs.exists)(self._path)

    @contextlib.contextmanager
    def exclusive(self, log: bool) -> Iterator[bool]:
        r"""Waits for other processes, and yields whether it holds the lock."""
        held = vars(_held).setdefault('folders', set())
        if self.folder in held or (lock := self._acquire(log)) is None:
            yield False
            return
        held.add(self.folder)
        try:
            yield True
        finally:
            held.discard(self.folder)
            lock.release()

    def is_ours(self) -> bool:
        r"""Whether the work itself opens another dataset in the folder."""
        return self.folder in vars(_held).get('folders', ())

    def _acquire(self, log: bool) -> Any:
        if not self.is_local:
            return None
        lock = filelock.FileLock(osp.join(self.home, 'lock'))
        try:
            os.makedirs(self.home, exist_ok=True)
            try:
                lock.acquire(timeout=0)
            except filelock.Timeout:
                if log:
                    print(f"Waiting for another process in '{self.folder}'",
                          file=sys.stderr)
                lock.acquire()
        except NotImplementedError:  # A file system without locks.
            return None
        except OSError:
            if is_writable(self.home):
                raise
            return None
        return lock

    @contextlib.contextmanager
    def flagged(self) -> Iterator[None]:
        r"""All that a remote folder gets: the next run repeats the work."""
        is_remote = not self.is_local
        if is_remote:
            fs.makedirs(self.home)
            fs.get_fs(self._path).pipe_file(self._path, b'')
        yield
        if is_remote:
            fs.rm(self._path)

    def begin(self, backups: Iterable[str] = (), **facts: Any) -> Listing:
        before = self.listing()
        remove(self.place('backup'))
        for name in before.keys() & set(backups):
            if before[name] is not None:
                _transfer(shutil.copy2, self.folder, self.place('backup'),
                          name)
        with open(self.place('draft'), 'w') as file:
            print(json.dumps(dict(facts, format=FORMAT, before=before)),
                  file=file)
        os.replace(self.place('draft'), self._path)
        return before

    def note(self, **fact: Any) -> None:
        with open(self._path, 'a') as file:
            print(json.dumps(fact), file=file)

    def read(self) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        with open(self._path) as file:  # A last line may be cut.
            first, *notes = map(json.loads, file.read().split('\n')[:-1])
        return first, notes

    def close(self) -> None:
        remove(self._path)
        remove(self.place('backup'))

    def place(self, name: str) -> str:
        return osp.join(self.home, name)

    def listing(self) -> Listing:
        return list_files(self.folder)

    def restore(self, names: Iterable[str]) -> set[str]:
        r"""Puts the backups back, and returns the names that have none."""
        missing = set()
        for name in names:
            if osp.exists(osp.join(self.place('backup'), name)):
                _transfer(shutil.move, self.place('backup'), self.folder, name)
            else:
                missing.add(name)
        return missing

    def set_aside(self, names: Iterable[str], place: str) -> None:
        for name in sorted(names, reverse=True):  # Files before their folder.
            path = osp.join(self.folder, name)
            if osp.basename(name).startswith(PREFIX):
                remove(path)
            elif osp.islink(path) or not osp.isdir(path):
                _transfer(shutil.move, self.folder, self.place(place), name)
            elif not os.listdir(path):
                os.rmdir(path)

    def bring_back(self, place: str) -> None:
        for name, state in list_files(self.place(place)).items():
            if state and not osp.lexists(osp.join(self.folder, name)):
                _transfer(shutil.move, self.place(place), self.folder, name)


def list_files(folder: str, prefix: str = '') -> Listing:
    found: Listing = {}
    for entry in os.scandir(folder) if osp.isdir(folder) else ():
        name = prefix + entry.name
        if entry.name.startswith(PREFIX) and '-part-' not in entry.name:
            continue
        if entry.is_dir(follow_symlinks=False):
            found[name] = None
            found.update(list_files(entry.path, name + os.sep))
        else:
            state = entry.stat(follow_symlinks=False)
            found[name] = [state.st_size, state.st_mtime_ns]
    return found


def is_whole_archive(path: str) -> bool:
    r"""True of what :obj:`torch.save` has written to its end."""
    if not osp.isfile(path) or osp.basename(path).startswith(PREFIX):
        return False
    with open(path, 'rb') as file:
        return file.read(2) == b'PK' and zipfile.is_zipfile(file)


def is_writable(path: str) -> bool:
    while not osp.exists(path):
        path = osp.dirname(path)
    return os.access(path, os.W_OK)


def _transfer(how: Any, source: str, target: str, name: str) -> None:
    os.makedirs(osp.dirname(osp.join(target, name)), exist_ok=True)
    how(osp.join(source, name), osp.join(target, name))
