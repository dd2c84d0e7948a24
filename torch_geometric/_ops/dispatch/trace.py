r"""Tells whoever listens which path and backend a call took, and why."""
import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch

BACKEND = 'back end'


class Note(NamedTuple):
    step: str  # A method of a layer, `'scatter'`, or `BACKEND`.
    taken: str
    refused: dict[str, str]  # The reason against each other choice.
    layer: torch.nn.Module | None  # If the caller knows it.
    is_compiled: bool = False


class _State:
    is_listening = False  # Compiled code has a guard on this alone.


class _Mailbox:
    r"""Compiled code can call no listener, but repeats what it stores."""


_listeners: list[Callable[[Note], None]] = []
_state, _mailbox = _State(), _Mailbox()


def is_listening() -> bool:
    return _state.is_listening


def note(step: str, taken: str, refused: dict[str, str],
         layer: torch.nn.Module | None = None,
         is_compiled: bool = False) -> None:
    if not _state.is_listening:
        return
    if not torch.compiler.is_compiling():
        _deliver(Note(step, taken, refused, layer, is_compiled))
    elif layer is not None and torch.compiler.is_dynamo_compiling():
        setattr(_mailbox, f'{id(layer)} {step} {taken}',
                (step, taken, refused, layer))


@contextlib.contextmanager
def listen(listener: Callable[[Note], None]) -> Iterator[None]:
    r"""Calls :obj:`listener` at each choice. Those of compiled layers come at
    the end, once each.
    """
    _listeners.append(listener)
    _state.is_listening = True
    try:
        yield
    finally:
        for key in list(vars(_mailbox)):
            _deliver(Note(*vars(_mailbox).pop(key), True))  # type: ignore
        _listeners.remove(listener)
        _state.is_listening = bool(_listeners)


def _deliver(note: Note) -> None:
    for listener in _listeners:
        listener(note)
