"""Finds runs of upstream's lines that a patch or a new module retypes."""
import re
from collections.abc import Iterator
from pathlib import Path

from tools.patches.assemble import own_modules
from tools.patches.base import PACKAGE, Base, split_lines
from tools.patches.patch import Patch

RUN_LENGTH = 3
# Lines that any author would write the same way.
_COMMONPLACE = re.compile(
    r'''
    \W* | (else|try|finally): | pass | Args: | \w+,  # Punctuation and names.
    | (from\ \S+\ )?import\ .* | @.*                 # Imports and decorators.
    | \w+:\ .*, | \)\ ->\ .*:                        # Parts of a signature.
''', re.VERBOSE)

Run = tuple[str, ...]


def find_retyped(root: Path, base: Base, patches: list[Patch]) -> list[str]:
    upstream = {
        run: path
        for path in base.files if path.endswith(('.py', '.jinja'))
        for run in _runs(base.lines(path))
    }
    ours = [(PACKAGE + path, split_lines(content))
            for path, content in own_modules(root).items()]
    ours += [(f'{patch.path} ({hunk.place})', hunk.lines) for patch in patches
             for hunk in patch.hunks]

    findings = []
    for place, lines in ours:
        run = next((run for run in _runs(lines) if run in upstream), None)
        if run is not None:
            findings.append(
                f"{place} retypes lines of upstream's {upstream[run]}, from "
                f"{run[0]!r} on. Leave them in place, and use a decorator, an "
                f"early return or a helper.")
    return findings


def _runs(lines: list[str]) -> Iterator[Run]:
    stripped = (line.strip() for line in lines)
    kept = [line for line in stripped if not _COMMONPLACE.fullmatch(line)]
    for start in range(len(kept) - RUN_LENGTH + 1):
        yield tuple(kept[start:start + RUN_LENGTH])
