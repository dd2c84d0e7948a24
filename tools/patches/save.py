"""Saves the work tree's commits back as patches, modules and tests."""
import re
from pathlib import Path

from tools import ForkError
from tools.patches.assemble import apply_patches, write_tree
from tools.patches.base import PACKAGE, Base, Tree, split_lines
from tools.patches.hunks import FileHistory
from tools.patches.patch import (
    Patch,
    in_order,
    parse,
    parse_message,
    patch_files,
    render,
)
from tools.patches.worktree import FOLDER, WorkTree, digest


def save(work: WorkTree, base: Base) -> list[str]:
    """Updates the repository, or nothing. Returns the paths that changed."""
    if not work.exists():
        raise ForkError("There is no work tree yet. Run 'make work'.")
    files = saved_files(work, read_patches(work, base))
    changes = _changes(work, files)
    apply_patches(base, _patches_after(work.root, changes))
    for path, change in changes.items():
        if change is None:
            (work.root / path).unlink()
        else:
            write_tree({path: change}, work.root)
    work.mark_synced(files)
    return sorted(changes)


def read_patches(work: WorkTree, base: Base) -> list[Patch]:
    """Returns the patches that give exactly the work tree's last commit."""
    if work.has_uncommitted_edits():
        raise ForkError(
            f"{work.path.name} has uncommitted edits. In there, run 'git add "
            f"-A', then 'git commit' for a new patch or 'git commit --fixup "
            f"COMMIT' for an existing one.")

    patches = _from_commits(work, base)
    for path, content in apply_patches(base, patches).items():
        if content != work.git('show', f'HEAD:{PACKAGE}{path}'):
            raise ForkError(
                f"Two patches add lines at one point of {path}, and these "
                f"would change places. Sort them if they are imports, or put "
                f"the lines of the required patch first.")
    return patches


def saved_files(work: WorkTree, patches: list[Patch]) -> Tree:
    files: Tree = {}
    for patch in patches:
        files[patch.path] = render(patch).encode()
        for path in patch.files:
            files[path] = work.git('show', f'HEAD:{path}')
    return files


def _from_commits(work: WorkTree, base: Base) -> list[Patch]:
    patches: dict[str, Patch] = {}
    histories: dict[str, FileHistory] = {}
    owners: dict[str, Patch] = {}
    for commit in work.text('rev-list', '--reverse', 'base..HEAD').split():
        patch = _patch_of(work.text('log', '-1', '--format=%B', commit),
                          patches)
        fields = work.text('diff-tree', '-r', '-z', '--no-renames',
                           '--name-status', f'{commit}^', commit).split('\0')
        for status, path in zip(fields[::2], fields[1::2], strict=False):
            inner = path.removeprefix(PACKAGE)
            if path.startswith(PACKAGE) and inner in base.files:
                if status == 'D':
                    raise ForkError(f"{patch.path} deletes {path}. Every "
                                    f"upstream module stays: restore it.")
                history = histories.setdefault(
                    inner, FileHistory(inner, base.lines(inner)))
                edited = work.git('show', f'{commit}:{path}')
                history.record(patch.name, split_lines(edited))
            elif status == 'D':
                del owners[path]
            elif path.startswith((PACKAGE, 'test/')):
                owners.setdefault(path, patch)
            else:
                raise ForkError(f"{patch.path} adds {path}. A patch carries "
                                f"files under {PACKAGE} and test/ only.")

    for patch in patches.values():
        patch.files = sorted(p for p in owners if owners[p] is patch)
        patch.hunks = [
            hunk for path in sorted(histories)
            for hunk in histories[path].hunks(patch.name)
        ]
    empty = {p.name for p in patches.values() if not p.files and not p.hunks}
    for patch in patches.values():  # Each inherits an empty one's needs.
        for name in empty.intersection(patch.requires):
            needs = [*patch.requires, *patches[name].requires]
            patch.requires = [n for n in dict.fromkeys(needs) if n != name]
    return in_order(p for p in patches.values() if p.name not in empty)


def _patch_of(message: str, patches: dict[str, Patch]) -> Patch:
    subject = message.partition('\n')[0]
    if subject.startswith('fixup! '):
        target = re.sub(r'^(fixup! )+', '', subject)
        for patch in patches.values():
            if patch.subject == target:
                return patch
        raise ForkError(f"The commit '{subject}' fixes up no earlier commit. "
                        f"Reword it with 'git rebase -i base'.")
    slug = '-'.join(re.findall(r'[a-z0-9]+', subject.lower()))
    patch = parse_message(message, slug)
    if patch.name in patches:
        raise ForkError(f"Two commits are named '{patch.name}'. Give one "
                        f"another 'Patch:' line, or make it a '--fixup'.")
    patches[patch.name] = patch
    return patch


def _changes(work: WorkTree, files: Tree) -> dict[str, bytes | None]:
    """Returns what the work tree changed; `None` stands for a deletion."""
    synced, changes = work.synced_digests(), {}
    for path in sorted(synced.keys() | files.keys()):
        target = work.root / path
        present = digest(target.read_bytes() if target.exists() else None)
        if digest(files.get(path)) in (synced.get(path), present):
            continue
        if present != synced.get(path):
            raise ForkError(
                f"{path} was changed both in the repository and in {FOLDER}, "
                f"so nothing was saved. Set the repository's version aside "
                f"('git stash -u'), save, and bring it back.")
        changes[path] = files.get(path)
    return changes


def _patches_after(root: Path, changes: dict[str,
                                             bytes | None]) -> list[Patch]:
    # The repository may have gained patches since the tree was laid out.
    contents = patch_files(root) | changes
    return in_order(
        parse(content.decode(), path) for path, content in contents.items()
        if content is not None and path.startswith('patches/'))
