"""Moves the patches onto a newer base.

The work is done in a tree of its own, and the result is a new branch. Each
step is a commit, so an interrupted run goes on where it stopped.
"""
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from tools import ForkError
from tools.git import IDENTITY, git, require_committed
from tools.patches.assemble import write_tree
from tools.patches.base import (
    DIGEST,
    NAME,
    PACKAGE,
    REQUIREMENT,
    VERSION,
    Base,
    Tree,
    name_of,
    read_base,
    tree_digest,
)
from tools.patches.mirrors import find_changed_mirrors
from tools.patches.patch import load_patches, parse_message
from tools.patches.save import read_patches, saved_files
from tools.patches.worktree import WorkTree

FOLDER = '.rebase'
_MARKER = '^(<{7}|>{7}) '


class Release(NamedTuple):
    name: str
    version: str
    base: Base


def fetch_release(requirement: str) -> Release:
    """Takes the path of a wheel, or what pip can download as one."""
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable, '-m', 'pip', 'download', '--no-deps',
            '--only-binary=:all:', '--dest', folder, '--', requirement
        ]
        result = subprocess.run(command, text=True, capture_output=True)
        if result.returncode != 0:
            reason = result.stderr.strip().rpartition('\n')[2]
            raise ForkError(f"pip found no wheel for '{requirement}' "
                            f"({reason}). Give ONTO=pyg-nightly, a version "
                            f"such as '{NAME}==2.9.0', or a wheel's path.")
        shutil.unpack_archive(next(Path(folder).glob('*.whl')), folder, 'zip')
        dist, = metadata.distributions(path=[folder])
        if not (Path(folder) / PACKAGE / '__init__.py').is_file():
            raise ForkError(f"'{requirement}' is not a release of PyG.")
        return Release(name_of(dist), dist.version, read_base(dist))


def rebase(root: Path, old: Base, new: Release) -> Iterator[str]:
    """Yields the lines of its report, and raises if conflicts remain."""
    require_committed(root)
    branch = f'rebase/{new.version}'
    if git(root, 'branch', '--list', branch):
        raise ForkError(f"The branch '{branch}' exists already. Merge it, or "
                        f"delete it to start again.")

    work = _tree(root, old, new)
    _pick_patches(work)
    conflicts = list(_conflicts(work))
    yield from conflicts
    yield from _empty_patches(work)
    if conflicts:
        raise ForkError(
            f"Resolve the marked conflicts in {FOLDER}, commit each with the "
            f"command beside it, and run this again. To give up, delete "
            f"{FOLDER}.")

    files = saved_files(work, read_patches(work, new.base))
    _make_branch(work, branch, files, new)
    yield (f"The branch '{branch}' has the patches on {new.name} "
           f"{new.version}. {FOLDER} can be deleted.")
    if changed := find_changed_mirrors(root, new.base):
        yield from (f'mirror: {problem}' for problem in changed)
        raise ForkError(f"'make check' fails on '{branch}' until its fast "
                        f"paths follow these changes.")


def _tree(root: Path, old: Base, new: Release) -> WorkTree:
    work = WorkTree(root, root / FOLDER)
    head = git(root, 'rev-parse', 'HEAD').decode().strip()
    purpose = f'{new.name} {new.version}, for {head}'
    if not work.path.exists():
        # The folder gets its name only when it is complete.
        draft = WorkTree(root, root / f'{FOLDER}-draft')
        shutil.rmtree(draft.path, ignore_errors=True)
        draft.lay_out(old)
        draft.git('checkout', '--quiet', '-b', 'rebased', 'base')
        draft.git('update-ref', 'refs/tags/old-base', 'base')
        shutil.rmtree(draft.path / PACKAGE)
        write_tree(new.base.files, draft.path / PACKAGE)
        draft.commit(purpose)
        draft.git('update-ref', 'refs/tags/base', 'HEAD')
        draft.path.rename(work.path)

    if (found := work.text('log', '-1', '--format=%s', 'base')) != purpose:
        raise ForkError(f"{FOLDER} holds a rebase onto {found}. Check that "
                        f"commit out to finish it, or delete {FOLDER}.")
    return work


