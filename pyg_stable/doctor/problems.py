"""Turns what the probes found into problems, each with its cure."""
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pyg_stable._activate import FORK_DIR, is_switched_off

EXTENSIONS = ('torch_scatter', 'torch_sparse', 'pyg_lib')
Found = dict[str, Any]


class Problem(NamedTuple):
    problem: str
    cure: str


def is_fork(found: Found) -> bool:
    return os.path.realpath(found.get(
        'path', '')).startswith(os.path.realpath(FORK_DIR) + os.sep)


def find_problems(packages: dict[str, Found]) -> Iterator[Problem]:
    torch = packages['torch']
    yield from _selection(packages['torch_geometric'])
    if not torch['installed']:
        yield Problem('PyTorch is not installed.', 'pip install torch')
    elif 'error' in torch:  # Everything else then fails too.
        yield Problem(f"PyTorch fails to import: {torch['error']}",
                      'pip install --force-reinstall torch')
    else:
        yield from _torch(torch)
        for name in EXTENSIONS:
            yield from _extension(name, packages[name], torch)
        if 'error' in (pyg := packages['torch_geometric']):
            yield Problem(
                f"torch_geometric fails to import: {pyg['error']}",
                'cure any other problem first; then, in the clone: '
                'pip install --force-reinstall --no-deps .')


def _selection(pyg: Found) -> Iterator[Problem]:
    if is_switched_off():
        yield Problem('PYG_STABLE=0 selects stock PyG.', 'unset PYG_STABLE')
    elif not pyg['installed']:
        yield Problem('No torch_geometric is found.',
                      'in the clone: pip install .')
    elif 'path' in pyg and not is_fork(pyg):
        package = os.path.dirname(pyg['path'])
        folder = os.path.realpath(os.path.dirname(package))
        listed = os.environ.get('PYTHONPATH', '').split(os.pathsep)
        others = [path for path in listed if os.path.realpath(path) != folder]
        if folder == os.path.realpath(os.getcwd()):
            cure = 'run from another folder: cd ..'
        elif others != listed:
            cure = f"export PYTHONPATH='{os.pathsep.join(others)}'"
        else:
            cure = 'pip uninstall torch-geometric'
        yield Problem(f'Another PyG, in {package}, shadows the fork.', cure)


def _torch(torch: Found) -> Iterator[Problem]:
    if _release(torch['version']) < (2, 5):
        yield Problem(f"PyTorch {torch['version']} is older than 2.5.",
                      "pip install --upgrade 'torch>=2.5'")

    built = [(kind, divmod(int(number), 10)) for kind, number in re.findall(
        r'(sm|compute)_(\d+)', ' '.join(torch['architectures']))]
    for gpu in torch['gpus'] if built else []:
        major, minor = card = tuple(gpu['capability'])
        # A binary serves its own generation, and PTX every later one too.
        if any(arch <= card and (kind == 'compute' or arch[0] == major)
               for kind, arch in built):
            continue
        is_new = card > max(arch for _, arch in built)
        build = 'cu128' if is_new else 'cu126'
        yield Problem(
            f"This PyTorch has no kernels for the {gpu['name']} "
            f"(sm_{major}{minor}), only for "
            f"{', '.join(torch['architectures'])}. That gives 'no kernel "
            f"image is available'.", f'pip install --force-reinstall torch '
            f'--index-url https://download.pytorch.org/whl/{build}')


def _extension(name: str, found: Found, torch: Found) -> Iterator[Problem]:
    package = name.replace('_', '-')
    major, minor = _release(torch['version'])
    device = f"cu{torch['cuda'].replace('.', '')}" if torch['cuda'] else 'cpu'
    cure = (f'pip install --force-reinstall --no-deps --no-index {package} -f '
            f'https://data.pyg.org/whl/torch-{major}.{minor}.0+{device}.html'
            f'\nor, since it is optional: pip uninstall {package}')
    tag = re.search(r'\+pt(\d+)(cpu|cu\d+)?', found.get('version', ''))

    if re.search('undefined symbol|Symbol not found', found.get('error', '')):
        yield Problem(
            f"{package} was compiled against another PyTorch than "
            f"{torch['version']}, so it asks for a function that this one "
            f"lacks ('undefined symbol').", cure)
    elif 'error' in found:
        yield Problem(f"{package} fails to import: {found['error']}", cure)
    elif tag and (tag[1] != f'{major}{minor}' or
                  (tag[2] or device)[:4] != device[:4]):
        yield Problem(
            f"{package} {found['version']} does not match PyTorch "
            f"{major}.{minor} for {device}.", cure)


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r'\d+', version)[:2]))
