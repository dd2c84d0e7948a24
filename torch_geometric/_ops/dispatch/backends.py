r"""Picks the backend of each call, by one question to each in turn."""
import functools
import importlib
import importlib.util
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, NamedTuple

from torch import Tensor

import torch_geometric.backend
from torch_geometric._ops.dispatch import trace
from torch_geometric._torch import constant_when_compiled


class Backend(NamedTuple):
    package: str  # It has `why_refused(call)`, and a module for each subject.
    is_default: bool = True  # Or it runs only if `backend.kernels` names it.


REFERENCE = 'reference'
BACKENDS = {  # From the fastest down.
    'triton': Backend('torch_geometric._ops.backends.triton', False),
    'native': Backend('torch_geometric._ops.backends.native'),
    REFERENCE: Backend('torch_geometric._ops.backends.reference'),
}

# The module of each kernel. An `Operation` adds itself.
SUBJECTS = {
    'sort_by_group': 'csr',
    'sample_neighbors': 'neighbor',
    'draw_dropout': 'dropout',
    'locate_slices': 'slices',
    'join_slices': 'slices',
    'group_moments': 'statistics',
    'group_extremes': 'statistics',
    'scale_rows': 'statistics',
    'give_to_winners': 'statistics',
    'shifted_sum': 'shifted',
    'shifted_sum_grads': 'shifted',
}


class Call(NamedTuple):
    r"""What a backend is asked about. Before a layer has made its tensors, it
    asks with the arguments that it knows, and :obj:`True` for such a tensor.
    """
    operation: str
    device: str
    arguments: dict[str, Any]

    def tensors(self) -> Iterator[Tensor]:
        for value in self.arguments.values():
            if isinstance(value, Tensor):
                yield value
            elif isinstance(index := getattr(value, 'index', None), Tensor):
                yield index


class Unusable(ImportError):
    r"""Says why a backend that is installed cannot run on this machine."""


def select_kernel(operation: str, like: Tensor, arguments: dict[str, Any],
                  is_compiled: bool = False) -> tuple[str, Any]:
    r"""Returns the first backend that takes the call, and its kernel. The
    reference takes each one, by the plain form where it has no kernel.
    """
    require_chosen_backend()
    call = Call(operation, _device(like), arguments)
    name, kernel, refused = _ask(call, torch_geometric.backend.kernels)
    trace.note(trace.BACKEND, name, refused, None, is_compiled)
    return name, kernel


def run_kernel(operation: str, like: Tensor, /, **arguments: Any) -> Any:
    return select_kernel(operation, like, arguments)[1](**arguments)


def known_kernel(operation: str, like: Tensor) -> Any:
    r"""Returns the kernel for a call whose arguments no backend would refuse.
    A small batch cannot repay the question about each tensor.
    """
    name, kernel, refused = _answer(operation, _device(like),
                                    torch_geometric.backend.kernels, (),
                                    *BACKENDS.values())
    trace.note(trace.BACKEND, name, refused)
    return kernel


def has_kernel(operation: str, like: Tensor, **known: Any) -> bool:
    r"""Whether a backend other than the reference would take such a call."""
    require_chosen_backend()
    return _taker(operation, _device(like), torch_geometric.backend.kernels,
                  tuple(known.items())) != REFERENCE


def is_opted_in(like: Tensor) -> bool:
    r"""Whether the user has named a backend that has no measured limits."""
    chosen = torch_geometric.backend.kernels
    return (chosen is not None and has_kernel('normalized_sum', like)
            and not _is_default(chosen))


def _device(like: Tensor) -> str:
    return 'cpu' if like.is_cpu else like.device.type


@constant_when_compiled
def _is_default(name: str) -> bool:
    return BACKENDS[name].is_default


@constant_when_compiled
def _taker(operation: str, device: str, chosen: str | None,
           known: tuple) -> str:
    return _answer(operation, device, chosen, known, *BACKENDS.values())[0]


@functools.cache
def _answer(operation: str, device: str, chosen: str | None, known: tuple,
            *backends: Backend) -> tuple[str, Any, dict[str, str]]:
    return _ask(Call(operation, device, dict(known)), chosen)


def _ask(call: Call, chosen: str | None) -> tuple[str, Any, dict[str, str]]:
    refused: dict[str, str] = {}
    for name, (package, is_default) in BACKENDS.items():
        if name == REFERENCE:
            break
        if chosen is not None and name != chosen:
            reason = f"'backend.kernels' is '{chosen}'"
        elif chosen is None and not is_default:
            reason = _why_not_by_default(name)
        elif isinstance(backend := _load(package), str):
            reason = backend
        elif (kernel := _kernel(package, call.operation)) is None:
            reason = f"it has no kernel for '{call.operation}'"
        elif (reason := backend.why_refused(call)) is None:
            return name, kernel, refused
        refused[name] = reason
    return REFERENCE, _kernel(package, call.operation), refused


def installed_backends(operation: str | None = None) -> list[str]:
    r"""Names them all, or those that can run :obj:`operation`."""
    return [
        name for name, backend in BACKENDS.items()
        if not why_missing(name) and (operation is None or name == REFERENCE
                                      or _kernel(backend.package, operation))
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
            f"Set it to None, which chooses among the installed backends, or "
            f"to one of {installed_backends()}")


@constant_when_compiled
def why_missing(name: str) -> str:
    backend = _load(BACKENDS[name].package)
    return backend if isinstance(backend, str) else ''


@functools.cache
def _why_not_by_default(name: str) -> str:
    if importlib.util.find_spec(name) is None:
        return 'it is not installed'
    return f"it runs only if 'backend.kernels' is '{name}'"


def _kernel(package: str, operation: str) -> Callable | None:
    module = _load(f'{package}.{SUBJECTS[operation]}')
    return None if isinstance(module, str) else getattr(
        module, operation, None)


@functools.cache
def _load(package: str) -> ModuleType | str:
    r"""Imports a backend at its first use, or says why it cannot."""
    try:
        return importlib.import_module(package)
    except Unusable as error:
        return str(error)
    except ImportError as error:
        is_plain = error.name in (package, package.rpartition('.')[2])
        cause = '' if is_plain else f' ({error})'
        return f'it is not installed{cause}'
