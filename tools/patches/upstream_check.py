"""Checks that upstream could take each patch alone."""
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import ForkError
from tools.patches.base import Base
from tools.patches.export import Clone, NotNeeded, scratch_clone

_LINTERS = (('ruff', 'check'), ('flake8', ),
            ('isort', '--check', '--filter-files'), ('yapf', '--diff'))
_MAX_SECONDS = 300  # The fault that a test shows may be a hang.


def check_alone(root: Path, base: Base, names: list[str],
                upstream: Path) -> Iterator[tuple[str, list[str]]]:
    """Yields each patch's name and problems."""
    def check(name: str) -> list[str]:
        with scratch_clone(upstream) as clone:
            try:
                clone.build(root, base, name)
                return list(_problems(clone))
            except NotNeeded:
                return ['upstream no longer needs it']
            except ForkError as error:
                return [str(error)]

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        yield from zip(names, pool.map(check, names), strict=True)


def _problems(clone: Clone) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        files = clone.format_patches(Path(folder))
        clone.reset(clone.head)
        clone.git('am', '--quiet', '-3', *files)

    tip = clone.git('rev-parse', 'HEAD')
    changed = clone.git('diff', '--name-only', 'HEAD~', '--', '*.py').split()
    for linter in _LINTERS:
        if (result := _python(clone, *linter, *changed)).returncode != 0:
            yield f'{linter[0]}: {_tail(result)}'

    tests = [path for path in changed if path.startswith('test/')]
    pytest = ('pytest', '-x', '-q', '--tb=line', '-o', 'addopts=', *tests)
    if (result := _python(clone, *pytest)).returncode != 0:
        yield f'its tests fail with it: {_tail(result)}'
    clone.reset('HEAD~')
    clone.git('checkout', tip, '--', *tests)
    if _python(clone, *pytest).returncode == 0:
        yield 'its tests pass without it'


def _python(clone: Clone, *args: str) -> subprocess.CompletedProcess:
    variables = {
        'PYG_STABLE': '0',
        'PYTHONPATH': str(clone.path),
        'OMP_NUM_THREADS': '1',
    }
    command = [sys.executable, '-m', *args]
    try:
        return subprocess.run(command, cwd=clone.path, timeout=_MAX_SECONDS,
                              env=os.environ | variables, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(
            command, 1, f'It did not end within {_MAX_SECONDS} seconds.')


def _tail(result: subprocess.CompletedProcess) -> str:
    return '\n    '.join(['', *result.stdout.strip().splitlines()[-12:]])
