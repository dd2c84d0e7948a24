"""Fails on any new place that could run code from a file."""
import ast
import re
from pathlib import Path

import pytest

import torch_geometric

PACKAGE = Path(torch_geometric.__file__).parent
RISKY = re.compile(
    r'(pickle|pkl|cPickle|dill|marshal|joblib)\.(loads?|_?Unpickler)'
    r'|.*\.read_pickle|shelve\.open|eval|exec'
    r'|yaml\.(unsafe_|full_)?load|ssl\._create_unverified_\w+')
# Each of these first asks whether the file is a dataset's own, or restricts
# the names that it may use.
ALLOWED = {
    'data/_rows.py': ['torch.load'],
    'io/_strict.py': ['torch.load'],
    'io/fs.py': ['torch.load'],
}


def risky_calls(source):
    tree = ast.parse(source)
    aliases = {
        name.asname or name.name:
        '.'.join(filter(None, [getattr(node, 'module', None), name.name]))
        for node in ast.walk(tree)
        if isinstance(node, (ast.Import, ast.ImportFrom))
        for name in node.names
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            first, dot, rest = ast.unparse(node.func).partition('.')
            name = aliases.get(first, first) + dot + rest
            options = {k.arg: ast.unparse(k.value) for k in node.keywords}
            if (RISKY.fullmatch(name)
                    or options.get('allow_pickle', 'False') != 'False'
                    or name == 'torch.load'
                    and options.get('weights_only') != 'True'):
                yield name


@pytest.mark.parametrize('source', [
    'import pickle as p; p.load(f)',
    'from pickle import loads; loads(b)',
    'np.load(f, allow_pickle=True)',
    'torch.load(f)',
    'eval(text)',
    'pd.read_pickle(f)',
])
def test_the_scan_finds_them(source):
    assert [*risky_calls(source)]


def test_there_is_no_other():
    found = {
        path.relative_to(PACKAGE).as_posix(): calls
        for path in PACKAGE.rglob('*.py')
        if (calls := [*risky_calls(path.read_text(encoding='utf-8'))])
    }
    assert found == ALLOWED
