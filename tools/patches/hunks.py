"""Turns edited files back into hunks that are addressed against the base."""
import ast
import difflib
from collections.abc import Iterator
from dataclasses import dataclass

from tools import ForkError
from tools.patches.patch import Hunk, place_digest


def make_hunks(path: str, base: list[str], edited: list[str]) -> list[Hunk]:
    return [
        Hunk(path, start, stop, _scope(path, base, start, stop),
             place_digest(base, start, stop), lines)
        for start, stop, lines in _differences(base, edited)
    ]


@dataclass
class _Line:
    text: str
    added_by: str | None = None
    removed_by: str | None = None


class FileHistory:
    """Follows one file through commits, noting which patch owns each line."""
    def __init__(self, path: str, base: list[str]) -> None:
        self._path = path
        self._base = base
        self._lines = [_Line(text) for text in base]

    def record(self, name: str, edited: list[str]) -> None:
        """Credits the step from the last version to `edited` to a patch."""
        visible = [
            i for i, line in enumerate(self._lines) if line.removed_by is None
        ]
        current = [self._lines[i].text for i in visible]
        visible.append(len(self._lines))
        for start, stop, added in reversed(list(_differences(current,
                                                             edited))):
            for i in visible[start:stop]:
                self._remove(self._lines[i], name)
            # Before any lines that are gone, since their stand-ins follow.
            at = visible[stop - 1] + 1 if stop > 0 else 0
            self._lines[at:at] = [_Line(text, name) for text in added]

    def hunks(self, name: str) -> list[Hunk]:
        """Returns what one patch, alone, does to the base."""
        alone = [
            line.text for line in self._lines
            if line.added_by in (None, name) and line.removed_by != name
        ]
        return make_hunks(self._path, self._base, alone)

    def _remove(self, line: _Line, name: str) -> None:
        if line.added_by not in (None, name):
            raise ForkError(
                f"The patches '{name}' and '{line.added_by}' "
                f"overlap in {self._path}: the first changes the second's "
                f"line {line.text.strip()!r}. Commit that change as a "
                f"'--fixup' of '{line.added_by}'.")
        line.removed_by = name


def _differences(old: list[str],
                 new: list[str]) -> Iterator[tuple[int, int, list[str]]]:
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    for tag, start, stop, new_start, new_stop in matcher.get_opcodes():
        if tag != 'equal':
            yield start, stop, new[new_start:new_stop]


def _scope(path: str, lines: list[str], start: int, stop: int) -> str:
    """Names the class and function around a place, for the reader."""
    if not path.endswith('.py'):
        return ''
    number = start + 1 if stop > start else start
    names, body = [], ast.parse('\n'.join(lines)).body
    while True:
        for node in body:
            if (isinstance(node, ast.ClassDef | ast.FunctionDef)
                    and node.lineno <= number <= (node.end_lineno or 0)):
                names.append(node.name)
                body = node.body
                break
        else:
            return '.'.join(names)
