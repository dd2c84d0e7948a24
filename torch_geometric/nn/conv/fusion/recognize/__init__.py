r"""Reads a :meth:`message` that declares no fused form."""
import functools
from types import CodeType, FunctionType, ModuleType
from typing import Any

import torch
import torch.nn.functional as F

from torch_geometric._torch import constant_when_compiled

from .bytecode import Unproven
from .expressions import DTYPES, FUNCTIONS, Path
from .patterns import PRODUCTS, RELUS, SUMS, Proof, prove

_ORIGINALS = {
    name: [vars(m)[name] for m in (torch, F) if name in vars(m)] or [len]
    for name in (*DTYPES, *FUNCTIONS, *PRODUCTS, *SUMS, *RELUS)
}


def recognize(method: Any) -> Proof | str:
    r"""Proves that it is :obj:`w * relu(x_j + e)`, or says why not."""
    if not isinstance(method, FunctionType):
        return 'is no plain function'
    return _recognize_function(method)


def is_relu(function: Any) -> bool:
    return any([function is relu for relu in _ORIGINALS['relu']])


@constant_when_compiled
def _recognize_function(method: FunctionType) -> Proof | str:
    # Its signature, by which the layer picks arguments, is not its code's.
    if '__wrapped__' in vars(method) or '__signature__' in vars(method):
        return 'is wrapped by a decorator'
    proof = _read(method.__code__)
    if isinstance(proof, str):
        return proof
    for path in proof[2]:  # A global can be bound anew at any time.
        if not _is_original(method, path):
            return f"calls `{'.'.join(path)}`, which is not PyTorch's"
    return proof


def _is_original(method: Any, path: Path) -> bool:
    value = method.__globals__.get(path[0], method.__builtins__.get(path[0]))
    for name in path[1:]:
        value = vars(value).get(name) if isinstance(value,
                                                    ModuleType) else None
    return any(value is original for original in _ORIGINALS[path[-1]])


@functools.lru_cache(maxsize=1024)
def _read(code: CodeType) -> Proof | str:
    try:
        return prove(code)
    except Unproven as error:
        return str(error)
