"""The patch format: reading, writing and ordering. See CONTRIBUTING.md."""
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tools import ForkError

_HEADER = re.compile(r'@@ (?:insert after (?P<after>\d+)|'
                     r'(?:replace|delete) (?P<first>\d+)(?:-(?P<last>\d+))?)'
                     r'(?: in (?P<scope>\S+))? \[(?P<digest>[0-9a-f]{8})\]')
_TRAILER = re.compile(r'(Files|Requires|Changelog|Patch): *(.*)')
_NAME = re.compile(r'[a-z0-9]+(-[a-z0-9]+)*')


@dataclass
class Hunk:
    """Puts `lines` in the place of ``base[start:stop]`` of one file."""
    path: str
    start: int
    stop: int
    scope: str
    digest: str
    lines: list[str] = field(default_factory=list)

    @property
    def place(self) -> str:
        if self.start == self.stop:
            place = f'insert after {self.start}'
        else:
            place = f"{'replace' if self.lines else 'delete'} {self.start + 1}"
            if self.stop > self.start + 1:
                place += f'-{self.stop}'
        return f'{place} in {self.scope}' if self.scope else place


@dataclass
class Patch:
    """One topic: edits to upstream's files, and the new files they need."""
    name: str
    message: str
    changelog: str = ''
    requires: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    hunks: list[Hunk] = field(default_factory=list)

    @property
    def subject(self) -> str:
        return self.message.partition('\n')[0]

    @property
    def path(self) -> str:
        return f'patches/{self.name}.patch'

    def trailers(self) -> list[str]:
        lines = [f'Requires: {name}' for name in self.requires]
        if self.changelog:
            lines.append(f'Changelog: {self.changelog}')
        return lines


def place_digest(lines: list[str], start: int, stop: int) -> str:
    """Identifies ``lines[start:stop]`` and one line on either side."""
    text = '\n'.join(lines[max(start - 1, 0):stop + 1])
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def parse_message(text: str, name: str) -> Patch:
    """Reads a patch's head or a commit's message into a patch."""
    patch, prose = Patch(name, ''), []
    for line in text.split('\n'):
        trailer = _TRAILER.fullmatch(line)
        if trailer is None:
            prose.append(line)
        elif trailer[1] == 'Files':
            patch.files += trailer[2].replace(',', ' ').split()
        elif trailer[1] == 'Requires':
            patch.requires += trailer[2].replace(',', ' ').split()
        elif trailer[1] == 'Changelog':
            patch.changelog = trailer[2]
        else:
            patch.name = trailer[2].strip()
    if not _NAME.fullmatch(patch.name):
        raise ForkError(f"'{patch.name}' is not a patch name. Use lower-case "
                        f"words joined by hyphens.")
    patch.message = '\n'.join(prose).strip()
    return patch


def parse(text: str, name: str) -> Patch:
    lines = text.rstrip('\n').split('\n')
    body = next((i for i, line in enumerate(lines) if line.startswith('--- ')),
                len(lines))
    patch = parse_message('\n'.join(lines[:body]), name)
    path, hunk = '', None
    for number, line in enumerate(lines[body:], start=body + 1):
        if line.startswith('--- '):
            path, hunk = line[4:], None
        elif header := _HEADER.fullmatch(line):
            hunk = _parse_hunk(header, path)
            patch.hunks.append(hunk)
        elif line.startswith('+') and hunk is not None:
            hunk.lines.append(line[1:])
        elif line:
            raise ForkError(f"{patch.path}:{number}: cannot read {line!r}. "
                            f"Restore the patch from git, and change it with "
                            f"'make work' and 'make save'.")
    return patch


def _parse_hunk(header: re.Match[str], path: str) -> Hunk:
    if header['after'] is not None:
        start = stop = int(header['after'])
    else:
        start = int(header['first']) - 1
        stop = int(header['last'] or header['first'])
    return Hunk(path, start, stop, header['scope'] or '', header['digest'])


def render(patch: Patch) -> str:
    lines = [patch.message, '']
    lines += [f'Files: {path}' for path in patch.files] + patch.trailers()
    path = None
    for hunk in patch.hunks:
        if hunk.path != path:
            path = hunk.path
            lines += ['', f'--- {path}']
        lines.append(f'@@ {hunk.place} [{hunk.digest}]')
        lines += [f'+{line}' for line in hunk.lines]
    return '\n'.join(lines).rstrip('\n') + '\n'


def load_patches(root: Path) -> list[Patch]:
    return in_order(
        parse(path.read_text(encoding='utf-8'), path.stem)
        for path in (root / 'patches').glob('*.patch'))


def in_order(patches: Iterable[Patch]) -> list[Patch]:
    """Sorts by name, but puts each patch after those that it requires."""
    by_name = {patch.name: patch for patch in patches}
    done: dict[str, Patch] = {}

    def visit(patch: Patch, trail: list[str]) -> None:
        if patch.name in trail:
            cycle = ' -> '.join([*trail, patch.name])
            raise ForkError(f"{patch.path} requires itself ({cycle}). "
                            f"Remove one of these 'Requires:' lines.")
        for name in patch.requires:
            if name not in by_name:
                raise ForkError(f"{patch.path} requires '{name}', but there "
                                f"is no patches/{name}.patch.")
            if name not in done:
                visit(by_name[name], [*trail, patch.name])
        done[patch.name] = patch

    for name in sorted(by_name):
        if name not in done:
            visit(by_name[name], [])
    return list(done.values())
