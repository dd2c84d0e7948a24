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
_TRAILER = re.compile(
    r'(Files|Requires|Supersedes|Upstream|Changelog|Patch): *(.*)')
_NAME = re.compile(r'[a-z0-9]+([-/][a-z0-9]+)*')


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
    folder: str = ''  # Below `patches/`. Names are unique without it.
    upstream: str = ''
    supersedes: list[str] = field(default_factory=list)

    @property
    def subject(self) -> str:
        return self.message.partition('\n')[0]

    @property
    def full_name(self) -> str:
        return f'{self.folder}/{self.name}' if self.folder else self.name

    @property
    def path(self) -> str:
        return f'patches/{self.full_name}.patch'

    def answers_to(self, name: str) -> bool:
        """Whether `name` is its own, or that of a folder that holds it."""
        return f"/{name.strip('/')}/" in f'/{self.full_name}/'

    def trailers(self) -> list[str]:
        lines = [f'Requires: {name}' for name in self.requires]
        lines += [f'Supersedes: {commit}' for commit in self.supersedes]
        if self.upstream:
            lines.append(f'Upstream: {self.upstream}')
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
        elif trailer[1] == 'Supersedes':
            patch.supersedes += trailer[2].split()
        elif trailer[1] == 'Upstream':
            patch.upstream = trailer[2]
        elif trailer[1] == 'Changelog':
            patch.changelog = trailer[2]
        else:
            patch.name = trailer[2].strip()
    if not _NAME.fullmatch(patch.name):
        raise ForkError(f"'{patch.name}' is not a patch name. Use lower-case "
                        f"words joined by hyphens.")
    patch.folder, _, patch.name = patch.name.rpartition('/')
    patch.message = '\n'.join(prose).strip()
    return patch


def parse(text: str, path: str) -> Patch:
    """Reads the file that lies at `path` in the repository."""
    name = path.removeprefix('patches/').removesuffix('.patch')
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


def patch_files(root: Path) -> dict[str, bytes]:
    return {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in sorted((root / 'patches').rglob('*.patch'))
    }


def load_patches(root: Path) -> list[Patch]:
    return in_order(
        parse(content.decode(), path)
        for path, content in patch_files(root).items())


def with_requirements(patches: list[Patch], names: set[str]) -> list[Patch]:
    """Returns the named ones of `patches`, and all that they require."""
    wanted = set(names)
    for patch in reversed(patches):
        if patch.name in wanted:
            wanted.update(patch.requires)
    return [patch for patch in patches if patch.name in wanted]


def in_order(patches: Iterable[Patch]) -> list[Patch]:
    """Sorts by name, but puts each patch after those that it requires."""
    by_name: dict[str, Patch] = {}
    for patch in patches:
        if (other := by_name.setdefault(patch.name, patch)) is not patch:
            raise ForkError(f"{other.path} and {patch.path} have one name. "
                            f"Rename one of them.")
    done: dict[str, Patch] = {}

    def visit(patch: Patch, trail: list[str]) -> None:
        if patch.name in trail:
            cycle = ' -> '.join([*trail, patch.name])
            raise ForkError(f"{patch.path} requires itself ({cycle}). "
                            f"Remove one of these 'Requires:' lines.")
        for name in patch.requires:
            if name not in by_name:
                raise ForkError(f"{patch.path} requires '{name}', but there "
                                f"is no such patch.")
            if name not in done:
                visit(by_name[name], [*trail, patch.name])
        done[patch.name] = patch

    for name in sorted(by_name):
        if name not in done:
            visit(by_name[name], [])
    return list(done.values())
