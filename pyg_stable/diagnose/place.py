"""Says where in the user's program an operation comes from."""
import functools
import linecache
import os
import sys
import sysconfig
import weakref
from types import FrameType
from typing import NamedTuple

import torch

from pyg_stable.diagnose.runtime import runtime

_LIBRARIES = tuple({
    os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep,
    os.path.dirname(torch.__file__) + os.sep,
    *(sysconfig.get_path(name) + os.sep
      for name in ('stdlib', 'purelib', 'platlib')),
})
# Files whose presence on the stack explains an operation.
_LANDMARKS = {
    'grad_scaler.py': 'scaler',
    f'data{os.sep}sampler.py': 'sampler',
    f'data{os.sep}dataloader.py': 'loader',
    f'reference{os.sep}spmm.py': 'fused',
    f'reference{os.sep}sddmm.py': 'fused',
    f'reference{os.sep}shortcuts.py': 'shortcut',
    f'sparse{os.sep}runs.py': 'bags',
}


class Place(NamedTuple):
    file: str
    line: int
    modules: tuple[weakref.ref, ...]  # From the innermost call outwards.
    landmarks: frozenset[str]
    backward: bool = False

    @property
    def module(self) -> str:
        """The path from the outermost module, such as `Net.convs.0 (GCN)`."""
        modules = [m for ref in self.modules if (m := ref()) is not None]
        if not modules:
            return ''
        for outer in reversed(modules):
            for name, module in outer.named_modules():
                if module is modules[0] and name:
                    return (f'{type(outer).__name__}.{name} '
                            f'({type(module).__name__})')
        return type(modules[0]).__name__

    @property
    def position(self) -> str:
        if not self.file:
            return 'library code'
        is_near = self.file.startswith(os.getcwd() + os.sep)
        file = os.path.relpath(self.file) if is_near else self.file
        return f'{file}:{self.line}'

    @property
    def source(self) -> str:
        return linecache.getline(self.file, self.line).strip()


def current_place() -> Place:
    file, line, modules, landmarks = '', 0, [], set()
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if frame.f_code is runtime.MODULE_CALL:
            modules.append(weakref.ref(frame.f_locals['self']))
        else:
            is_users, landmark = _classify(frame.f_code.co_filename)
            if is_users and not file:
                file, line = frame.f_code.co_filename, frame.f_lineno
            if landmark and not file:
                landmarks.add(landmark)
        frame = frame.f_back
    return Place(file, line, tuple(modules), frozenset(landmarks))


def is_outermost(module: torch.nn.Module) -> bool:
    """Whether no method of another module, such as `encode`, has called it."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if frame.f_code.co_varnames[:1] == ('self', ):
            caller = frame.f_locals.get('self')
            if isinstance(caller, torch.nn.Module) and caller is not module:
                return False
        frame = frame.f_back
    return True


@functools.cache
def _classify(file: str) -> tuple[bool, str]:
    is_generated = file.startswith('<frozen') or any(
        mark in os.path.basename(file)
        for mark in ('_propagate', '_edge_updater', '<eval_with_key>'))
    is_library = (file.startswith(_LIBRARIES)
                  or f'{os.sep}torch_geometric{os.sep}' in file)
    landmark = next(
        (name for end, name in _LANDMARKS.items() if file.endswith(end)), '')
    return not (is_library or is_generated), landmark