def _name(work: WorkTree, commit: str) -> str:
    message = work.text('log', '-1', '--format=%B', commit)
    return parse_message(message, 'unnamed').name


def _picked(work: WorkTree) -> dict[str, str]:
    commits = work.text('rev-list', '--reverse', '--grep=^Patch: ',
                        'base..HEAD').split()
    return {_name(work, commit): commit for commit in commits}


def _pick_patches(work: WorkTree) -> None:
    """Commits conflicts with their markers, so that one run names all."""
    commits = work.text('rev-list', '--reverse', 'old-base..fork').split()
    for commit in commits[len(_picked(work)):]:
        (work.path / '.git' / 'index.lock').unlink(missing_ok=True)
        work.git('reset', '--quiet', '--hard')  # An interrupted pick.
        work.git('clean', '--quiet', '--force', '-d')
        try:
            work.git(*IDENTITY, 'cherry-pick', '--no-commit', commit)
        except ForkError:
            unmerged = work.text('diff', '--name-only', '--diff-filter=U')
            if not unmerged:
                raise
            for path in unmerged.splitlines():
                _mark_if_deleted(work.path / path)
        work.git('add', '--all')
        if not work.text('diff', '--cached', '--name-only', '--', PACKAGE):
            work.git('reset', '--quiet', '--hard')  # Its tests go with it.
        work.commit(work.text('log', '-1', '--format=%B', commit))


def _mark_if_deleted(path: Path) -> None:
    text = path.read_text(encoding='utf-8') if path.exists() else ''
    if not re.search(_MARKER, text, re.MULTILINE):
        path.write_text(
            f'<<<<<<< The new base has no such file. Move our edit to where '
            f'the code went, and delete this.\n{text}', encoding='utf-8')


def _conflicts(work: WorkTree) -> Iterator[str]:
    """Names each patch whose markers are still there."""
    picked = {commit: name for name, commit in _picked(work).items()}
    marked = work.text('diff', '--name-only', f'-G{_MARKER}', 'base', 'HEAD')
    for path in marked.splitlines():
        blame = work.text('blame', '-l', '-s', 'HEAD', '--', path)
        commits = re.findall(r'^(\w{40,}) [^)]*\) (?:<{7}|>{7}) ', blame,
                             re.MULTILINE)
        for commit in dict.fromkeys(commits):
            yield (f"conflict: {picked.get(commit, 'your commit')} in {path} "
                   f"(git commit --all --fixup {commit[:8]})")


def _empty_patches(work: WorkTree) -> Iterator[str]:
    for name, commit in _picked(work).items():
        if not work.text('diff', '--name-only', f'{commit}^', commit):
            yield f'empty: {name} is in the new base, and is dropped'


def _make_branch(work: WorkTree, branch: str, files: Tree,
                 new: Release) -> None:
    root = work.root
    with tempfile.TemporaryDirectory() as folder:
        clone = WorkTree(root, Path(folder))
        clone.git('clone', '--quiet', '--shared', str(root), '.')
        for patch in load_patches(root):
            for path in (patch.path, *patch.files):
                (clone.path / path).unlink()
        write_tree(files, clone.path)
        _move_pins(clone.path, new)
        clone.commit(f'Rebase onto {new.name} {new.version}')
        git(root, 'fetch', '--quiet', folder, f'HEAD:refs/heads/{branch}')


def _move_pins(root: Path, new: Release) -> None:
    pins = {
        REQUIREMENT: f'{new.name}==={new.version}',
        f"NAME = '{NAME}'": f"NAME = '{new.name}'",
        f"VERSION = '{VERSION}'": f"VERSION = '{new.version}'",
        DIGEST: tree_digest(new.base.files),
    }
    for name in ('pyproject.toml', 'requirements-dev.txt',
                 'tools/patches/base.py'):
        text = (root / name).read_text()
        for pin, moved in pins.items():
            text = text.replace(pin, moved)
        (root / name).write_text(text)
