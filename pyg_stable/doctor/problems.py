"""Turns what the probes found into problems, each with its cure."""
import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from pyg_stable._activate import FORK_DIR, is_switched_off
from pyg_stable.doctor import cures
from pyg_stable.doctor.cures import Found, pip
from pyg_stable.extensions.finder import PACKAGES as EXTENSIONS


class Problem(NamedTuple):
    problem: str
    cure: str


def is_fork(found: Found) -> bool:
    return os.path.realpath(found.get(
        'path', '')).startswith(os.path.realpath(FORK_DIR) + os.sep)


def find_problems(packages: dict[str, Found]) -> Iterator[Problem]:
    torch, pyg = packages['torch'], packages['torch_geometric']
    problems = list(_selection(pyg))
    if not torch['installed']:
        problems.append(
            Problem('PyTorch is not installed.', pip('install', 'torch')))
    elif 'error' in torch:  # Everything else then fails too.
        problems.append(
            Problem(
                f"PyTorch fails to import: {torch['error']}",
                _replace(torch, pip('install', '--force-reinstall', 'torch'))))
    else:
        problems += _torch(torch)
        for name in EXTENSIONS:
            problems += _extension(name, packages)
        if 'error' in pyg and is_fork(pyg):
            problems.append(_broken_fork(pyg['error'], bool(problems)))
    yield from problems


def _broken_fork(error: str, has_others: bool) -> Problem:
    cure = cures.reinstall_fork()
    if error.startswith(
            'ModuleNotFoundError') and 'torch_geometric' not in error:
        cure = cure.replace(' --force-reinstall --no-deps',
                            '')  # A dependency.
    if has_others:
        cure = f'fix the other problems first, and if this one stays:\n{cure}'
    return Problem(f'torch_geometric fails to import: {error}', cure)


def _selection(pyg: Found) -> Iterator[Problem]:
    if is_switched_off():
        yield Problem('PYG_STABLE=0 selects stock PyG.', 'unset PYG_STABLE')
    elif not pyg['installed']:
        yield Problem('No torch_geometric is found.', cures.reinstall_fork())
    elif 'path' in pyg and not is_fork(pyg):
        yield Problem(
            f"Another PyG, in {os.path.dirname(pyg['path'])}, shadows the "
            f"fork.",
            _replace(pyg, pip('uninstall', '--yes', 'torch-geometric')))


def _replace(found: Found, command: str) -> str:
    """Returns the command, unless the package lies where it has no effect."""
    if 'path' not in found:
        return command
    package = os.path.dirname(found['path'])
    folder = os.path.realpath(os.path.dirname(package))
    listed = os.environ.get('PYTHONPATH', '').split(os.pathsep)
    others = [path for path in listed if os.path.realpath(path) != folder]
    if folder == os.path.realpath(os.getcwd()):
        return 'run from another folder: cd ..'
    if others != listed:
        return f'export PYTHONPATH={shlex.quote(os.pathsep.join(others))}'
    if found.get('installer', 'pip') is None:
        return f'no installer owns {package}, so move that folder away'
    return command


def _torch(torch: Found) -> Iterator[Problem]:
    if cures.release_of(torch['version']) < (2, 5):
        yield Problem(f"PyTorch {torch['version']} is older than 2.5.",
                      pip('install', '--upgrade', 'torch>=2.5'))

    built = [(kind, divmod(int(number), 10)) for kind, number in re.findall(
        r'(sm|compute)_(\d+)', ' '.join(torch['architectures']))]
    for gpu in torch['gpus'] if built else []:
        major, minor = card = tuple(gpu['capability'])
        # A binary serves its own generation, and PTX every later one too.
        if any(arch <= card and (kind == 'compute' or arch[0] == major)
               for kind, arch in built):
            continue
        # Which builds exist changes with each release, so no index is named.
        is_new = card > max(arch for _, arch in built)
        age, page = (('a newer', 'locally') if is_new else
                     ('an older', 'previous-versions'))
        yield Problem(
            f"This PyTorch has no kernels for the {gpu['name']} "
            f"(sm_{major}{minor}), only for "
            f"{', '.join(torch['architectures'])}. That gives 'no kernel "
            f"image is available'.",
            f"install a PyTorch that is built for {age} CUDA than "
            f"{torch['cuda']}, and lists sm_{major}{minor}. The builds that "
            f"exist are at\nhttps://pytorch.org/get-started/{page}/")


def _extension(name: str, packages: dict[str, Found]) -> Iterator[Problem]:
    found, torch = packages[name], packages['torch']
    package, error = name.replace('_', '-'), found.get('error', '')
    major, minor = cures.release_of(torch['version'])
    build = cures.build_of(torch)
    tag = re.search(r'\+pt(\d+)(cpu|cu\d+)?', found.get('version', ''))

    if error and name == 'torch_sparse' and not torch.get('torchscript', True):
        problem = (f"torch-sparse needs TorchScript, which PyTorch "
                   f"{torch['version']} no longer has.")
    elif re.search('undefined symbol|Symbol not found', error):
        problem = (f"{package} was compiled against another PyTorch than "
                   f"{torch['version']}, so it asks for a function that this "
                   f"one lacks ('undefined symbol').")
    elif error:
        problem = f'{package} fails to import: {error}'
    elif tag and (tag[1] != f'{major}{minor}' or
                  (tag[2] or build)[:4] != build[:4]):
        problem = (f"{package} {found['version']} does not match PyTorch "
                   f"{major}.{minor} for {build}.")
    elif found.get('lacks'):
        problem = (f"pyg-lib {found['version']} is too old: PyG 2.8.1 needs "
                   f"0.6 or later for {', '.join(found['lacks'])}.")
    else:
        return
    if found.get('built_in'):
        problem = f"{problem.rstrip('.')}. The built-in one runs in its place."
    yield Problem(problem, _replace(found, _extension_cure(package, torch)))


def _extension_cure(package: str, torch: Found) -> str:
    cure = ('remove it, since the fork has it built in:\n' +
            pip('uninstall', '--yes', package))
    wheel = cures.install_wheel(package, torch)
    return f'{wheel}\nor {cure}' if wheel else cure
