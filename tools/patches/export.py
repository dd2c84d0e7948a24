"""Turns a patch, with those it requires, into commits on a PyG checkout."""
import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tools import ForkError
from tools.git import IDENTITY, git
from tools.patches.assemble import apply_patches, write_tree
from tools.patches.base import PACKAGE, Base
from tools.patches.patch import Patch, load_patches, with_requirements


class NotNeeded(ForkError):
    """Upstream already has a patch's edits."""


def names_in(patches: list[Patch], name: str) -> list[str]:
    """Returns the patch of that name, or the patches of that folder."""
    names = [patch.name for patch in patches if patch.answers_to(name)]
    if not names:
        raise ForkError(f"There is no patch named '{name}', and no such "
                        f"folder. See patches/.")
    return names


class Clone:
    """A scratch clone, so that the given checkout is only read."""
    def __init__(self, upstream: Path, path: Path) -> None:
        self.upstream, self.path = upstream.resolve(), path
        if not (upstream / PACKAGE).is_dir() or not (upstream /
                                                     '.git').exists():
            raise ForkError(f"{upstream} is not a git checkout of PyG. Give "
                            f"its folder as UPSTREAM=DIR.")
        self.head = git(upstream, 'rev-parse', 'HEAD').decode().strip()
        git(path, 'clone', '--quiet', '--shared', '--no-checkout',
            str(self.upstream), '.')

    def git(self, *args: str) -> str:
        return git(self.path, *IDENTITY, *args).decode().strip()

    def reset(self, commit: str) -> None:
        self.git('checkout', '--quiet', '--force', '--detach', commit)
        self.git('clean', '--quiet', '--force', '-d')

    def build(self, root: Path, base: Base, name: str) -> None:
        """Leaves a commit for each patch on top of upstream's head."""
        patches = load_patches(root)
        wanted = set(names_in(patches, name))
        chain = with_requirements(patches, wanted)
        self.reset(self.head)
        edited = apply_patches(base, chain)
        write_tree({path: base.files[path] for path in edited},
                   self.path / PACKAGE)  # yapf: disable
        self._commit('The base')
        on_base = []
        for i, patch in enumerate(chain):
            write_tree(apply_patches(base, chain[:i + 1]), self.path / PACKAGE)
            write_tree({f: (root / f).read_bytes() for f in patch.files},
                       self.path)  # yapf: disable
            on_base.append(self._commit(patch.message))

        self.reset(self.head)
        needed = {
            patch.name
            for patch, commit in zip(chain, on_base, strict=True)
            if self._pick(patch, commit)
        }
        if not needed & wanted:
            paths = ', '.join(p.path for p in chain if p.name in wanted)
            raise NotNeeded(f"The checkout no longer needs {paths}.")

    def _pick(self, patch: Patch, commit: str) -> bool:
        """Returns whether the checkout still needed the patch."""
        try:
            for superseded in patch.supersedes:
                self._undo(superseded, patch)
            self.git('cherry-pick', '--no-commit', commit)
        except ForkError:
            files = self.git('diff', '--name-only', '--diff-filter=U').split()
            raise ForkError(f"{patch.path} conflicts with the checkout in "
                            f"{', '.join(files)}.") from None

        if not self.git('diff', '--cached', '--name-only', '--', PACKAGE):
            self.git('reset', '--quiet', '--hard')
            return False
        log = self.path / 'CHANGELOG.md'
        log.write_text(_with_entry(log.read_text(), patch.changelog))
        self._commit(patch.message)
        return True

    def _undo(self, commit: str, patch: Patch) -> None:
        """Reverts `commit` in the patch's files, if the checkout has it."""
        if commit not in self.git('rev-list', self.head).split():
            return
        paths = {PACKAGE + hunk.path for hunk in patch.hunks}
        with tempfile.TemporaryDirectory() as folder:
            diff = str(Path(folder, 'undo.diff'))
            self.git('diff-tree', '--patch', f'--output={diff}', commit,
                     f'{commit}~', '--', *paths)
            self.git('apply', '--3way', diff)

    def _commit(self, message: str) -> str:
        self.git('add', '--all')
        self.git('commit', '--quiet', '--allow-empty', '--no-verify',
                 '--no-gpg-sign', '--message', message)
        return self.git('rev-parse', 'HEAD')

    def format_patches(self, folder: Path) -> list[str]:
        return self.git('format-patch', '--output-directory',
                        str(folder.resolve()), self.head).splitlines()


@contextlib.contextmanager
def scratch_clone(upstream: Path) -> Iterator[Clone]:
    with tempfile.TemporaryDirectory() as folder:
        yield Clone(upstream, Path(folder))


def export(root: Path, base: Base, name: str, upstream: Path,
           branch: str | None) -> str:
    with scratch_clone(upstream) as clone:
        clone.build(root, base, name)
        if branch is None:
            folder = root / 'build' / 'export' / name.strip('/')
            for old in folder.glob('*.patch'):
                old.unlink()
            return '\n'.join(clone.format_patches(folder))
        if git(upstream, 'branch', '--list', branch):
            raise ForkError(f"{upstream} has a branch '{branch}' already. "
                            f"Choose another name.")
        git(upstream, 'fetch', '--quiet', str(clone.path),
            f'HEAD:refs/heads/{branch}')
        return f"Made the branch '{branch}' in {upstream}."


def _with_entry(changelog: str, entry: str) -> str:
    verb = entry.split()[0]
    section = verb if verb in ('Added', 'Fixed') else 'Changed'
    # The first such heading is that of the unreleased changes.
    heading = re.search(rf'^### {section}\n\n(?=(#)?)', changelog,
                        re.MULTILINE)
    if heading is None:
        raise ForkError(f"CHANGELOG.md has no section '{section}'.")
    gap = '\n' if heading[1] else ''
    return (f'{changelog[:heading.end()]}- {entry}\n{gap}'
            f'{changelog[heading.end():]}')
