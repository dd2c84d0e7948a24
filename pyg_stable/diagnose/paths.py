"""Lists the path and the backend that each layer took, and why no other."""
import contextlib
import dataclasses
from typing import Any

import torch
from tabulate import tabulate
from torch.nn import Module

from pyg_stable.diagnose.place import current_place
from pyg_stable.diagnose.watcher import in_backward
from torch_geometric._ops import BACKEND, Note, listen


@dataclasses.dataclass
class Choices:
    """What ran in one layer, over all its calls. Nothing is listed twice."""
    layer: str  # Its path in the model, and its class.
    paths: list[tuple[str, str]]  # A step and its path.
    backends: list[str]
    refused: list[tuple[str, str]]  # A path or a backend, and the reason.


class explain_paths:
    """Finds out which layers were fused or deterministic, on which backend,
    and why the others were not. Print it for a table, or read `layers`.

    Example:
        >>> with pyg_stable.explain_paths() as paths:
        ...     model(x, edge_index)
        >>> print(paths)
    """
    stopped_the_run = False

    def __init__(self) -> None:
        self._choices: dict[Module | str, Choices] = {}
        self._models: dict[Module, None] = {}  # The outermost ones, in order.
        self._of_compiled = Choices('', [], [], [])

    @property
    def layers(self) -> list[Choices]:
        return list(self._choices.values())

    def __enter__(self) -> 'explain_paths':
        self._stack = contextlib.ExitStack()
        # Code between compiled graphs may call it, and is compiled in turn.
        self._stack.enter_context(listen(torch.compiler.disable(self._add)))
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.close()

    def __repr__(self) -> str:
        if not self._choices:
            return ('Nothing was watched: no layer passed messages or '
                    'aggregated.')
        rows = [[
            layer.layer,
            _lines(layer.paths), '\n'.join(layer.backends),
            _lines(layer.refused)
        ] for layer in self.layers]
        table = tabulate(rows, ['layer', 'path', 'backend', 'not taken'])
        return f'What each layer ran:\n\n{table}'

    def _add(self, note: Note) -> None:
        modules = [
            m for ref in current_place().modules if (m := ref()) is not None
        ]
        self._models.update(dict.fromkeys(modules[-1:]))
        if note.step == BACKEND and note.is_compiled:
            choices = self._of_compiled  # A graph does not know its layers.
        elif note.layer is not None or modules:
            choices = self._of(modules[0] if note.layer is
                               None else note.layer)
        else:
            choices = self._of('backward' if in_backward() else 'no layer')

        _extend(choices.refused, note.refused.items())
        if note.step == BACKEND:
            _extend(choices.backends, [note.taken])
            return
        suffix = ', compiled' * note.is_compiled
        _extend(choices.paths, [(note.step, note.taken + suffix)])
        if note.is_compiled and note.taken.startswith('fused'):
            _extend(choices.backends, self._of_compiled.backends)
            _extend(choices.refused, self._of_compiled.refused)

    def _of(self, layer: Module | str) -> Choices:
        if layer not in self._choices:
            name = layer if isinstance(layer, str) else self._title(layer)
            self._choices[layer] = Choices(name, [], [], [])
        return self._choices[layer]

    def _title(self, layer: Module) -> str:
        for model in self._models:
            for name, module in model.named_modules():
                if module is layer and name:
                    return (f'{type(model).__name__}.{name} '
                            f'({type(layer).__name__})')
        return type(layer).__name__


def _extend(items: list, new: Any) -> None:
    items += [item for item in new if item not in items]


def _lines(pairs: list[tuple[str, str]]) -> str:
    return '\n'.join(map(': '.join, pairs))
