"""Finds the examples that the real data sets can feed, and runs them."""
import json
import os
import queue
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import ForkError
from tools.examples import launch
from tools.examples.result import HEADER, Result
from tools.sides import SIDES, start

MAX_SEEDS = 3
# Each set, and the folders below `data` where examples look for it.
_PLACES = {
    'Planetoid/Cora': ('Planetoid/Cora', 'Cora/Cora'),
    'TU/MUTAG': ('TU/MUTAG', ),
    'TU/PROTEINS': ('PROTEINS/PROTEINS', 'PROTEINS_dense/PROTEINS'),
}


def compare_examples(root: Path, upstream: Path, data: Path, only: str,
                     seconds: float) -> int:
    names = [name for name in find_examples(upstream) if re.search(only, name)]
    if not names:
        raise ForkError(f"No example of {upstream} matches '{only}'. Give a "
                        f"checkout of the tag 2.8.0.post1 as UPSTREAM=DIR.")
    for name in _PLACES:
        if not (data / name / 'raw').is_dir():
            raise ForkError(f"{data / name / 'raw'} does not exist. Give the "
                            f"real data sets as DATA=DIR: see docs/data.md.")

    runner, failed = _Runner(root, upstream, data, seconds), 0
    print(HEADER)
    with ThreadPoolExecutor(runner.cores.qsize()) as pool:
        for result in pool.map(runner.measure, names):
            print(result.row(), flush=True)
            failed += bool(result.problems)
    print(f'\nRan {len(names)} examples: {failed} have problems.')
    return 1 if failed else 0


def find_examples(upstream: Path) -> list[str]:
    sets = '|'.join(Path(name).name for name in _PLACES)
    sources = {
        path.relative_to(upstream / 'examples').with_suffix('').as_posix():
        path.read_text()
        for path in sorted(upstream.glob('examples/**/*.py'))
    }
    return [
        name for name, text in sources.items()
        if re.search(r'Planetoid\(|TUDataset\(', text)
        and re.search(f"'({sets})'", text)
    ]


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
