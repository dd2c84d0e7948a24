"""Shares the time of a case among its systems."""
import dataclasses
import statistics
import time
from typing import Any

from benchmark.cases import WITHOUT_WARM_UP, Case, breaks_gpu
from benchmark.processes import Worker

# A first step can take a second longer, which is little beside such a step.
VERY_SLOW_SECONDS = 6
CLOSE_RIVALS = ('fork', 'dgl')  # They get more turns.
SPIN_SECONDS = 0.25  # LLVM's OpenMP keeps idle threads busy for 0.2 seconds.


def measure(workers: dict[str, Worker], case: Case) -> dict[str, Any]:
    """Lets the systems take turns, and returns the median of each."""
    results = _first_turns(workers, case)
    turns: dict[str, list[dict[str, Any]]] = {name: [] for name in results}
    for system, result in results.items():
        if (system in WITHOUT_WARM_UP and not case.compiles
                and result.get('seconds', 0) > VERY_SLOW_SECONDS):
            turns[system].append(result)

    while True:  # The one that is furthest behind goes next.
        done = {
            system: _progress(turns[system], system, case)
            for system in results if 'error' not in results[system]
        }
        system = min(done, key=done.__getitem__, default='')
        if done.get(system, 1) >= 1:
            break
        if case.threads > 1:
            time.sleep(SPIN_SECONDS)
        results[system] = workers[system].ask('again')
        turns[system].append(results[system])

    for system, result in results.items():
        if 'error' not in result:
            workers[system].ask('stop')
            result['seconds'] = statistics.median(turn['seconds']
                                                  for turn in turns[system])
            result['turns'] = len(turns[system])
        elif case.device == 'cuda' and breaks_gpu(result):
            workers[system].restart()
    return results


def _first_turns(workers: dict[str, Worker], case: Case) -> dict[str, Any]:
    """They warm up, build the plans and compile."""
    systems = [system for system in case.systems if system in workers]
    results = {}
    for system in systems:
        workers[system].tell({
            'case': dataclasses.asdict(case),
            'system': system
        })
        if not case.compiles:
            results[system] = workers[system].read()
    if case.compiles:  # Side by side, since none of these turns counts.
        results = {system: workers[system].read() for system in systems}
    return results


def _progress(turns: list[dict[str, Any]], system: str, case: Case) -> float:
    """A system is done at 1: it has had its time, and enough turns."""
    if not turns:
        return 0
    step = min(turn['seconds'] for turn in turns)
    slow = 1.5 if system in CLOSE_RIVALS else 0.8
    fewest = 5 if step < slow / 4 else 3 if step < slow else 1
    spent = sum(turn['spent'] for turn in turns)
    return min(len(turns) / fewest, spent / case.seconds)
