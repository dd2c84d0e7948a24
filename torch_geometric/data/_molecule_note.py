r"""Carries the note of :func:`from_rdmol` through collating and saving.

It holds what the features of a molecule cannot, such as isotopes. It is no
attribute, so that the graphs keep their keys and mix with any others.
"""
from collections.abc import Iterable
from typing import Any

NOTE = '_molecule'  # A string, or a list with the note of each graph.


def note_of(data: Any) -> Any:
    store = getattr(data, '__dict__', {}).get('_store')
    return None if store is None else vars(store).get(NOTE)


def join_notes(batch: Any, graphs: Iterable[Any]) -> None:
    if any(notes := [note_of(data) for data in graphs]):
        setattr(batch, NOTE, notes)


def set_note(data: Any, notes: Any, index: int) -> None:
    if isinstance(notes, list) and index < len(notes) and notes[index]:
        setattr(data, NOTE, notes[index])


def pick_notes(batch: Any, stored: Any, indices: Iterable[int]) -> None:
    if isinstance(notes := note_of(stored), list):
        picked = [notes[i] if i < len(notes) else None for i in indices]
        setattr(batch, NOTE, picked)


def dict_with_note(data: Any) -> dict[str, Any]:
    note = note_of(data)
    return data.to_dict() if note is None else {**data.to_dict(), NOTE: note}
