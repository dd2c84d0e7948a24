"""Finds the examples that real or generated data can feed, and runs them."""
import functools
import json
import os
import queue
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import ForkError
from tools.compat.examples import alone, launch
from tools.compat.examples.result import HEADER, Result
from tools.compat.sides import SIDES, start, stock_runs

MAX_SEEDS = 3
# Each set, and the folders below `data` where examples look for it.
_PLACES = {
    'Planetoid/Cora': ('Planetoid/Cora', 'Cora/Cora'),
    'TU/MUTAG': ('TU/MUTAG', ),
    'TU/PROTEINS': ('PROTEINS/PROTEINS', 'PROTEINS_dense/PROTEINS'),
}


def compare_examples(root: Path, upstream: Path, data: Path, only: str,
                     seconds: float) -> int:
    sources = {
        name: text
        for name, text in find_examples(upstream).items()
        if re.search(only, name)
    }
    if not sources:
        raise ForkError(f"No example of {upstream} matches '{only}'. Give a "
                        f"checkout of the tag 2.8.0.post1 as UPSTREAM=DIR.")
    for name in _PLACES:
        if not (data / name / 'raw').is_dir():
            raise ForkError(f"{data / name / 'raw'} does not exist. Give the "
                            f"datasets as DATA=DIR: see docs/benchmarks.md.")

    runner, failed = _Runner(root, upstream, data, seconds), 0
    paired = [
        name for name, text in sources.items()
        if not alone.needs_extension(name, text)
    ] if stock_runs() else []
    others = [name for name in sources if name not in paired]
    with ThreadPoolExecutor(runner.cores.qsize()) as pool:
        if paired:
            print(HEADER)
        for result in pool.map(runner.measure, paired):
            print(result.row(), flush=True)
            failed += bool(result.problems)
        if others:
            print(f'\nOn the fork alone:\n\n{alone.HEADER}')
            with tempfile.TemporaryDirectory() as folder:
                alone.generate(Path(folder), runner.logs)
                run = functools.partial(runner.run_alone, Path(folder))
                for row, has_failed in pool.map(run, others):
                    print(row, flush=True)
                    failed += has_failed
    print(f'\nRan {len(sources)} examples: {failed} have problems.')
    return 1 if failed else 0


def find_examples(upstream: Path) -> dict[str, str]:
    """Returns the source of each, by its name."""
    sets = '|'.join(Path(name).name for name in _PLACES)
    sources = {
        path.relative_to(upstream / 'examples').with_suffix('').as_posix():
        path.read_text()
        for path in sorted(upstream.glob('examples/**/*.py'))
    }
    return {
        name: text
        for name, text in sources.items()
        if alone.needs_extension(name, text) or (
            re.search(r'Planetoid\(|TUDataset\(', text)
            and re.search(f"'({sets})'", text))
    }


class _Runner:
    def __init__(self, root: Path, upstream: Path, data: Path,
                 seconds: float) -> None:
        self.logs = root / 'build' / 'compat' / 'examples'
        self.upstream, self.data, self.seconds = upstream, data, seconds
        self.cores: queue.Queue[int] = queue.Queue()
        for core in sorted(os.sched_getaffinity(0))[:8]:
            self.cores.put(core)

    def measure(self, name: str) -> Result:
        result, core = Result(name), self.cores.get()
        try:
            for seed in range(MAX_SEEDS):
                self._run_pair(result, seed, core)
                if result.errors or not (result.differs or result.is_slower):
                    break
        finally:
            self.cores.put(core)
        return result

    def run_alone(self, stand_ins: Path, name: str) -> tuple[str, bool]:
        """Returns the example's row, and whether it failed."""
        log, core = self.logs / f'{name}-alone.log', self.cores.get()
        try:
            with tempfile.TemporaryDirectory() as temporary:
                # One example looks two folders above the one it runs in.
                top, folder = Path(temporary), Path(temporary, 'run', 'fork')
                script = self._copy(name, folder)
                remark = alone.prepare(
                    script, stand_ins,
                    {top, folder.parent, folder, folder / 'examples'})
                options = ['0', str(core), str(self.seconds), 'alone']
                run = start(
                    'fork',
                    [launch.__file__, str(script), *options], folder, log)
                if has_failed := run.wait() != 0:
                    remark = f'FAILS: {_reason(log)[:90]}'
                row = alone.row(name, script.read_text(), log, remark)
                return row, has_failed
        finally:
            self.cores.put(core)

    def _run_pair(self, result: Result, seed: int, core: int) -> None:
        """Both share one core at one time, so they meet the same load."""
        logs = {s: self.logs / f'{result.name}-{seed}-{s}.log' for s in SIDES}
        with tempfile.TemporaryDirectory() as name:
            folders = {side: Path(name, side) for side in SIDES}
            scripts = [self._copy(result.name, folders[s]) for s in SIDES]
            options = [str(seed), str(core), str(self.seconds)]
            runs = {
                side:
                start(side,
                      [launch.__file__, str(script), *options], folders[side],
                      logs[side])
                for side, script in zip(SIDES, scripts, strict=True)
            }
            for side, run in runs.items():
                if run.wait() != 0:
                    result.errors[side] = _reason(logs[side])
            if not result.errors:
                result.add(*(json.loads((folder / launch.RECORD).read_text())
                             for folder in folders.values()))

    def _copy(self, name: str, folder: Path) -> Path:
        shutil.copytree(self.upstream / 'examples', folder / 'examples')
        script = folder / 'examples' / f'{name}.py'
        for source, places in _PLACES.items():
            for parent in {folder, folder / 'examples', script.parent}:
                for place in places:
                    shutil.copytree(self.data / source / 'raw',
                                    parent / 'data' / place / 'raw',
                                    copy_function=shutil.copyfile)
        return script


def _reason(log: Path) -> str:
    """The last exception, or else what the example said as it quit."""
    lines = log.read_text(errors='replace').strip().splitlines() or ['a crash']
    errors = [line for line in lines if re.match(r'[\w.]+Error', line)]
    return (errors or lines)[-1].strip(': ')
