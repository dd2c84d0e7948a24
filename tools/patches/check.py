"""Checks that every patch applies, is complete and could go upstream."""
import ast
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tools.patches.assemble import apply_patches, own_modules
from tools.patches.base import PACKAGE, Base
from tools.patches.mirrors import find_changed_mirrors
from tools.patches.originality import find_retyped
from tools.patches.patch import Patch, load_patches
from tools.patches.requirements import find_unrequired

MAX_COLUMNS = 79
_OUR_IMPORT = re.compile(rb'^\s*(from|import) pyg_stable\b', re.MULTILINE)


def find_problems(root: Path, base: Base) -> list[str]:
    patches = load_patches(root)
    modules = own_modules(root)
    problems = []
    for patch in patches:
        problems += [f'{patch.path} {gap}' for gap in _gaps(root, patch)]

    owners = Counter(path for patch in patches for path in patch.files)
    for path in sorted(owners.keys() | {PACKAGE + path for path in modules}):
        if owners[path] != 1:
            problems.append(f"{path} is in the 'Files:' of {owners[path]} "
                            f"patches. It must travel with exactly one.")

    for path, content in (apply_patches(base, patches) | modules).items():
        if _OUR_IMPORT.search(content):
            problems.append(f"{PACKAGE}{path} imports pyg_stable, which "
                            f"upstream does not have.")
        if path.endswith('.py'):
            try:
                ast.parse(content)
            except SyntaxError as error:
                problems.append(f'{PACKAGE}{path}:{error.lineno} is not valid '
                                f'Python once patched: {error.msg}.')
    return (problems + find_unrequired(root, patches) +
            find_retyped(root, base, patches) +
            find_changed_mirrors(root, base))


def _gaps(root: Path, patch: Patch) -> Iterator[str]:
    if patch.message == patch.subject:
        yield 'does not say why: add a paragraph below its subject.'
    if not patch.changelog:
        yield "has no 'Changelog:' line."
    if not re.match(r'ready\b|not ready: \w', patch.upstream):
        yield "needs 'Upstream: ready', or 'Upstream: not ready: WHY'."
    if not patch.folder:
        yield "lies in no folder: end its message with 'Patch: FOLDER/NAME'."
    if not any(path.startswith('test/') for path in patch.files):
        yield 'has no test: add a file under test/ to its commit.'
    for path in patch.files:
        if not (root / path).is_file():
            yield f'lists {path}, which does not exist.'
    for hunk in patch.hunks:
        if hunk.path.endswith('.py') and any(
                len(line) > MAX_COLUMNS and not line.endswith('# noqa')
                for line in hunk.lines):
            yield f'has a line over {MAX_COLUMNS} columns ({hunk.place}).'
