"""Runs upstream's tests, unchanged, on stock and on the fork.

The tests that ask for an extension run on the fork alone. Each of those that
fails needs a reason, as does each failure where stock cannot run.
"""
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from tools import ForkError
from tools.compat import plugin
from tools.compat.sides import SIDES, start, stock_runs

Outcomes = dict[str, str]

_REASONS = {
    'calls TorchScript':
    r"'torch.jit' has no attribute '(script|trace|save)'",
    'needs the network':
    r'URLError|ClientConnector|Could not download',
    'needs an optional package':
    r'^(ModuleNotFound|Import)Error(?!.*(torch|pyg.lib))|pip install',
}


def compare(root: Path, upstream: Path, arguments: list[str]) -> int:
    if not (upstream / 'test' / 'conftest.py').is_file():
        raise ForkError(f"{upstream} holds no tests of PyG. Give a checkout "
                        f"of the tag 2.8.0.post1 as UPSTREAM=DIR.")

    logs = root / 'build' / 'compat'
    with tempfile.TemporaryDirectory() as name:
        sides = SIDES if stock_runs() else ('fork', )
        runs = [
            _start(upstream, Path(name, side), arguments, logs)
            for side in sides
        ]
        for run in runs:
            run.wait()
        folder = Path(name, 'fork')
        reasons = find_reasons(_errors(folder), allowed_tests(root),
                               extension_tests(root))
        if 'stock' not in sides:
            return report_alone(_outcomes(folder, logs), reasons)
        stock, fork = (_outcomes(Path(name, side), logs) for side in SIDES)
    return report(stock, fork, allowed_tests(root), reasons)


def allowed_tests(root: Path) -> dict[str, str]:
    """The manual is the one list of the tests that assert a fault."""
    return _listed_tests(root / 'docs' / 'differences.md')


def extension_tests(root: Path) -> dict[str, str]:
    """It also lists those that no code but the extension's own can pass."""
    return _listed_tests(root / 'docs' / 'support.md')


def _listed_tests(page: Path) -> dict[str, str]:
    """Maps each test to the device that its row is limited to, or to `''`."""
    rows = re.findall(r'^\| `(\S+\.py::\w+)`(?:, on (\w+))?', page.read_text(),
                      re.MULTILINE)
    return {test: device.lower() for test, device in rows}


def find_reasons(errors: dict[str, str], allowed: dict[str, str],
                 of_extensions: dict[str, str]) -> dict[str, str]:
    """Says why each test failed on the fork."""
    reasons = {}
    for test, error in errors.items():
        found = [r for r in _REASONS if re.search(_REASONS[r], error)]
        found += ['asserts a fault'] * _is_listed(test, allowed)
        found += ['needs the extension'] * _is_listed(test, of_extensions)
        reasons[test] = found[0] if found else f'UNEXPECTED ({error})'
    return reasons


def report(stock: Outcomes, fork: Outcomes, allowed: dict[str, str],
           reasons: dict[str, str]) -> int:
    _print_counts('stock', stock)
    _print_counts('fork', fork)
    unexpected = lifted = 0
    for test in sorted(stock.keys() | fork.keys()):
        # A test may get its parameters only where an extension is found.
        old = stock.get(test, 'skipped')
        new = fork.get(test, old if old == 'skipped' else 'absent')
        lifted += (old, new) == ('skipped', 'passed')
        if old == new or (old, new) == ('skipped', 'passed'):
            continue
        if (old, new) == ('failed', 'passed'):
            verdict = 'fixed'
        elif (old, new) == ('failed', 'skipped'):
            verdict = 'gets as far as its own skip'
        elif (old, new) == ('skipped', 'failed'):
            verdict = reasons[test]
        elif _is_listed(test, allowed):
            verdict = 'asserts a fault'
        else:
            verdict = 'UNEXPECTED'
        unexpected += verdict.startswith('UNEXPECTED')
        print(f'{verdict}: {test} ({old} on stock, {new} on the fork)')
    print(f'{lifted} tests that stock skips pass on the fork.')
    print(f'{unexpected} unexpected differences.')
    return 1 if unexpected else 0


def report_alone(fork: Outcomes, reasons: dict[str, str]) -> int:
    print('Stock does not run with this PyTorch and Python.')
    _print_counts('fork', fork)
    unexpected = [t for t in reasons if reasons[t].startswith('UNEXPECTED')]
    for test in unexpected:
        print(f'{reasons[test]}: {test}')
    _print_counts('failures', {t: reasons[t].split(' (')[0] for t in reasons})
    return 1 if unexpected else 0


def _is_listed(test: str, listed: dict[str, str]) -> bool:
    name, _, parameters = test.partition('[')
    return name in listed and listed[name] in parameters


def _print_counts(label: str, outcomes: Outcomes) -> None:
    values = list(outcomes.values())
    print(
        f'{label}:', ', '.join(f'{values.count(kind)} {kind}'
                               for kind in sorted(set(values))))


def _start(upstream: Path, folder: Path, arguments: list[str],
           logs: Path) -> subprocess.Popen:
    # A copy, so that the checkout's own package is not the one imported.
    shutil.copytree(upstream / 'test', folder / 'test')
    shutil.copy(upstream / 'pyproject.toml', folder)
    pytest = [
        '-m',
        'pytest',
        '-q',
        '-o',
        'addopts=',
        '-o',
        'junit_family=xunit1',
        '--junitxml=outcomes.xml',
        '--continue-on-collection-errors',
        '--tb=native',  # Python 3.11 crashes if a loader dies as it parses.
        *(arguments or ['test'])
    ]
    shutil.copy(plugin.__file__, folder)
    pytest += ['-p', 'plugin']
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
