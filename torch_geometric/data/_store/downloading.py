r"""Runs a dataset's :meth:`download` once, and again if it did not end."""
import contextlib
import os
import os.path as osp
from collections.abc import Callable
from typing import Any

from torch_geometric.data._store.folders import waits_for_other_ranks
from torch_geometric.data._store.journal import Journal
from torch_geometric.io import _trust, fs
from torch_geometric.io._atomic import PREFIX, WATCHERS, is_within, remove


def download_once(dataset: Any, has_files: Callable[[], bool]) -> None:
    journal = Journal(dataset.raw_dir, dataset.root)
    _trust.distrust(journal.folder)
    # In this order: the journal is there before the first file is.
    if has_files() and (not journal.is_open() or journal.is_ours()):
        return

    def download() -> None:
        fs.makedirs(dataset.raw_dir, exist_ok=True)
        dataset.download()

    code = getattr(dataset.download, '__code__', None)
    is_empty = code is not None and not code.co_names + code.co_freevars
    if is_empty or waits_for_other_ranks(dataset, 'download'):
        return download()

    with journal.exclusive(dataset.log) as is_locked:
        if has_files() and not journal.is_open():
            return
        if not is_locked:
            with journal.flagged():
                return download()

        if journal.is_open():
            _undo(journal)
        else:
            journal.begin()
        WATCHERS.append(watcher := _Watcher(dataset, journal))
        try:
            download()
        except BaseException:
            _undo(journal)
            if not has_files():  # So that files can be put there by hand.
                journal.close()
            raise
        finally:
            WATCHERS.remove(watcher)
        journal.close()
        remove(journal.place('unfinished'))


def _undo(journal: Journal) -> None:
    r"""Keeps what was there before, and each file that arrived whole."""
    first, notes = journal.read()
    now = journal.listing()
    kept = set(first['before'])
    for note in notes:
        if osp.basename(note.get('temporary', '')).startswith(PREFIX):
            remove(note['temporary'])
        elif 'whole' in note and now.get(note['whole']) == note['state']:
            kept.add(note['whole'])
    journal.set_aside(journal.listing().keys() - kept, 'unfinished')


class _Watcher:
    def __init__(self, dataset: Any, journal: Journal) -> None:
        self._journal = journal
        self._top = osp.abspath(dataset.root)
        self._processed = ''
        with contextlib.suppress(AttributeError):  # It may be set later.
            self._processed = dataset.processed_dir

    def on_temporary(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._journal.note(temporary=path)

    def on_download(self, path: str) -> None:
        if is_within(path, self._journal.folder):
            state = os.stat(path)
            self._journal.note(whole=osp.relpath(path, self._journal.folder),
                               state=[state.st_size, state.st_mtime_ns])

    def on_arrival(self, source: str, target: str) -> None:
        r"""A file that poses as a processed one stays data."""
        if is_within(target, self._journal.folder):
            is_posing = self._processed and is_within(
                target, self._processed) and is_within(self._processed,
                                                       self._journal.folder)
        else:
            is_posing = is_within(target, self._top) and (
                f'{os.sep}processed' in target[len(self._top):]
                or self._processed and is_within(target, self._processed))
        if is_posing and osp.islink(source):
            raise ValueError(f"The archive would make '{target}' a link. Do "
                             f"not trust it")
        if is_posing:
            _trust.mark_downloaded(target)
