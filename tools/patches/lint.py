"""Runs ruff on our lines inside upstream's files."""
import difflib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.patches.assemble import apply_patches, write_tree
from tools.patches.base import Base, Tree, split_lines
from tools.patches.patch import load_patches

# Upstream sorts its imports by another tool, and repeats names in overloads.
_OPTIONS = ('--select', 'B,E,F,W', '--ignore', 'F811,B905', '--line-length',
            '79', '--target-version', 'py310')


def lint_patches(root: Path, base: Base) -> list[str]:
    """Returns each finding on a line of ours, and each that ours cause."""
    edited = apply_patches(base, load_patches(root))
    known = {(path, code, text)
             for path, _, code, text in _findings(
                 {path: base.files[path]
                  for path in edited})}
    problems = []
    for path, row, code, text in _findings(edited):
        if (path, code, text) not in known or _is_ours(base, edited, path,
                                                       row):
            problems.append(f'{path}:{row}: {code} {text}')
    return problems


def _is_ours(base: Base, edited: Tree, path: str, row: int) -> bool:
    matcher = difflib.SequenceMatcher(None, base.lines(path),
                                      split_lines(edited[path]), False)
    return not any(start < row <= start + size
                   for _, start, size in matcher.get_matching_blocks())


def _findings(files: Tree) -> list[tuple[str, int, str, str]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        write_tree(files, folder)
        command = [
            sys.executable, '-m', 'ruff', 'check', '--isolated', '--no-cache',
            '--exit-zero', '--output-format', 'json', *_OPTIONS, name
        ]
        return [(Path(found['filename']).relative_to(folder).as_posix(),
                 found['location']['row'], found['code'], found['message'])
                for found in json.loads(subprocess.check_output(command))]
