"""Starts a process for each system, and talks to it."""
import functools
import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmark.cases import ON_PEERS, ON_STOCK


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
        return self.read()  # Late, so that all workers start side by side.

    def restart(self) -> None:
        self.process.kill()
        self.process.wait()
        self.process = self._start()
        self.read()

    def ask(self, request: Any) -> dict[str, Any]:
        self.tell(request)
        return self.read()

    def tell(self, request: Any) -> None:
        print(json.dumps(request), file=self.process.stdin, flush=True)

    def read(self) -> dict[str, Any]:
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
               PYG_STABLE_EXTENSIONS='built-in',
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
