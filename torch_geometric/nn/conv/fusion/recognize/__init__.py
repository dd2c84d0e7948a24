r"""Reads a :meth:`message` that declares no fused form."""
import functools
from types import CodeType, FunctionType
from typing import Any

import torch
import torch.nn.functional as F

from torch_geometric._torch import constant_when_compiled

from .bytecode import Unproven
from .patterns import FUNCTIONS, Proof, prove
from .shifted import prove_shifted

_OF_PYTORCH = {name: getattr(torch, name) for name in FUNCTIONS}
_RELUS = (torch.relu, F.relu)


def recognize(method: Any) -> Proof | str:
    r"""Proves that it is an SpMM, or says why not."""
    if not isinstance(method, FunctionType):
        return 'is no plain function'
    return _recognize_function(method)


@constant_when_compiled
def _recognize_function(method: FunctionType) -> Proof | str:
    # Its signature, by which the layer picks arguments, is not its code's.
    if '__wrapped__' in vars(method) or '__signature__' in vars(method):
        return 'is wrapped by a decorator'
    proof = _read(method.__code__)
    if isinstance(proof, str):
        return proof
    for module, name in proof[2]:  # A global can be bound anew at any time.
        if (method.__globals__.get(module) is not torch
                or getattr(torch, name) is not _OF_PYTORCH[name]):
            return f"calls `{module}.{name}`, which is not PyTorch's"
    return proof


@functools.lru_cache(maxsize=1024)
def _read(code: CodeType) -> Proof | str:
    try:
        return prove(code)
    except Unproven as error:
        return str(error)


def recognize_shifted(method: Any) -> Any:
    r"""Proves that it adds edge features, or returns :obj:`None`."""
    return _shifted(method) if isinstance(method, FunctionType) else None


@constant_when_compiled
def _shifted(method: FunctionType) -> Any:
    if '__wrapped__' in vars(method) or '__signature__' in vars(method):
        return None
    proof = _read_shifted(method.__code__)
    modules = map(method.__globals__.get, proof[2] if proof else ())
    is_of_pytorch = all(
        (m is torch or m is F) and m.relu in _RELUS for m in modules)
    return proof if is_of_pytorch else None


@functools.lru_cache(maxsize=1024)
def _read_shifted(code: CodeType) -> Any:
    try:
        return prove_shifted(code)
    except Unproven:
        return None
