"""Gives a built-in package the submodules that scripts import from."""
import sys
import types
from collections.abc import Sequence
from typing import Any

import torch

_DTYPES = (torch.half, torch.bfloat16, torch.float, torch.double, torch.int,
           torch.long)


def alias(package: str, module: Any, names: str) -> None:
    """A function of the same name stays the package's attribute."""
    for name in names.split():
        sys.modules[f'{package}.{name}'] = module
        vars(sys.modules[package]).setdefault(name, module)


def add_testing(package: str, grad_dtypes: list[torch.dtype],
                dtypes: Sequence[torch.dtype] = _DTYPES) -> None:
    """The helpers with which the real package's tests are written."""
    def tensor(values: Any, dtype: torch.dtype, device: torch.device) -> Any:
        if values is None:
            return None
        return torch.tensor(values, dtype=torch.double).to(device, dtype)

    module = types.ModuleType(f'{package}.testing')
    devices = [torch.device('cpu')]
    if torch.version.cuda is not None and torch.cuda.device_count() > 0:
        devices.append(torch.device('cuda:0'))
    vars(module).update(tensor=tensor, dtypes=list(dtypes), devices=devices,
                        grad_dtypes=grad_dtypes,
                        reductions=['sum', 'add', 'mean', 'min', 'max'])
    alias(package, module, 'testing')
