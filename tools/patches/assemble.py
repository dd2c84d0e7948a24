"""Makes the edited package from the base, the patches and our modules."""
import itertools
from collections import defaultdict
from pathlib import Path

from tools import ForkError
from tools.patches.base import (
    DIGEST,
    PACKAGE,
    REQUIREMENT,
    Base,
    Tree,
    join_lines,
    tree_digest,
)
from tools.patches.imports import import_statements, merge_imports
from tools.patches.patch import Hunk, Patch, load_patches, place_digest

_REINSTALL = f"pip install --force-reinstall --no-deps '{REQUIREMENT}'"

Edit = tuple[Patch, Hunk]


def assemble(root: Path, base: Base) -> Tree:
    """Returns every file of the `torch_geometric` that users get."""
    patches = load_patches(root)
    verify_base(base, patches)
    modules = own_modules(root)
    for path in modules.keys() & base.files.keys():
        raise ForkError(f"{PACKAGE}{path} would replace upstream's file of "
                        f"that name. Edit it with a patch: see 'make work'.")
    return base.files | apply_patches(base, patches) | modules


def own_modules(root: Path) -> Tree:
    folder = root / PACKAGE
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in sorted(folder.rglob('*'))
        if path.suffix in ('.py', '.jinja')
    }


def verify_base(base: Base, patches: list[Patch]) -> None:
    if tree_digest(base.files) == DIGEST:
        return
    apply_patches(base, patches)  # Names a patch whose place has changed.
    changes = []
    for path in base.altered:
        editors = [
            patch.path for patch in patches
            if any(hunk.path == path for hunk in patch.hunks)
        ]
        suffix = f" (edited by {', '.join(editors)})" if editors else ''
        changes.append(f' {path} has changed{suffix}.')
    raise ForkError(f"The base is not the pinned release.{''.join(changes)} "
                    f"Run: {_REINSTALL}")


def apply_patches(base: Base, patches: list[Patch]) -> Tree:
    """Returns the files that `patches`, given in order, edit."""
    edits: dict[str, list[Edit]] = defaultdict(list)
    for patch in patches:
        for hunk in patch.hunks:
            _verify_place(base, patch, hunk)
            edits[hunk.path].append((patch, hunk))

    edited = {}
    for path, file_edits in edits.items():
        file_edits.sort(key=lambda edit: (edit[1].start, edit[1].stop))
        for first, second in itertools.pairwise(file_edits):
            _verify_apart(first, second)
        lines = base.lines(path)
        places = defaultdict(list)
        for _, hunk in file_edits:
            places[hunk.start, hunk.stop].append(hunk.lines)
        for (start, stop), additions in reversed(places.items()):
            lines[start:stop] = merge_imports(additions)
        edited[path] = join_lines(lines)
    return edited


def write_tree(files: Tree, folder: Path) -> None:
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def _verify_place(base: Base, patch: Patch, hunk: Hunk) -> None:
    if hunk.path not in base.files:
        problem = 'the base has no such file'
    elif hunk.digest != place_digest(base.lines(hunk.path), hunk.start,
                                     hunk.stop):
        problem = 'the base differs there from what the patch was saved on'
    else:
        return
    raise ForkError(f"{patch.path} does not apply to {hunk.path} "
                    f"({hunk.place}): {problem}. Restore the patch from git, "
                    f"or the base with: {_REINSTALL}")


def _verify_apart(first: Edit, second: Edit) -> None:
    (patch_a, a), (patch_b, b) = first, second
    # Only imports and `Requires:` give an order to insertions at one point.
    same_point = a.start == a.stop == b.start == b.stop
    is_ordered = (patch_a.name in patch_b.requires
                  or import_statements(a.lines + b.lines) is not None)
    if b.start < a.stop or (same_point and not is_ordered):
        raise ForkError(f"{patch_a.path} ({a.place}) and {patch_b.path} "
                        f"({b.place}) overlap in {a.path}. Move the shared "
                        f"edit into one of them.")
