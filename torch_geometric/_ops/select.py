r"""Picks the back end that runs each call of an operation."""
import functools
import importlib
import importlib.util
from types import ModuleType

from torch import Tensor

import torch_geometric.backend
from torch_geometric._ops import notes
from torch_geometric._runtime import constant_when_compiled

REFERENCE = 'reference'

# The package of each back end, from the fastest down.
BACKENDS = {
    'triton': 'torch_geometric._ops.triton',
    'native': 'torch_geometric._ops.native',
    REFERENCE: 'torch_geometric._ops.reference',
}
# These have not been measured on a GPU, so they run only if they are named.
OPT_IN = ('triton', )


class Unusable(ImportError):
    r"""Says why a back end that is installed cannot run on this machine."""


def select_backend(operation: str, tensors: list[Tensor],
                   is_compiled: bool = False, subject: str = '') -> ModuleType:
    r"""Returns the kernels of the first back end that takes the call. The
    reference takes each one, also where another back end was asked for.

    The kernels of a :obj:`subject` stand in each back end's module of that
    name.
    """
    chosen = torch_geometric.backend.kernels
    refused: dict[str, str] = {}
    require_chosen_backend()
    for name, package in BACKENDS.items():
        if chosen is not None and name not in (chosen, REFERENCE):
            reason = f"'backend.kernels' is '{chosen}'"
        elif chosen is None and name in OPT_IN:
            reason = _why_not_by_default(name)
        elif isinstance(backend := _load(package), str):
            reason = backend
        elif (kernels := _kernels(package, subject, operation)) is None:
            reason = f"it has no kernel for '{operation}'"
        elif (reason := backend.why_refused(operation, tensors)) is None:
            notes.note(notes.BACKEND, name, refused, None, is_compiled)
            return kernels
        refused[name] = reason
    raise NotImplementedError(f"No back end has a kernel for '{operation}'")


def runs_natively(tensor: Tensor) -> bool:
    r"""Whether the native core gets the calls on this tensor's device."""
    chosen = torch_geometric.backend.kernels
    return (tensor.is_cpu and (chosen is None or chosen == 'native')
            and not why_missing('native'))


def runs_on_triton(tensor: Tensor) -> bool:
    return (torch_geometric.backend.kernels == 'triton'
            and not why_no_triton(tensor.device.type))


def has_layer_kernels(tensor: Tensor) -> bool:
    r"""Whether kernels for a layer's whole step get the calls on it."""
    return runs_natively(tensor) or runs_on_triton(tensor)


@constant_when_compiled
def why_no_triton(device_type: str) -> str:
    backend = _load(BACKENDS['triton'])
    if isinstance(backend, str):
        return backend
    return backend.why_cannot_launch(device_type) or ''


def installed_backends(operation: str | None = None) -> list[str]:
    r"""Names them all, or those that have a kernel for :obj:`operation`."""
    return [
        name for name, package in BACKENDS.items()
        if not why_missing(name) and (
            operation is None or _kernels(package, '', operation) is not None)
    ]


def require_chosen_backend() -> None:
    r"""Raises if :obj:`backend.kernels` names none that can run."""
    chosen = torch_geometric.backend.kernels
    if chosen is None:
        return
    if not isinstance(chosen, str) or chosen not in BACKENDS:
        raise ValueError(f"'torch_geometric.backend.kernels' must be None or "
                         f"one of {sorted(BACKENDS)} (got {chosen!r})")
    reason = why_missing(chosen)
    if reason:
        raise ImportError(
            f"'torch_geometric.backend.kernels' is '{chosen}', but {reason}. "
            f"Set it to None, which chooses among the installed back ends, or "
            f"to one of {installed_backends()}")


@constant_when_compiled
def why_missing(name: str) -> str:
    backend = _load(BACKENDS[name])
    return backend if isinstance(backend, str) else ''


@functools.cache
def _why_not_by_default(name: str) -> str:
    if importlib.util.find_spec(name) is None:
        return 'it is not installed'
    return f"it runs only if 'backend.kernels' is '{name}'"


def _kernels(package: str, subject: str, operation: str) -> ModuleType | None:
    module = _load(f'{package}.{subject}' if subject else package)
    if isinstance(module, str) or not hasattr(module, operation):
        return None
    return module


@functools.cache
def _load(package: str) -> ModuleType | str:
    r"""Imports a back end at its first use, or says why it cannot."""
    try:
        return importlib.import_module(package)
    except Unusable as error:
        return str(error)
    except ImportError as error:
        is_plain = error.name in (package, package.rpartition('.')[2])
        cause = '' if is_plain else f' ({error})'
        return f'it is not installed{cause}'
