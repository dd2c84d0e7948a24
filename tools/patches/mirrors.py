"""Finds upstream's changes to the functions that our fast paths mirror.

Such a change merges cleanly, and would then be ignored on large graphs.
"""
import ast
import hashlib
from collections.abc import Iterator
from pathlib import Path

from tools.patches.base import Base

LIST = 'patches/mirrored.txt'  # A file, a function or `*`, and a digest.


def digest(base: Base, path: str, name: str) -> str | None:
    """Docstrings, comment lines and empty lines do not count."""
    if path not in base.files:
        return None
    lines = base.lines(path)
    if name != '*':
        nodes: list = [ast.parse(base.files[path])]
        for part in name.split('.'):
            nodes = [
                child for node in nodes for child in node.body
                if getattr(child, 'name', None) == part
            ]
        lines = [lines[i - 1] for node in nodes for i in _code_lines(node)]
    code = [line for line in lines if line.strip()[:1] not in ('', '#')]
    text = '\n'.join(code).encode()
    return hashlib.sha256(text).hexdigest()[:8] if code else None


def _code_lines(node: ast.FunctionDef) -> Iterator[int]:
    first, text = node.body[0], range(0)
    if ast.get_docstring(node) is not None:
        text = range(first.lineno, (first.end_lineno or 0) + 1)
    start = min([node.lineno, *(part.lineno for part in node.decorator_list)])
    return (i for i in range(start, (node.end_lineno or 0) + 1)
            if i not in text)


def listed(root: Path) -> list[list[str]]:
    text = (root / LIST).read_text() if (root / LIST).exists() else ''
    return [line.split() for line in text.splitlines()]


def find_changed_mirrors(root: Path, base: Base) -> list[str]:
    problems = []
    for path, name, known in listed(root):
        if (found := digest(base, path, name)) != known:
            step = f"write '{found}' on" if found else 'remove'
            place = path if name == '*' else f'{name} in {path}'
            problems.append(
                f"Upstream has changed {place}, which a fast path mirrors. "
                f"Make that follow, and then {step} its line in {LIST}.")
    return problems
