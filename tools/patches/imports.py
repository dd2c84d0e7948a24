"""Lets independent patches add imports at one point, in sorted order."""
import ast


def import_statements(lines: list[str]) -> list[list[str]] | None:
    """Splits `lines` into `from` imports, if they hold nothing else."""
    try:
        body = ast.parse('\n'.join(lines)).body
    except SyntaxError:
        return None
    statements = [
        lines[node.lineno - 1:node.end_lineno] for node in body
        if isinstance(node, ast.ImportFrom)
    ]
    return statements if sum(map(len, statements)) == len(lines) else None


def merge_imports(insertions: list[list[str]]) -> list[str]:
    """Joins insertions: sorted if all are imports, and in order otherwise."""
    statements = []
    for lines in insertions:
        if (found := import_statements(lines)) is None:
            return [line for lines in insertions for line in lines]
        statements += found
    if len(insertions) > 1:
        statements.sort(key=lambda lines: lines[0].split()[1].lower())
    return [line for lines in statements for line in lines]
