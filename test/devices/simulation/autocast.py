"""CUDA's autocast, as the CPU's with the lists from PyTorch's own header."""
import contextlib
import functools
import re
import warnings
from pathlib import Path
from unittest import mock

import torch
from torch import Tensor

HEADER = Path(torch.__file__).parent / 'include/ATen/autocast_mode.h'
_KEY = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastCPU)
_CUDNN = ['lstm.input', 'lstm.data', 'gru.input', 'gru.data']


def _is_eligible(x):
    return (isinstance(x, Tensor) and x.is_floating_point()
            and x.dtype != torch.float64)


def _cast(value, dtype):
    if isinstance(value, list | tuple):
        return [_cast(x, dtype) for x in value]
    return value.to(dtype) if _is_eligible(value) else value


def _in_dtype(dtype, op, args, kwargs):
    kwargs = {name: _cast(x, dtype) for name, x in kwargs.items()}
    return op(*_cast(args, dtype), **kwargs)


def _lower(op, *args, **kwargs):
    return _in_dtype(torch.get_autocast_dtype('cpu'), op, args, kwargs)


def _float32(op, *args, **kwargs):
    return _in_dtype(torch.float32, op, args, kwargs)


def _float32_by_default(op, *args, **kwargs):
    names = [argument.name for argument in op._schema.arguments]
    named = dict(zip(names, args, strict=False)) | kwargs
    if _is_eligible(args[0]) and named.get('dtype') is None:
        args = args[:names.index('dtype')]
        kwargs['dtype'] = torch.float32
    return op(*args, **kwargs)


def _widest(op, *args, **kwargs):
    dtypes = {x.dtype for x in args if _is_eligible(x)}
    if not dtypes <= {torch.float32, torch.get_autocast_dtype('cpu')}:
        raise RuntimeError(f'Autocast cannot promote {dtypes}')
    return (_float32 if torch.float32 in dtypes else _lower)(op, *args,
                                                             **kwargs)


@functools.cache
def _policies():
    found = dict.fromkeys(_CUDNN, _lower)
    found |= dict.fromkeys(['norm.Scalar', 'norm.ScalarOpt_dim'], _float32)
    header = HEADER.read_text().replace('\\\n', '')
    for macro, policy in [('LOWER_PRECISION_FP', _lower), ('FP32', _float32),
                          ('FP32_SET_OPT_DTYPE', _float32_by_default),
                          ('PROMOTE', _widest)]:
        body = header.split(f'#define AT_FORALL_{macro}(_)')[1].split('\n')[0]
        for entry in re.findall(r'_\((.*?)\)', body):
            found[entry.replace(', ', '.')] = policy
    return found


def _kernel(name, policy):
    packet, _, overload = name.partition('.')
    op = getattr(getattr(torch.ops.aten, packet), overload or 'default')

    def run(*args, **kwargs):
        with torch._C._ExcludeDispatchKeyGuard(_KEY):
            return policy(op, *args, **kwargs)

    return run


def _as_cpu(function):
    def call(device_type='cuda', *args):
        return function('cpu' if device_type == 'cuda' else device_type, *args)

    return call


@contextlib.contextmanager
def cuda_autocast():
    """Within it, `torch.autocast('cuda')` serves the simulated device."""
    start = torch.autocast.__init__

    def init(self, device_type, dtype=None, *args, **kwargs):
        if device_type == 'cuda':
            device_type, dtype = 'cpu', dtype or torch.float16
        start(self, device_type, dtype, *args, **kwargs)

    of_cpu = torch._C._dispatch_get_registrations_for_dispatch_key(
        'AutocastCPU')
    with (torch.library._scoped_library('aten', 'IMPL') as
          library, mock.patch.object(torch.autocast, '__init__', init),
          mock.patch.multiple(
              torch, is_autocast_enabled=_as_cpu(torch.is_autocast_enabled),
              get_autocast_dtype=_as_cpu(torch.get_autocast_dtype))):
        with warnings.catch_warnings():
            warnings.simplefilter('ignore')  # That a kernel is replaced.
            for name in {x[6:] for x in of_cpu if x.startswith('aten::')}:
                if name not in _policies():
                    library.impl(name, torch.library.fallthrough_kernel,
                                 'AutocastCPU')
            for name, policy in _policies().items():
                library.impl(name, _kernel(name, policy), 'AutocastCPU')
        # Its LSTM would take the place of the one in the lists.
        uses_mkldnn = torch.backends.mkldnn.enabled
        torch.backends.mkldnn.enabled = False
        try:
            yield
        finally:
            torch.backends.mkldnn.enabled = uses_mkldnn
