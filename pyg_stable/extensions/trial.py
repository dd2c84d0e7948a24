"""Tries a real extension in a process of its own.

One that was built for another PyTorch may crash the interpreter, or leave half
of its operations registered. The verdict is kept until a file of it, or
PyTorch, changes.
"""
import contextlib
import hashlib
import importlib.util
import os
import subprocess
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path

from pyg_stable.extensions.finder import PACKAGES, find_real

_TRIAL = """
import importlib, sys
name, wanted, *sys.path[:] = sys.argv[1:]
import torch
if not hasattr(importlib.import_module(name), wanted):
    sys.exit('it is an empty release')
"""
_verdicts: dict[str, str] = {}


def why_real_fails(name: str, spec: ModuleSpec) -> str | None:
    key = _fingerprint(name, spec)
    if key not in _verdicts:
        home = os.environ.get('XDG_CACHE_HOME') or os.path.expanduser(
            '~/.cache')
        path = Path(home, 'pyg-stable', f'{name}-1-{key}')
        try:
            _verdicts[key] = path.read_text(encoding='utf-8')
        except OSError:
            _verdicts[key], is_final = _try(name)
            if is_final:
                _keep(path, _verdicts[key])
    return _verdicts[key] or None


def _try(name: str) -> tuple[str, bool]:
    """Returns the cause, and whether another trial would find the same."""
    result = subprocess.run(
        [sys.executable, '-c', _TRIAL, name, PACKAGES[name], *sys.path],
        env=os.environ | {'PYG_STABLE': '0'}, stdin=subprocess.DEVNULL,
        capture_output=True, text=True, errors='replace')
    if result.returncode == 0:
        return '', True
    cause = ''.join(result.stderr.strip().splitlines()[-1:])
    if result.returncode != 1:
        cause = f'the process died with status {result.returncode}'
    # A missing library or package may be installed later.
    may_pass = result.returncode in (-2, -9, -15) or any(
        words in cause
        for words in ('No module', 'cannot open shared', 'Memory', 'Keyboard'))
    return cause or 'it exits', not may_pass


def _keep(path: Path, verdict: str) -> None:
    draft = path.with_name(f'{path.name}.{os.getpid()}')
    with contextlib.suppress(OSError):  # Then each process tries by itself.
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(verdict, encoding='utf-8')
        draft.replace(path)


def _fingerprint(name: str, spec: ModuleSpec) -> str:
    specs = [spec, importlib.util.find_spec('torch')]
    if name == 'torch_sparse':  # It imports this one.
        specs.append(find_real('torch_scatter'))
    files = [Path(found.origin) for found in specs if found and found.origin]
    files += sorted(files[0].parent.glob('*.so'))
    facts = [(str(path), path.stat().st_mtime_ns) for path in files
             if path.exists()]
    return hashlib.sha256(repr(
        (sys.executable, facts)).encode()).hexdigest()[:16]
