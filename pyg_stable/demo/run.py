"""Runs the probes in one process for stock and one for the fork."""
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from pyg_stable.demo.datafiles import copy_verified
from pyg_stable.demo.report import Side, failed_rows, render
from pyg_stable.demo.rows import GENERATED_SETS, REAL_SETS, ROWS

_BAR = '{desc:>5} {bar:30} {n}/{total} {elapsed}'


def run_demo(data: Path | None) -> int:
    with tempfile.TemporaryDirectory(prefix='pyg-stable-') as name:
        scratch = Path(name)
        if data is not None:
            copy_verified(data, scratch / 'data')
        with tqdm(total=2 * len(ROWS), leave=False, bar_format=_BAR) as bar:
            stock = measure('stock', scratch, bar)
            fork = measure('fork', scratch, bar)

    print(render(stock, fork, GENERATED_SETS if data is None else REAL_SETS))
    return 1 if failed_rows(fork) else 0


def measure(name: str, scratch: Path, bar: tqdm) -> Side:
    bar.set_description_str(name)
    side, pending = Side(), [row.probe for row in ROWS]
    while pending:
        # A worker ends early if a probe crashes it or breaks its device.
        for message in _run_worker(name, scratch, pending):
            if 'setup' in message:
                side.setup = message['setup']
            elif 'unavailable' in message:
                side.unavailable = message['unavailable']
                side.can_be_added = not message.get('is_final')
                bar.update(len(pending))
                return side
            elif pending:
                side.results[pending.pop(0)] = message
                bar.update()
    return side


def _run_worker(name: str, scratch: Path,
                probes: list[str]) -> Iterator[dict[str, Any]]:
    env = os.environ | {
        'PYG_STABLE': '0' if name == 'stock' else '1',
        'CUBLAS_WORKSPACE_CONFIG': ':4096:8',
        'TMPDIR': str(scratch),  # PyG leaves its generated code there.
    }
    if 'PYTHONPATH' in env:
        env['PYTHONPATH'] = os.pathsep.join(
            map(os.path.abspath, env['PYTHONPATH'].split(os.pathsep)))
    command = [sys.executable, '-m', 'pyg_stable.demo.worker', name, *probes]
    log, has_started = scratch / 'worker.log', False
    with log.open('w') as errors, subprocess.Popen(command, cwd=scratch,
                                                   env=env, text=True,
                                                   stdout=subprocess.PIPE,
                                                   stderr=errors) as worker:
        assert worker.stdout is not None
        for line in worker.stdout:
            has_started = True
            yield json.loads(line)

    if worker.returncode != 0 or not has_started:
        lines = log.read_text(errors='replace').strip().splitlines()
        detail = f"exit status {worker.returncode}: {''.join(lines[-1:])}"
        if has_started:
            yield {'error': 'crash', 'detail': detail}
        else:
            yield {'unavailable': f'it could not be imported ({detail})'}
