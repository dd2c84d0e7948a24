r"""Runs a dataset's :meth:`process` once for each set of arguments."""
import contextlib
import os
import os.path as osp
import time
from collections.abc import Callable, Sized
from typing import Any

from torch_geometric.data._store import folders
from torch_geometric.data._store.fingerprint import Parts, digest
from torch_geometric.data._store.journal import (
    Journal,
    Listing,
    is_whole_archive,
)
from torch_geometric.data._store.manifest import (
    MAX_NAMES,
    NOTES,
    Entry,
    read_manifest,
    write_manifest,
)
from torch_geometric.data._store.reads import value_of
from torch_geometric.io import _trust
from torch_geometric.io._atomic import remove

# A reload keeps a copy of the declared files, and of this much of the others.
MAX_OTHER_BYTES = 2**30


def process_once(dataset: Any, has_files: Callable[[], bool]) -> None:
    vars(dataset).pop('_moved_dir', None)
    usual = dataset.processed_dir
    _trust.trust(usual)
    entry, changed = _prepare(dataset, has_files)
    if entry is None:
        return

    is_only_opened = all(_is_left_out(dataset, entry, p) for p in changed)
    shown = ', '.join(sorted({_shown(path) for path in changed})[:3])
    while entry is not None:
        folders.move(dataset, usual, entry, changed)
        if not has_files() and (why := folders.why_immovable(dataset, usual)):
            del dataset._moved_dir
            if is_only_opened or dataset.force_reload:
                break
            raise RuntimeError(
                f"'{usual}' was processed with another {shown}, and the "
                f"dataset cannot keep both, since {why}. Pass another 'root', "
                f"or 'force_reload=True' to replace the old graphs")
        if dataset.force_reload and not has_files():
            del dataset._moved_dir
            break
        try:
            entry, changed = _prepare(dataset, has_files)
        except Exception:
            if not is_only_opened:
                raise
            # As in `MyDataset(root)` after `MyDataset(root, data_list)`.
            with contextlib.suppress(OSError):
                os.rmdir(dataset.processed_dir)
            del dataset._moved_dir
            break
    if entry is not None:
        _prepare(dataset, has_files, compare=False)


def _is_left_out(dataset: Any, entry: Entry, path: str) -> bool:
    values = [
        value_of(dataset, name) for name in entry.arguments
        if f'{path}.'.startswith(f'self.{name}.')
    ]
    return any(value is None or isinstance(value, Sized) and len(value) == 0
               for value in values)


def _shown(path: str) -> str:
    return repr(path.removeprefix('self.').partition('.')[0])


def _prepare(dataset: Any, has_files: Callable[[], bool],
             compare: bool = True) -> tuple[Entry | None, Parts]:
    r"""Makes the folder ready, unless it holds other graphs."""
    started = time.time_ns()
    folder = dataset.processed_dir
    journal = Journal(folder, dataset.root)

    def look(is_forced: bool) -> tuple[Entry | None, Parts] | None:
        is_whole = not is_forced and has_files()
        if journal.is_open() and not journal.is_ours():
            return None
        entries = _entries(dataset)
        found = folders.differences(dataset, entries if compare else [])
        if found[0] is None and is_whole and not entries:
            dataset._compare_notes()
        return found if found[0] is not None or is_whole else None

    if found := look(dataset.force_reload):
        return found
    if folders.waits_for_other_ranks(dataset, 'process'):
        dataset._process_now()  # No rank knows when the others have ended.
        return None, {}

    with journal.exclusive(dataset.log) as is_locked:
        if is_locked and journal.is_open():
            _undo(journal)
        elif journal.is_local and journal.is_open() and not journal.is_ours():
            raise RuntimeError(
                f"The processing of '{folder}' has not ended, and cannot be "
                f"finished from here. Open it once with the right to write")
        note = osp.join(journal.folder, NOTES[0])
        # Processes that reload together do it once.
        is_new = osp.exists(note) and os.stat(note).st_mtime_ns > started
        if found := look(dataset.force_reload and not is_new):
            return found
        if is_locked:
            _process_in_journal(dataset, journal)
        else:
            with journal.flagged():
                _process(dataset, folders.shaping_arguments(dataset))
    return None, {}


def _entries(dataset: Any) -> list[Entry]:
    try:
        return read_manifest(dataset.processed_dir)
    except RuntimeError:
        if dataset.force_reload:
            return []
        raise


def _process_in_journal(dataset: Any, journal: Journal) -> None:
    arguments = folders.shaping_arguments(dataset)
    declared = folders.declared_names(dataset)
    # What an interrupted run has saved is there again for the same work.
    resumed = 'resumed-' + digest(declared[:1],
                                  folders.parts_of(dataset, arguments))
    backups = [*NOTES]
    if dataset.force_reload:
        remove(journal.place(resumed))
        backups += declared + _smallest(journal.listing())
    before = journal.begin(backups, resumed=resumed, declared=declared,
                           is_reload=dataset.force_reload)
    try:
        journal.bring_back(resumed)
        _process(dataset, arguments, lambda: _changed(journal, before))
    except BaseException:
        dataset._close_files()
        _undo(journal)
        raise
    journal.close()
    for place in ('unfinished', resumed):
        remove(journal.place(place))


def _process(dataset: Any, arguments: list[str],
             find_written: Callable[[], set[str]] | None = None) -> None:
    folder = dataset.processed_dir
    entries = _entries(dataset)
    parts = folders.parts_of(dataset, arguments)
    dataset._process_now()

    declared = folders.declared_names(dataset)
    written = set(declared) if find_written is None else find_written()
    written -= {*NOTES}
    if not written >= set(declared):  # Other arguments make the other files.
        arguments = []
    after = folders.parts_of(dataset, arguments)
    # What the work has changed is its state, and no setting.
    parts = {
        path: part
        for path, part in parts.items() if after.get(path) == part
    }
    files = [name for name in declared if name in written][:MAX_NAMES]
    files += sorted(written - set(declared))[:MAX_NAMES]
    for entry in entries:
        entry.files = [name for name in entry.files if name not in written]
    entries = [entry for entry in entries if entry.files]
    write_manifest(folder, [*entries, Entry(files, arguments, parts)])
    _trust.unmark(folder, written)


def _changed(journal: Journal, before: Listing) -> set[str]:
    return {
        name
        for name, state in journal.listing().items()
        if name not in before or state != before[name]
    }


def _smallest(listing: Listing) -> list[str]:
    sizes = sorted(
        (state[0], name) for name, state in listing.items() if state)
    names, total = [], 0
    for size, name in sizes:
        if (total := total + size) <= MAX_OTHER_BYTES:
            names.append(name)
    return names


def _undo(journal: Journal) -> None:
    facts, _ = journal.read()
    before, now = facts['before'], journal.listing()
    if osp.isdir(journal.folder):  # Else its user has removed it since.
        lost = journal.restore(name for name, state in before.items()
                               if state is not None and now.get(name) != state)
        new = now.keys() - before.keys()
        if lost and facts['is_reload']:  # Old and new files must not mix.
            journal.set_aside(
                now.keys() & before.keys() & {*facts['declared']},
                'unfinished')
        whole = {
            name
            for name in new - {*NOTES}
            if is_whole_archive(osp.join(journal.folder, name))
        }
        journal.set_aside(whole, facts['resumed'])
        journal.set_aside(new - whole, 'unfinished')
    journal.close()
