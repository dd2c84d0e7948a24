"""The modes of `pyg-stable run`. PyTorch is imported by the script alone."""
import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pyg_stable
from pyg_stable._activate import is_switched_off
from pyg_stable.diagnose.script import run_script

_NO_TORCH = 'The script never imported PyTorch, so nothing was watched.'


def watch(argv: list[str], mode: str, strict: bool = False) -> int:
    def make_watcher() -> Any:
        if mode == 'nan':
            return pyg_stable.find_nan(strict=strict)
        return getattr(pyg_stable, f'audit_{mode}')()

    status, watcher = run_script(argv, make_watcher)
    _say(watcher or _NO_TORCH)
    return 1 if watcher and watcher.stopped_the_run else status


def explain(argv: list[str]) -> int:
    if is_switched_off():
        _say('Stock PyG has no paths to choose from. Unset PYG_STABLE.')
        return 2
    status, report = run_script(argv, lambda: pyg_stable.explain_paths(),
                                'torch_geometric')
    _say(report or 'The script never imported PyG, so nothing was watched.')
    return status


def repeat(argv: list[str]) -> int:
    with tempfile.TemporaryDirectory(prefix='pyg-stable-') as folder:
        command = [sys.executable, '-m', __name__, f'{folder}/trace', *argv]
        if (status := subprocess.run(command).returncode) != 0:
            _say(f'The first run ended with status {status}.')
            return status
        if not Path(folder, 'trace').exists():
            _say(_NO_TORCH)
            return 0
        return subprocess.run(command, stdout=subprocess.DEVNULL).returncode


def _run_once(trace: Path, argv: list[str]) -> int:
    def make_watcher() -> Any:
        from pyg_stable.diagnose.trace import Trace

        return Trace(trace)

    status, watcher = run_script(argv, make_watcher)
    if watcher and watcher.is_second and (status == 0 or watcher.difference):
        _say(watcher)
    elif watcher and watcher.is_second:
        _say(f'The runs differ: the second one ended with status {status}.')
    return 1 if watcher and watcher.stopped_the_run else status


def _say(report: object) -> None:
    # The script may have replaced or closed either stream.
    with contextlib.suppress(AttributeError, OSError, ValueError):
        sys.stdout.flush()
    os.write(2, f'pyg-stable: {report}\n'.encode(errors='backslashreplace'))


if __name__ == '__main__':
    _OWN_MODULE = sys.modules[__name__]  # The script takes over `__main__`.
    sys.exit(_run_once(Path(sys.argv[1]), sys.argv[2:]))
