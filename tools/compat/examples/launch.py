"""Runs one example with a seed, and notes each score that it prints.

Usage: python launch.py SCRIPT SEED CORE SECONDS [alone]
"""
import io
import json
import multiprocessing
import os
import random
import re
import runpy
import sys
import time
from pathlib import Path

RECORD = 'record.json'
_SCORE = re.compile(r'(?i)\b(?:test|test acc|auc|acc|accuracy|'
                    r'accuracy dropped from \S+ to):? ([01]\.\d+)')


def find_score(line: str) -> float | None:
    """Examples print the score on the test set last."""
    scores = _SCORE.findall(line)
    return float(scores[-1]) if scores else None


def ends_epoch(line: str) -> bool:
    """A progress bar names the epoch too, but no result."""
    return re.match(r'Epoch:? \d+, ', line) is not None


class _Listener(io.TextIOWrapper):
    def __init__(self, seconds: float, is_alone: bool) -> None:
        super().__init__(os.fdopen(os.dup(1), 'wb'), line_buffering=True)
        self.seconds, self.is_alone = seconds, is_alone
        self.end = time.monotonic() + seconds
        self.scores: list[tuple[float, float]] = []
        self.record = Path(RECORD).resolve()

    def write(self, text: str) -> int:
        if self.is_alone:  # By the clock, since its workers do the work.
            if ends_epoch(text) and time.monotonic() > self.end:
                super().write(f'{text}\n')
                os._exit(0)
            return super().write(text)
        if (score := find_score(text)) is not None:
            self.scores.append((score, time.process_time()))
            if 'Epoch' in text and time.process_time() > self.seconds:
                self.save(is_cut=True)
                os._exit(0)
        return super().write(text)

    def save(self, is_cut: bool) -> None:
        record = dict(scores=self.scores, seconds=time.process_time(),
                      is_cut=is_cut)
        self.record.write_text(json.dumps(record))


def main(script: str, seed: int, core: int, seconds: float,
         is_alone: bool) -> None:
    os.sched_setaffinity(0, {core})
    # Few examples guard their main code, which Python 3.14's default needs.
    multiprocessing.set_start_method('fork')
    import numpy as np
    import torch

    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)

    sys.argv, sys.path[0] = [script], os.path.dirname(script)
    sys.stdout = listener = _Listener(seconds, is_alone)
    runpy.run_path(script, run_name='__main__')
    listener.save(is_cut=False)


if __name__ == '__main__':
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]),
         'alone' in sys.argv[5:])
