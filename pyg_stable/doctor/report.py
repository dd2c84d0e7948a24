"""The `doctor` command. It never imports PyTorch itself."""
import json
import platform
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import Any

from tabulate import tabulate

from pyg_stable import __version__
from pyg_stable._activate import FORK_DIR
from pyg_stable.doctor.problems import (
    EXTENSIONS,
    Found,
    find_problems,
    is_fork,
)


def run_doctor(as_json: bool) -> int:
    names = ('torch_geometric', 'torch', *EXTENSIONS)
    with ThreadPoolExecutor() as pool:
        packages = dict(zip(names, pool.map(_probe, names), strict=True))

    fork = Path(FORK_DIR)
    report = {
        'python': f'{platform.python_version()} ({sys.executable})',
        'pyg_stable': __version__,
        'base': metadata.Distribution.at(fork / 'upstream-info').version,
        'is_fork_imported': is_fork(packages['torch_geometric']),
        'patches': json.loads((fork / 'patches.json').read_text()),
        'packages': packages,
        'problems': [found._asdict() for found in find_problems(packages)],
    }
    print(json.dumps(report, indent=2) if as_json else _render(report))
    return 1 if report['problems'] else 0


def _probe(name: str) -> Found:
    # With `-c`, the current folder comes first, as it does for a notebook.
    source = Path(__file__).with_name('probe.py').read_text()
    result = subprocess.run([sys.executable, '-c', source, name], text=True,
                            capture_output=True)
    located, *loaded = map(json.loads, result.stdout.splitlines() or ['{}'])
    if loaded:
        return loaded[0]
    last = ''.join(result.stderr.strip().splitlines()[-1:])
    return located | {
        'installed': True,
        'error': f'the process died with status {result.returncode}. {last}',
    }


def _render(report: dict[str, Any]) -> str:
    torch = report['packages']['torch']
    devices = ['cpu'] + [gpu['name'] for gpu in torch.get('gpus', [])]
    devices += ['mps'] * torch.get('mps', False)
    rows = [
        ['python', report['python']],
        ['pyg-stable', f"{report['pyg_stable']}, on PyG {report['base']}"],
        ['imported', 'NOT ' * (not report['is_fork_imported']) + 'the fork'],
        *([name, _state(found)] for name, found in report['packages'].items()),
        ['native core', _core(report['packages']['torch_geometric'])],
        ['devices', ', '.join(devices)],
        ['patches', str(len(report['patches']))],
    ]  # yapf: disable
    problems = [
        f"Problem: {found['problem']}\n    Fix: " +
        found['cure'].replace('\n', '\n         ')
        for found in report['problems']
    ]
    table = tabulate(rows, tablefmt='plain', disable_numparse=True)
    return '\n\n'.join([table, *(problems or ['No problem found.'])])


def _core(pyg: Found) -> str:
    if 'why_no_core' not in pyg:
        return 'unknown, since the fork was not imported'
    if not pyg['why_no_core']:
        return 'runs'
    return textwrap.fill(
        f"{pyg['why_no_core']}, so the slower reference runs, with the same "
        f"results up to rounding. For full speed, install a C++17 compiler, "
        f"and then pyg-stable again.", 62, break_on_hyphens=False)


def _state(found: Found) -> str:
    if found.get('built_in'):
        return 'built in' + (f", since {found['path']} FAILS to import"
                             if found['installed'] else '')
    if not found['installed']:
        return 'not installed'
    state = 'FAILS to import' if 'error' in found else found['version']
    return f"{state} ({found['path']})" if 'path' in found else state
