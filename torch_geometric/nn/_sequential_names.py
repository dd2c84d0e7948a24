r"""Keeps the names in a :class:`Sequential` from running as code."""
import ast
import keyword
from collections.abc import Iterable
from typing import Any


def attribute(name: str) -> str:
    return f'self.{name}' if _is_variable(name) else f'getattr(self, {name!r})'


def can_be_written(inputs: Iterable[str], children: Iterable[Any]) -> bool:
    r"""Whether each child makes one statement that calls nothing else."""
    return all(map(_is_variable, inputs)) and all(
        _is_one_call(f"{', '.join(child.return_names)} = "
                     f"child({', '.join(child.param_names)})")
        for child in children)


def _is_variable(name: str) -> bool:
    return (name.isascii() and name.isidentifier()
            and not keyword.iskeyword(name))


def _is_one_call(line: str) -> bool:
    try:
        first, *others = ast.parse(line).body
    except SyntaxError:
        return False
    calls = [node for node in ast.walk(first) if isinstance(node, ast.Call)]
    return (not others and '#' not in line and isinstance(first, ast.Assign)
            and calls == [first.value])
