"""Runs each case on each system in turn, and writes the report."""
import argparse
import dataclasses
import functools
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from benchmark import report
from benchmark.cases import ON_PEERS, ON_STOCK, Case, all_cases, breaks_gpu
from benchmark.graphs import write_graphs
from pyg_stable.demo.datafiles import DataError


class Worker:
    def __init__(self, python: str, library: str, folder: Path,
                 **variables: str) -> None:
        # Outside the checkout, whose `torch_geometric` is only our modules.
        launch = ('import runpy, sys; sys.path.append(sys.argv.pop(1)); '
                  "runpy.run_module('benchmark.worker', run_name='__main__')")
        root = Path(__file__).resolve().parent.parent
        self._start = functools.partial(
            subprocess.Popen, [python, '-c', launch, root, library, folder],
            cwd=folder, env={**os.environ, **variables}, text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)  # yapf: disable
        self.process = self._start()

    @functools.cached_property
    def about(self) -> dict[str, Any]:
        return self._read()  # Late, so that all workers start side by side.

    def restart(self) -> None:
        self.process.kill()
        self.process.wait()
        self.process = self._start()
        self._read()

    def ask(self, request: Any) -> dict[str, Any]:
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return self._read()

    def _read(self) -> dict[str, Any]:
        assert self.process.stdout is not None
        if not (line := self.process.stdout.readline()):
            sys.exit('bench: a worker stopped. Its error is above.')
        return json.loads(line)


def start_workers(folder: Path, dgl: str | None, peers: str | None,
                  systems: set[str]) -> dict[str, Worker]:
    workers = {
        system:
        Worker(sys.executable, 'torch_geometric', folder,
               PYG_STABLE='0' if system in ON_STOCK else '1',
               CUBLAS_WORKSPACE_CONFIG=':4096:8')
        for system in {'stock', 'fork', *systems} - {'dgl', *ON_PEERS}
    }
    for system in systems.intersection(ON_PEERS):
        if peers is not None:
            workers[system] = Worker(os.path.abspath(peers), 'torch_geometric',
                                     folder, PYG_STABLE='0')
    if 'dgl' in systems and (dgl is not None or find_spec('dgl') is not None):
        workers['dgl'] = Worker(os.path.abspath(dgl or sys.executable), 'dgl',
                                folder, DGLBACKEND='pytorch')
    paths = {name: worker.about['path'] for name, worker in workers.items()}
    if paths['stock'] == paths['fork']:
        sys.exit("bench: this needs stock and the fork. Run 'make bench'.")
    return workers


def measure(workers: dict[str, Worker], case: Case) -> dict[str, Any]:
    """Lets the systems take turns, and returns the median of each."""
    results = {  # This first turn warms up, and builds the plans.
        system:
        workers[system].ask({
            'case': dataclasses.asdict(case),
            'system': system
        })
        for system in case.systems if system in workers
    }
    times: dict[str, list[float]] = {system: [] for system in results}
    start = time.monotonic()
    while not any(times.values()) or time.monotonic() < start + case.seconds:
        alive = [name for name in results if 'error' not in results[name]]
        if not alive:
            break
        for system in alive:
            results[system] = workers[system].ask('again')
            times[system].append(results[system].get('seconds', 0.0))

    for system, result in results.items():
        if 'error' not in result:
            workers[system].ask('stop')
            result['seconds'] = statistics.median(times[system])
        elif case.device == 'cuda' and breaks_gpu(result):
            workers[system].restart()
    return results


def describe(workers: dict[str, Worker], is_real: bool) -> str:
    info = Path('/proc/cpuinfo')
    names = re.findall(r'model name\s*: (.*)',
                       info.read_text() if info.exists() else '')
    parts = [
        f'{names[0] if names else platform.machine()}, {os.cpu_count()} cores',
        f"PyG {workers['stock'].about['version']} on PyTorch "
        f"{torch.__version__}"
    ]
    if torch.cuda.is_available():
        parts.insert(1, torch.cuda.get_device_name())
    if 'dgl' in workers:
        parts.append(
            'DGL {version} on PyTorch {torch}'.format(**workers['dgl'].about))
    for system in sorted(workers.keys() & ON_PEERS)[:1]:
        parts.append('the extensions on PyTorch ' +
                     workers[system].about['torch'])
    parts.append('the real data sets'
                 if is_real else 'generated stand-ins for the named data sets')
    return '; '.join(parts) + '.'


def main() -> None:
    parser = argparse.ArgumentParser('bench', description=__doc__)
    parser.add_argument('--data', type=Path, help='the real data sets')
    parser.add_argument('--dgl', metavar='PYTHON', help='a Python with DGL')
    parser.add_argument('--peers', metavar='PYTHON',
                        help='a Python with PyG, pyg-lib and torch-cluster')
    parser.add_argument('--out', type=Path, default=Path('build/benchmark'))
    parser.add_argument(
        '--only', default='', metavar='REGEX',
        help="picks cases by their label, such as 'layers cpu1 Cora'")
    args = parser.parse_args()

    labels = {
        case:
        f'{case.suite} {case.device}{case.threads} {case.graph} '
        f'{case.model}'
        for case in all_cases(torch.cuda.is_available())
    }
    cases = [case for case in labels if re.search(args.only, labels[case])]
    if not cases:
        parser.error(f"no case matches '{args.only}'")
    for flag, path in (('--dgl', args.dgl), ('--peers', args.peers)):
        if path is not None and not os.path.isfile(path):
            parser.error(f"{flag} needs the path of a Python (got '{path}')")

    results: report.Results = {}
    with tempfile.TemporaryDirectory() as name:
        try:
            write_graphs(args.data, Path(name))
        except DataError as error:
            sys.exit(f'bench: {error}')
        workers = start_workers(Path(name), args.dgl, args.peers,
                                set().union(*(case.systems for case in cases)))
        setting = describe(workers, args.data is not None)
        args.out.mkdir(parents=True, exist_ok=True)
        for case in cases:
            results[case] = measure(workers, case)
            report.write_tables(results, setting, args.out)
            print(
                labels[case],
                *(f"| {system} {result.get('error') or report.cell(result)}"
                  for system, result in results[case].items()), flush=True)

    report.write_plot(results, args.out / 'benchmark.svg')
    print(f'Wrote the tables to {args.out}')
    if any('error' in row['fork'] for row in results.values()):
        sys.exit('bench: the fork failed a case.')


if __name__ == '__main__':
    main()
