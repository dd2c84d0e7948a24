"""Runs upstream's tests, unchanged, on stock and on the fork."""
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from tools import ForkError
from tools.sides import SIDES, start

Outcomes = dict[str, str]


def compare(root: Path, upstream: Path, arguments: list[str]) -> int:
    if not (upstream / 'test' / 'conftest.py').is_file():
        raise ForkError(f"{upstream} holds no tests of PyG. Give a checkout "
                        f"of the tag 2.8.0.post1 as UPSTREAM=DIR.")

    logs = root / 'build' / 'compat'
    with tempfile.TemporaryDirectory() as name:
        runs = [
            _start(upstream, Path(name, side), arguments, logs)
            for side in SIDES
        ]
        for run in runs:
            run.wait()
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
        name, _, parameters = test.partition('[')
        if (old, new) == ('failed', 'passed'):
            verdict = 'fixed'
        elif name in allowed and allowed[name] in parameters:
            verdict = 'asserts a fault'
        else:
            verdict, unexpected = 'UNEXPECTED', unexpected + 1
        print(f'{verdict}: {test} ({old} on stock, {new} on the fork)')
    print(f'{unexpected} unexpected differences.')
    return 1 if unexpected else 0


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
