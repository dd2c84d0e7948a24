"""Runs upstream's tests, unchanged, on stock and on the fork."""
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from tools import ForkError

# Some of upstream's tests download, or ask whether they are online.
_LOOPBACK_ONLY = ('unshare', '--net', '--map-root-user', 'sh', '-c',
                  'ip link set lo up && exec "$@"', 'sh')

Outcomes = dict[str, str]


def compare(root: Path, upstream: Path, arguments: list[str]) -> int:
    if not (upstream / 'test' / 'conftest.py').is_file():
        raise ForkError(f"{upstream} holds no tests of PyG. Give a checkout "
                        f"of the tag 2.8.0.post1 as UPSTREAM=DIR.")
    if not all(map(shutil.which, ('unshare', 'ip'))):
        raise ForkError("This needs 'unshare' and 'ip', to keep the tests off "
                        "the network. Install util-linux and iproute2.")

    logs = root / 'build' / 'compat'
    logs.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        sides = {'stock': '0', 'fork': '1'}
        runs = [
            _start(upstream, Path(name, side), switch, arguments,
                   logs / f'{side}.log') for side, switch in sides.items()
        ]
        for run in runs:
            run.wait()
        stock, fork = (_outcomes(Path(name, side), logs) for side in sides)
    return report(stock, fork, allowed_tests(root))


def allowed_tests(root: Path) -> set[str]:
    """The manual is the one list of the tests that assert a fault."""
    page = (root / 'docs' / 'corrections.md').read_text()
    return set(re.findall(r'^\| `(\S+\.py::\w+)`', page, re.MULTILINE))


def report(stock: Outcomes, fork: Outcomes, allowed: set[str]) -> int:
    for side, outcomes in (('stock', stock), ('fork', fork)):
        values = list(outcomes.values())
        print(
            f'{side}:', ', '.join(f'{values.count(kind)} {kind}'
                                  for kind in sorted(set(values))))
    unexpected = 0
    for test in sorted(stock.keys() | fork.keys()):
        old, new = stock.get(test, 'absent'), fork.get(test, 'absent')
        if old == new:
            continue
        if (old, new) == ('failed', 'passed'):
            verdict = 'fixed'
        elif test.partition('[')[0] in allowed:
            verdict = 'asserts a fault'
        else:
            verdict, unexpected = 'UNEXPECTED', unexpected + 1
        print(f'{verdict}: {test} ({old} on stock, {new} on the fork)')
    print(f'{unexpected} unexpected differences.')
    return 1 if unexpected else 0


def _start(upstream: Path, folder: Path, switch: str, arguments: list[str],
           log: Path) -> subprocess.Popen:
    # A copy, so that the checkout's own package is not the one imported.
    shutil.copytree(upstream / 'test', folder / 'test')
    shutil.copy(upstream / 'pyproject.toml', folder)
    (folder / 'tmp').mkdir()
    variables = {
        'PYG_STABLE': switch,
        'OMP_NUM_THREADS': '1',
        'TMPDIR': str(folder / 'tmp'),
    }
    command = [
        *_LOOPBACK_ONLY, sys.executable, '-m', 'pytest', '-q', '-o',
        'addopts=', '-o', 'junit_family=xunit1', '--junitxml=outcomes.xml',
        '--continue-on-collection-errors', *(arguments or ['test'])
    ]
    with log.open('w') as file:
        return subprocess.Popen(command, cwd=folder,
                                env=os.environ | variables, stdout=file,
                                stderr=subprocess.STDOUT)


def _outcomes(folder: Path, logs: Path) -> Outcomes:
    outcomes, path = {}, folder / 'outcomes.xml'
    cases = ElementTree.parse(path).iter('testcase') if path.exists() else ()
    for case in cases:
        tags = {child.tag for child in case}
        file = case.get('classname', '').replace('.',
                                                 '/').removeprefix('test/')
        outcomes[f"{file}.py::{case.get('name')}"] = (
            'failed' if tags & {'failure', 'error'} else
            'skipped' if 'skipped' in tags else 'passed')
    if not outcomes:
        raise ForkError(f"No test ran on {folder.name}. See {logs}.")
    return outcomes
