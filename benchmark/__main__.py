"""Runs each case on each system in turn, and writes the report."""
import argparse
import os
import platform
import re
import sys
import tempfile
import time
from pathlib import Path

import torch

from benchmark import report
from benchmark.cases import ON_PEERS, all_cases
from benchmark.graphs import write_graphs
from benchmark.processes import Worker, start_workers
from benchmark.publish import publish
from benchmark.turns import measure
from pyg_stable.demo.datafiles import DataError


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
    parts.append('the real datasets'
                 if is_real else 'generated stand-ins for the named datasets')
    return '; '.join(parts) + '.'


def main() -> None:
    parser = argparse.ArgumentParser('bench', description=__doc__)
    parser.add_argument('--data', type=Path, help='the real datasets')
    parser.add_argument('--dgl', metavar='PYTHON', help='a Python with DGL')
    parser.add_argument('--peers', metavar='PYTHON',
                        help='a Python with PyG, pyg-lib and torch-cluster')
    parser.add_argument('--out', type=Path, default=Path('build/benchmark'))
    parser.add_argument(
        '--only', default='', metavar='REGEX',
        help="picks cases by their label, such as 'layers cpu1 Cora'")
    parser.add_argument('--publish', action='store_true',
                        help='write the figures into the README and manual')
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
    begin = time.monotonic()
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
            start = time.monotonic()
            results[case] = measure(workers, case)
            report.write_tables(results, setting, args.out)
            print(
                f'{labels[case]} ({time.monotonic() - start:.0f} s)',
                *(f'| {system} {report.outcome(result)}'
                  for system, result in results[case].items()), flush=True)

    report.write_plot(results, args.out / 'benchmark.svg')
    minutes = (time.monotonic() - begin) / 60
    print(f'Wrote the tables to {args.out}, after {minutes:.1f} minutes')
    if any('error' in row['fork'] for row in results.values()):
        sys.exit('bench: the fork failed a case.')
    if args.publish:
        publish(results, setting)


if __name__ == '__main__':
    main()
