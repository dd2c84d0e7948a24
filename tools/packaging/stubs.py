"""Writes the stub package that leads editors and type checkers to the fork.

They run no `.pth` file, so they would find stock or the one-file shim. A stub
package outranks both. Each stub only names the real module's contents, so
signatures, docstrings and definitions are the real ones.
"""
import ast
from collections.abc import Iterable, Iterator, Mapping
from importlib.util import resolve_name
from pathlib import PurePosixPath


def forwarding_stubs(files: Mapping[str, bytes],
                     package: str) -> dict[str, bytes]:
    """Returns a stub for each module in `files`, which are in `package`."""
    modules = {
        PurePosixPath(name): source
        for name, source in files.items() if name.endswith('.py')
    }
    children: dict[PurePosixPath, set[str]] = {}
    for path in modules:
        module = _module(path)
        children.setdefault(module.parent, set()).add(module.name)

    stubs = {}
    for path, source in modules.items():
        real = '.'.join([package, *_module(path).parts])
        tree = ast.parse(source)
        names = set(_bound_names(tree.body)) - {'*', '__all__'}
        # Its `__all__` may leave out what it takes from others with a star.
        starred = [
            resolve_name('.' * node.level + (node.module or ''),
                         '.'.join([package, *path.parent.parts]))
            for node in tree.body
            if isinstance(node, ast.ImportFrom) and node.names[0].name == '*'
        ]
        inner = children.get(_module(path), set()) - names - {''}
        lines = [
            *(f'from . import {name} as {name}' for name in sorted(inner)),
            *(f'from {name} import *' for name in [*starred, real]),
            *(f'from {real} import {name} as {name}'
              for name in sorted(names)),
        ]
        stubs[f'{path}i'] = '\n'.join([*lines, '']).encode()
    return stubs


def _module(path: PurePosixPath) -> PurePosixPath:
    return path.parent if path.stem == '__init__' else path.with_suffix('')


def _bound_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node,
                      ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.ImportFrom):
            yield from (alias.asname or alias.name for alias in node.names)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif not isinstance(node, ast.comprehension):
            yield from _bound_names(ast.iter_child_nodes(node))
