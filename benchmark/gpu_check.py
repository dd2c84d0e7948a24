"""Runs all that needs a GPU, and writes one report."""
import argparse
import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import torch

from benchmark.cases import LAYERS

ROOT = Path(__file__).resolve().parent.parent
# The checks run side by side, and the benchmark alone after them.
CHECK_SECONDS, BENCH_SECONDS = 300, 240
# Last on the path, since the checkout's `torch_geometric` is only our modules.
_MODULE = ('import runpy, sys; sys.path.append(sys.argv.pop(1)); '
           "runpy.run_module(sys.argv.pop(1), run_name='__main__')")


class Outcome(NamedTuple):
    output: str
    problem: str  # Empty if it passed.


def run(arguments: list[Any], log: Path, seconds: int,
        **variables: str) -> Outcome:
    with log.open('w') as file:
        process = subprocess.Popen([sys.executable, *map(str, arguments)],
                                   cwd=log.parent, stdout=file,
                                   stderr=subprocess.STDOUT,
                                   env=os.environ | variables,
                                   start_new_session=True)
        try:
            status = process.wait(seconds)
            problem = f'it ended with status {status}' if status else ''
        except subprocess.TimeoutExpired:
            problem = f'it was stopped after {seconds} s'
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
    return Outcome(log.read_text(errors='replace'), problem)


def module(name: str, *arguments: Any) -> list[Any]:
    return ['-c', _MODULE, ROOT, name, *arguments]


def checks(device: str, upstream: Path | None) -> dict[str, list[Any]]:
    pytest = ['-m', 'pytest', '-q', '-p', 'no:cacheprovider']
    workers = ['-n', min(os.cpu_count() or 1, 12), '--dist', 'worksteal']
    found = {
        'tests and contract':
        [*pytest, *workers, ROOT / 'test', '-k', f'{device} or triton_layers'],
        'demo': [Path(sys.executable).with_name('pyg-stable'), 'demo'],
        'stock':
        module('benchmark.gpu_probe', 'stock', device),
    }
    for system in ('flag', 'triton'):
        for turn in (1, 2):
            found[f'{system} {turn}'] = module('benchmark.gpu_probe', system,
                                               device)
    if upstream is not None:
        found["upstream's tests"] = module('tools', 'compat',
                                           upstream.resolve(), '-k', device)
    return found


def report(card: str, outcomes: dict[str, Outcome],
           tables: str) -> tuple[str, bool]:
    """Returns the page, and whether everything passed."""
    lines = [
        f'# pyg-stable on {card}', '', f'PyTorch {torch.__version__}.', '',
        '| check | result | its last line |', '| --- | --- | --- |'
    ]
    probes = {}
    for name, (output, problem) in outcomes.items():
        last = [*output.strip().splitlines()[-1:], ''][0]
        if not problem and (found := re.search(r'(?m)^\{".*\}$', output)):
            probes[name] = json.loads(found[0])
        else:
            lines.append(f"| {name} | {problem or 'passed'} | "
                         f"`{re.sub('[`|]', ' ', last)}` |")

    lines += [
        '', '## Two runs, and host synchronisations in one step', '',
        '| layer | same bits, under the flag | same bits, on Triton '
        '| waits on stock | waits on Triton |', '| --- ' * 5 + '|'
    ]
    has_passed = not any(outcome.problem for outcome in outcomes.values())
    for layer in LAYERS:
        row = {name: probe[layer] for name, probe in probes.items()}
        same = [
            f'{system} 1' in row and row[f'{system} 1']['digest'] == row.get(
                f'{system} 2', {}).get('digest')
            for system in ('flag', 'triton')
        ]
        has_passed &= all(same)
        waits = [
            row.get(n, {}).get('waits', '') for n in ('stock', 'triton 1')
        ]
        cells = [
            layer, *('yes' if s else 'NO' for s in same), *map(str, waits)
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return '\n'.join([*lines, '', tables.partition('\n')[2]]), has_passed


def main() -> None:
    parser = argparse.ArgumentParser('gpu-check', description=__doc__)
    parser.add_argument('--data', type=Path, help='the real datasets')
    parser.add_argument('--upstream', type=Path,
                        help='a checkout of PyG, for its CUDA tests')
    args = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit(f"gpu-check: PyTorch {torch.__version__} finds no CUDA GPU. "
                 f"See 'pyg-stable doctor'.")

    folder = ROOT / 'build' / 'gpu-check'
    folder.mkdir(parents=True, exist_ok=True)
    (tables := folder / 'benchmark-gpu.md').unlink(missing_ok=True)
    commands = checks('cuda', args.upstream)

    def check(name: str) -> Outcome:
        return run(commands[name], folder / f'{name}.log', CHECK_SECONDS,
                   PYG_STABLE=str(int(name != 'stock')), OMP_NUM_THREADS='1',
                   CUBLAS_WORKSPACE_CONFIG=':4096:8')

    with ThreadPoolExecutor(len(commands)) as pool:
        outcomes = dict(zip(commands, pool.map(check, commands), strict=True))
    data = ['--data', args.data.resolve()] if args.data else []
    outcomes['benchmark'] = run(
        module('benchmark', '--only', '^triton ', '--out', folder, *data),
        folder / 'benchmark.log', BENCH_SECONDS)

    page, has_passed = report(torch.cuda.get_device_name(), outcomes,
                              tables.read_text() if tables.exists() else '')
    (folder / 'report.md').write_text(page)
    print(f"{page}\nWrote {folder / 'report.md'}. The logs are beside it.")
    sys.exit(0 if has_passed else 'gpu-check: a check has failed.')


if __name__ == '__main__':
    main()
