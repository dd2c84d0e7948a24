"""Ordinary diffs of the assembled package."""
import difflib
import io
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tools.git import git
from tools.patches.assemble import apply_patches
from tools.patches.base import PACKAGE, Base, Tree, split_lines
from tools.patches.patch import Patch, load_patches, with_requirements


def patch_diff(root: Path, base: Base, patches: list[Patch],
               patch: Patch) -> Iterator[str]:
    """What one patch does to those that it requires."""
    chain = with_requirements(patches, {patch.name})
    return _unified(_tree(root, base, chain[:-1]), _tree(root, base, chain))


def commit_diff(root: Path, base: Base, commit: str) -> Iterator[str]:
    """What the files here do to the package of a commit on the same base."""
    archive = git(root, 'archive', '--end-of-options', commit, 'patches',
                  PACKAGE)
    with (tempfile.TemporaryDirectory() as
          folder, tarfile.open(fileobj=io.BytesIO(archive)) as files):
        files.extractall(folder, filter='data')
        old = _tree(Path(folder), base, load_patches(Path(folder)))
    return _unified(old, _tree(root, base, load_patches(root)))


def _tree(root: Path, base: Base, patches: list[Patch]) -> Tree:
    return base.files | apply_patches(base, patches) | {
        path.removeprefix(PACKAGE): (root / path).read_bytes()
        for patch in patches
        for path in patch.files if path.startswith(PACKAGE)
    }


def _unified(old: Tree, new: Tree) -> Iterator[str]:
    for path in sorted(old.keys() | new.keys()):
        if old.get(path) != new.get(path):
            yield from difflib.unified_diff(
                split_lines(old[path]) if path in old else [],
                split_lines(new[path]) if path in new else [],
                f'a/{PACKAGE}{path}' if path in old else '/dev/null',
                f'b/{PACKAGE}{path}' if path in new else '/dev/null',
                lineterm='')
