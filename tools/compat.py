"""Runs upstream's tests, unchanged, on stock and on the fork.

Where stock cannot run, the fork runs alone, and each failure needs a reason.
"""
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from tools import ForkError
from tools.sides import SIDES, start

Outcomes = dict[str, str]

_REASONS = {
    'calls TorchScript':
    r"'torch.jit' has no attribute '(script|trace|save)'",
    'needs the network':
    r'URLError|ClientConnector',
    'needs an optional package':
    r'^(ModuleNotFound|Import)Error(?!.*torch)|pip install',
}


def compare(root: Path, upstream: Path, arguments: list[str]) -> int:
    if not (upstream / 'test' / 'conftest.py').is_file():
        raise ForkError(f"{upstream} holds no tests of PyG. Give a checkout "
                        f"of the tag 2.8.0.post1 as UPSTREAM=DIR.")

    logs = root / 'build' / 'compat'
    with tempfile.TemporaryDirectory() as name:
        sides = SIDES if _stock_runs(Path(name)) else ('fork', )
        runs = [
            _start(upstream, Path(name, side), arguments, logs)
            for side in sides
        ]
        for run in runs:
            run.wait()
        if 'stock' not in sides:
            folder = Path(name, 'fork')
            return report_alone(_outcomes(folder, logs), _errors(folder),
                                allowed_tests(root))
        stock, fork = (_outcomes(Path(name, side), logs) for side in SIDES)
    return report(stock, fork, allowed_tests(root))


def allowed_tests(root: Path) -> dict[str, str]:
    """The manual is the one list of the tests that assert a fault.

    Each test maps to the device that its row is limited to, or to `''`.
    """
    page = (root / 'docs' / 'corrections.md').read_text()
    rows = re.findall(r'^\| `(\S+\.py::\w+)`(?:, on (\w+))?', page,
                      re.MULTILINE)
    return {test: device.lower() for test, device in rows}


def report(stock: Outcomes, fork: Outcomes, allowed: dict[str, str]) -> int:
    _print_counts('stock', stock)
    _print_counts('fork', fork)
    unexpected = 0
    for test in sorted(stock.keys() | fork.keys()):
        old, new = stock.get(test, 'absent'), fork.get(test, 'absent')
        if old == new:
            continue
        if (old, new) == ('failed', 'passed'):
            verdict = 'fixed'
        elif _asserts_fault(test, allowed):
            verdict = 'asserts a fault'
        else:
            verdict, unexpected = 'UNEXPECTED', unexpected + 1
        print(f'{verdict}: {test} ({old} on stock, {new} on the fork)')
    print(f'{unexpected} unexpected differences.')
    return 1 if unexpected else 0


def report_alone(fork: Outcomes, errors: dict[str, str],
                 allowed: dict[str, str]) -> int:
    print('Stock does not run with this PyTorch and Python.')
    _print_counts('fork', fork)
    verdicts = {}
    for test, error in errors.items():
        known = (reason for reason, pattern in _REASONS.items()
                 if re.search(pattern, error))
        verdicts[test] = next(
            known, 'asserts a fault'
            if _asserts_fault(test, allowed) else 'UNEXPECTED')
        if verdicts[test] == 'UNEXPECTED':
            print(f'UNEXPECTED: {test} ({error})')
    _print_counts('failures', verdicts)
    return int('UNEXPECTED' in verdicts.values())


def _asserts_fault(test: str, allowed: dict[str, str]) -> bool:
    name, _, parameters = test.partition('[')
    return name in allowed and allowed[name] in parameters


def _print_counts(label: str, outcomes: Outcomes) -> None:
    values = list(outcomes.values())
    print(
        f'{label}:', ', '.join(f'{values.count(kind)} {kind}'
                               for kind in sorted(set(values))))


def _stock_runs(folder: Path) -> bool:
    program = 'import torch_geometric; torch_geometric.nn.SimpleConv()'
    return subprocess.run([sys.executable, '-c', program], cwd=folder,
                          capture_output=True, env=os.environ | {
                              'PYG_STABLE': '0'
                          }).returncode == 0


def _start(upstream: Path, folder: Path, arguments: list[str],
           logs: Path) -> subprocess.Popen:
    # A copy, so that the checkout's own package is not the one imported.
    shutil.copytree(upstream / 'test', folder / 'test')
    shutil.copy(upstream / 'pyproject.toml', folder)
    pytest = [
        '-m', 'pytest', '-q', '-o', 'addopts=', '-o', 'junit_family=xunit1',
        '--junitxml=outcomes.xml', '--continue-on-collection-errors',
        *(arguments or ['test'])
    ]
    return start(folder.name, pytest, folder, logs / f'{folder.name}.log')


def _cases(folder: Path) -> Iterator[tuple[str, ElementTree.Element]]:
    path = folder / 'outcomes.xml'
    for case in ElementTree.parse(path).iter(
            'testcase') if path.exists() else ():
        file = case.get('classname', '').replace('.',
                                                 '/').removeprefix('test/')
        yield f"{file}.py::{case.get('name')}", case


def _errors(folder: Path) -> dict[str, str]:
    return {
        test: child.get('message', '').partition('\n')[0]
        for test, case in _cases(folder)
        for child in case if child.tag in ('failure', 'error')
    }


def _outcomes(folder: Path, logs: Path) -> Outcomes:
    outcomes = {}
    for test, case in _cases(folder):
        tags = {child.tag for child in case}
        outcomes[test] = ('failed' if tags & {'failure', 'error'} else
                          'skipped' if 'skipped' in tags else 'passed')
    if not outcomes:
        raise ForkError(f"No test ran on {folder.name}. See {logs}.")
    return outcomes
