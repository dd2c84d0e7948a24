"""The rules of the architecture, read from the built package."""
import ast
import functools
import graphlib
import re
from pathlib import Path

import pytest
import torch

import pyg_stable
import torch_geometric
from torch_geometric._ops.dispatch.backends import BACKENDS

PACKAGE = Path(torch_geometric.__file__).parent
OPS = 'torch_geometric._ops'


def imports(path):
    """Yields each imported module, and each name that is taken from one."""
    package = ['torch_geometric', *path.relative_to(PACKAGE).parts[:-1]]
    source = path.read_text(encoding='utf-8')
    source = re.sub(r'(?m)^if TYPE_CHECKING:\n(    .*\n)+(?!\n? |else)', '',
                    source)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[:len(package) + 1 - node.level] * bool(node.level)
            module = '.'.join([*start, *filter(None, [node.module])])
            yield from (f'{module}.{alias.name}' for alias in node.names)


def files(pattern):
    return {
        path.relative_to(PACKAGE).as_posix(): path
        for path in PACKAGE.rglob('*.py')
        if re.search(pattern, path.read_text(encoding='utf-8'))
    }


def test_nothing_reaches_beneath_the_operations():
    offered = {
        OPS, *(f'{OPS}.{name}' for name in torch_geometric._ops.__all__)
    }
    users = {
        name: path
        for name, path in files(r'\b_ops\b').items()
        if not name.startswith(('_ops/', '_torch/', '_unchanged'))
    }
    assert 'utils/_scatter.py' in users
    for name, path in users.items():
        used = {module for module in imports(path) if module.startswith(OPS)}
        used |= {
            f'{OPS}.{attribute}'
            for attribute in re.findall(r'(?<![\w.])_ops\.(\w+)',
                                        path.read_text())
        }
        assert used <= offered, name
    assert not files(r'torch\.ops\.torch_geometric')


def test_only_the_table_names_a_backend():
    packages = {
        name: f'{backend.package}.'
        for name, backend in BACKENDS.items()
    }
    for name, path in files(r'\b_ops\b').items():
        home = f"torch_geometric.{name.replace('/', '.')}"
        for module in imports(path):
            for package in packages.values():
                assert (home.startswith(package)
                        or not f'{module}.'.startswith(package)), name
    table = {'_ops/dispatch/backends.py'}
    # An error may name the setting, in quotes.
    assert set(files(r"backend\.kernels(?!['`])")) == table
    assert {
        name
        for name in files(r"'(native|triton)'|runs_natively")
        if name in own_modules()
    } == table


@functools.cache
def own_modules():
    folder = Path(__file__).parents[2] / 'torch_geometric'
    return {
        path.relative_to(folder).as_posix()
        for path in folder.rglob('*.py')
    }


def test_there_is_no_import_circle():
    """Imports inside functions count, and those for type hints do not."""
    paths = {
        f'torch_geometric/{name}'.removesuffix('.py').removesuffix('/__init__').replace(
            '/', '.'):
        PACKAGE / name
        for name in own_modules()
    }
    graph = {}
    for module, path in paths.items():
        found = {
            name if name in paths else name.rpartition('.')[0]
            for name in imports(path)
        }
        graph[module] = found & paths.keys() - {module}
    assert len(graph['torch_geometric._ops.operation']) > 2
    graphlib.TopologicalSorter(graph).prepare()


def test_utils_does_not_import_nn():
    for name in own_modules():
        if name.startswith('utils/'):
            assert not [
                module for module in imports(PACKAGE / name)
                if module.startswith('torch_geometric.nn')
            ], name


def test_the_operations_know_no_layer():
    for path in (PACKAGE / '_ops').rglob('*.py'):
        assert not [
            module for module in imports(path)
            if re.match(r'torch_geometric\.(nn|utils|data|loader)\b', module)
        ], path


def private_uses(source):
    owners = [
        torch.ones(1), torch.nn.Identity(), torch.fx.Graph(),
        torch.amp.GradScaler('cpu'), torch.ops.aten.add.Tensor
    ]  # yapf: disable
    names = {name for owner in owners for name in dir(owner)}
    code = '\n'.join(line.partition('  # ')[0] for line in source.split('\n'))
    return [
        *re.findall(r'\btorch(?:\.\w+)*\._[a-zA-Z]\w*', code),
        *re.findall(r'from torch\b[\w.]* import [^\n]*\b_[a-zA-Z]\w*', code),
        *re.findall(r'torch\.fx\.experimental|\b_dynamo_\w+', code),
        *(name for name in re.findall(r'(?<!from )\.(_[a-z]\w*)', code)
          if name in names),
    ]


@pytest.mark.parametrize('source', [
    'torch._C._is_tracing()',
    'from torch import Tensor, _C',
    'from torch.utils._pytree import tree_map',
    'x._version',
    'module._forward_hooks',
])
def test_the_scan_finds_private_names(source):
    assert private_uses(source)


def test_private_api_stands_in_one_package(root):
    ours = [*(root / 'torch_geometric').rglob('*.py')]
    ours += [
        path for path in Path(pyg_stable.__file__).parent.rglob('*.py')
        if '_fork' not in path.parts
    ]
    found = {
        '_torch' if path.parent.name == '_torch' else path.name: uses
        for path in [*ours, *(root / 'patches').rglob('*.patch')]
        if (uses := private_uses(path.read_text(encoding='utf-8')))
    }
    assert found.pop('_torch')
    found.pop('_strict.py')  # Names that saved files hold, so they stay.
    assert found == {
        'gather.py': ['_indices'],  # That of a `Dataset`.
        'keep-uncoalesced.patch': ['_coalesced_'],  # Upstream's, on a copy.
        'late-imports.patch': ['torch._dynamo'] * 2,  # Upstream's own use.
        'linear-state.patch': ['_save_to_state_dict'],  # Names the hunk.
        'on-disk-subsets.patch': ['_indices'],  # That of a `Dataset`.
    }
