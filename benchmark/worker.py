"""Measures cases for one system: a JSON line in, a JSON line out.

A case starts a forked child, so its peak memory is its own. The child then
takes a turn for each line, so that all systems meet the same machine load.
A GPU does not survive a fork, so its cases run in this process.
"""
import gc
import importlib
import itertools
import json
import os
import resource
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import psutil
import torch

from benchmark import (
    extensions,
    limit,
    points,
    readers,
    sampling,
    scale,
    shapes,
    systems,
    tasks,
)
from benchmark.cases import Case, breaks_gpu

TURN_SECONDS = 0.08
MAX_BYTES = 12 * 2**30  # Beyond this a case counts as out of memory.


def turns(case: Case, system: str, folder: Path) -> Iterator[dict[str, Any]]:
    torch.set_num_threads(case.threads)
    torch.manual_seed(0)
    steps = _steps(case, system, folder)

    has_limit = case.device == 'cpu' and not case.compiles
    step, added = next(steps), 0
    if case.device == 'cuda':
        _prepare_gpu()
    before = _memory(case, peak=False)
    while True:
        times: list[float] = []
        while sum(times) < TURN_SECONDS:
            signal.alarm(case.max_step_seconds if has_limit else 0)
            start = _now(case)
            step()
            times.append(_now(case) - start)
            signal.alarm(0)
            added = added or _memory(case, peak=True) - before
            step = next(steps)
        yield dict(seconds=min(times), spent=sum(times), megabytes=added / 1e6)


def _steps(case: Case, system: str, folder: Path) -> tasks.Steps:
    if case.suite == 'jobs':  # DGL's process cannot import it.
        jobs = importlib.import_module('benchmark.jobs')
        return itertools.repeat(getattr(jobs, case.task)())
    if case.suite == 'shapes':
        pyg = importlib.import_module('torch_geometric')
        return itertools.repeat(getattr(shapes, case.task)(pyg))
    if case.suite == 'readers':
        io = importlib.import_module('torch_geometric.io')
        return itertools.repeat(readers.read(io, case, folder))
    if module := {'sampling': sampling, 'points': points}.get(case.suite):
        if system == 'reference':
            backend: Any = importlib.import_module('torch_geometric.backend')
            backend.kernels = 'reference'
        return itertools.repeat(getattr(module, case.task)(case, system))
    if case.suite == 'scale':
        return scale.layer(systems.load(system), case)
    if case.task == 'graph_of_points':
        return itertools.repeat(extensions.graph_of_points(case))
    arrays = np.load(folder / f'{case.graph}.npz')
    data = {key: torch.from_numpy(arrays[key]).to(case.device)
            for key in arrays}  # yapf: disable
    if case.suite == 'extensions':
        make = getattr(extensions, case.task)
        return itertools.repeat(make(case, data['edge_index'], len(data['x'])))
    if system == 'limit':
        return limit.dense_products(case, data)
    home, _, name = case.task.rpartition('.')
    task = getattr(importlib.import_module(f"benchmark.{home or 'tasks'}"),
                   name)
    return task(systems.load(system), case, data)


def _prepare_gpu() -> None:
    # cuBLAS keeps a workspace from its first use, which no case should pay.
    x = torch.ones(8, 8, device='cuda', requires_grad=True)
    torch.addmm(x[0], x, x).sum().backward()
    torch.cuda.reset_peak_memory_stats()


def _now(case: Case) -> float:
    if case.device == 'cuda':
        torch.cuda.synchronize()
    return time.perf_counter()


def _memory(case: Case, peak: bool) -> int:
    if case.device == 'cuda':
        return (torch.cuda.max_memory_allocated()
                if peak else torch.cuda.memory_allocated())
    if not peak:
        return psutil.Process().memory_info().rss
    unit = 1 if sys.platform == 'darwin' else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _serve(case: Case, system: str, folder: Path, answers: TextIO) -> None:
    if sys.platform == 'linux' and case.device == 'cpu':
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    answer = {}
    try:
        for result in turns(case, system, folder):
            print(json.dumps(result), file=answers, flush=True)
            if json.loads(sys.stdin.readline() or 'null') != 'again':
                break
    except Exception as error:
        is_full = isinstance(error, MemoryError) or 'allocate' in str(error)
        text = f'{type(error).__name__}: {error}'.partition('\n')[0]
        answer = {'error': 'out of memory' if is_full else text}
    if case.device == 'cuda' and not breaks_gpu(answer):
        _free_gpu()
    print(json.dumps(answer), file=answers, flush=True)


def _free_gpu() -> None:
    if cache := sys.modules.get('torch_geometric._ops.sparse.cache'):
        cache.CSR_CACHE.reset()
    gc.collect()
    torch.cuda.empty_cache()


def main(library: str, folder: Path) -> None:
    warnings.simplefilter('ignore')
    answers = os.fdopen(os.dup(1), 'w')
    os.dup2(2, 1)  # Libraries print too.
    module = importlib.import_module(library)
    # Optimizers and `backward` import it late, for seconds in each child.
    importlib.import_module('torch._dynamo')
    print(json.dumps({
        'version': module.__version__,
        'path': module.__file__,
        'torch': torch.__version__,
    }), file=answers, flush=True)  # yapf: disable

    gc.freeze()
    for line in sys.stdin:
        request = json.loads(line)
        case = Case(**request['case'])
        if case.device == 'cuda':
            _serve(case, request['system'], folder, answers)
            continue
        if os.fork() == 0:
            _serve(case, request['system'], folder, answers)
            os._exit(0)
        if (status := os.wait()[1]) != 0:
            is_slow = os.waitstatus_to_exitcode(status) == -signal.SIGALRM
            error = f'over {case.max_step_seconds} s' if is_slow else 'crashed'
            print(json.dumps({'error': error}), file=answers, flush=True)


if __name__ == '__main__':
    main(sys.argv[1], Path(sys.argv[2]))
