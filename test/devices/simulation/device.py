"""Two modes make the device. One holds Python's calls to CUDA's rules. The
other sees the operations that follow, also in backward, and counts them.
"""
import contextlib
import dataclasses
import functools
import os
import sys
from pathlib import Path
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils import _device
from torch.utils._python_dispatch import TorchDispatchMode

from .generators import cuda_generators, drawing_on_device
from .memory import (
    CUDA,
    allocated_bytes,
    are_on_device,
    is_on_device,
    place,
    tensors_in,
)

CPU = torch.device('cpu')
_PYTORCH = os.path.join(Path(torch.__file__).parent, '')
_MODES = (str(Path(__file__).parent), _device.__file__,
          torch.overrides.__file__, torch._tensor.__file__)

_ATTRIBUTES = {'device': CUDA, 'is_cuda': True, 'is_cpu': False}
_NO_COMPUTATION = {
    'size', 'dim', 'numel', 'stride', 'element_size', 'is_floating_point',
    'is_complex', 'is_contiguous', '__len__', '__hash__', '__set__', 'device',
    '_parse_to', '_has_compatible_shallow_copy_type'
}  # yapf: disable
_HOST_ONLY = {'numpy', '__array__', '__dlpack__', 'pin_memory'}
_TAKE_BOTH_PLACES = {
    'copy_', 'expand_as', 'view_as', 'reshape_as', 'lstm', 'gru', 'split',
    'tensor_split', '_pack_padded_sequence', '_pad_packed_sequence', 'grad',
    'backward', 'result_type'
}  # yapf: disable
_FROM_VALUES = {'tensor', 'as_tensor', 'asarray', 'new_tensor'}
_READS_VALUES = {
    '_local_scalar_dense', 'equal', 'nonzero', 'masked_select', 'bincount',
    '_unique2', 'unique_dim', 'unique_consecutive', '_coalesce', '_to_sparse',
    '_to_sparse_csr', '_to_sparse_csc', '_sparse_sparse_matmul'
}  # yapf: disable
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_REGISTERED = ('torch_geometric', 'pyg_stable', 'pyg', 'torch_sparse',
               'torch_cluster', 'torch_scatter', 'torch_spline_conv')
_ALLOCATIONS = ('empty', 'new_empty', '_unsafe_view', '_local_scalar_dense')


@dataclasses.dataclass
class Counts:
    launches: list = dataclasses.field(default_factory=list)  # By name.
    synchronisations: list = dataclasses.field(default_factory=list)


def _caller(skipped):
    frame = sys._getframe()
    while frame.f_code.co_filename.startswith(skipped):
        frame = frame.f_back
    return f'{frame.f_code.co_filename}:{frame.f_lineno}'


class Device:
    allocated_bytes = staticmethod(allocated_bytes)

    def __init__(self, inputs_from):
        self.inputs_from = inputs_from
        self.counts = None
        self.named = None  # Whether the call names the device, or the host.
        self.ambient = False  # Whether it works on the device.

    @contextlib.contextmanager
    def counting(self):
        self.counts = Counts()
        try:
            yield self.counts
        finally:
            self.counts = None

    def synchronise(self, cause):
        if self.counts is not None:
            line = Path(_caller((*_MODES, _PYTORCH))).name
            self.counts.synchronisations.append(f'{cause} at {line}')


class _Rules(TorchFunctionMode):
    def __init__(self, device):
        super().__init__()
        self.device = device

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = getattr(func, '__name__', ''), kwargs or {}
        if name == '__get__':
            attribute = getattr(func.__self__, '__name__', '')
            if attribute in _ATTRIBUTES and is_on_device(args[0]):
                return _ATTRIBUTES[attribute]
            return func(*args)
        if name in _NO_COMPUTATION:
            return func(*args, **kwargs)
        if _is_registered(func):  # Its kernel is Python's, so the rules hold.
            with self:
                return torch._C._dispatch_call_boxed(
                    getattr(func, 'default', func)._handle, *args, **kwargs)
        if isinstance(func, torch._ops.OpOverload):  # From another mode.
            return func(*args, **kwargs)
        if name in ('to', 'cpu', 'cuda', 'type_as'):
            return self._move(name, *args, **kwargs)
        if func in _device._device_constructors() and kwargs.get(
                'device') is None:
            default = CUDA if self._makes_input() else _device.CURRENT_DEVICE
            kwargs = kwargs | {'device': default}
        if name == 'as_tensor' and isinstance(args[0], Tensor):
            return self._move('to', *args, **kwargs)
        return self._call(func, name, args, kwargs)

    def _makes_input(self):
        folder = self.device.inputs_from
        return folder and _caller(_MODES).startswith(str(folder))

    def _call(self, func, name, args, kwargs):
        inputs = tensors_in([*args, *kwargs.values()])
        places = are_on_device(inputs)
        on_device, named = any(places), None
        if kwargs.get('device') is not None:
            device = torch.device(kwargs['device'])
            on_device = named = device.type == 'cuda'
            kwargs = kwargs | {'device': CPU if named else device}
        if any(places) and name in _HOST_ONLY and not self._makes_input():
            raise TypeError(f"'{name}' cannot take a tensor on {CUDA}")
        generator = kwargs.get('generator')
        if generator is not None and on_device != (generator.device == CUDA):
            raise RuntimeError(f"'{name}' cannot draw from a generator on "
                               f"{generator.device}")
        if any(places) and not all(places) and named is None:
            self._check_mix(name, args, inputs, places)
        has_list = name.endswith('etitem__') and _has_list(args[1])
        if on_device and (name == 'tolist' or name in _FROM_VALUES
                          or has_list):
            self.device.synchronise(name)

        if name in ('__deepcopy__', '_pack_padded_sequence'):
            named = on_device
        out = self._run(func, args, kwargs, named, on_device)
        if name in ('_pack_padded_sequence', '_pad_packed_sequence'):
            place(out[1:], inputs, False)  # The lengths.
        elif on_device and (name in _FROM_VALUES or name == '__deepcopy__'):
            place([out], inputs, True)
        return out

    def _run(self, func, args, kwargs, named, ambient):
        device = self.device
        before = device.named, device.ambient
        device.named, device.ambient = named, ambient
        try:
            return func(*args, **kwargs)
        finally:
            device.named, device.ambient = before

    def _check_mix(self, name, args, inputs, places):
        if name == 'copy_':
            return self.device.synchronise(name)
        if name in _TAKE_BOTH_PLACES:
            return
        strays = [
            x for x, is_there in zip(inputs, places, strict=True)
            if not is_there and x.dim() > 0
        ]
        if name in ('__getitem__', '__setitem__'):
            keys = [x for x in tensors_in(args[1:2]) if x.dim() > 0]
            if places[0]:  # Keys are copied over, and so is a slice's value.
                if strays:
                    self.device.synchronise(name)
                values = tensors_in(args[2:]) if keys else []
                strays = [
                    x for x in values if x.numel() > 1 and not is_on_device(x)
                ]
            else:
                strays = [x for x in keys if is_on_device(x)]
                self.device.synchronise(name)
        if strays:
            raise RuntimeError(f"Expected all tensors to be on the same "
                               f"device, but '{name}' got {CUDA} and cpu")

    def _move(self, name, tensor, *args, **kwargs):
        source = target = is_on_device(tensor)
        dtype, is_async = None, False
        options = {
            key: kwargs.pop(key)
            for key in ('copy', 'memory_format') if key in kwargs
        }
        if name in ('cpu', 'cuda'):
            target, is_async = name == 'cuda', kwargs.get('non_blocking')
        elif others := tensors_in([*args, *kwargs.values()]):
            target, dtype = is_on_device(others[0]), others[0].dtype
        else:
            device, dtype, is_async, _ = torch._C._nn._parse_to(
                *args, **kwargs)
            if device is not None and device.type not in ('cpu', 'cuda'):
                return tensor.to(*args, **kwargs)
            target = source if device is None else device.type == 'cuda'
        if source != target:
            options['copy'] = True
            if not is_async:
                self.device.synchronise('a copy')
        out = self._run(tensor.to, (CPU, dtype), options, target, target)
        if source != target and out.grad_fn is not None:
            out.grad_fn.register_hook(lambda grads, _: (self._move(
                'cuda' if source else 'cpu', grads[0]), ))
        return out


def _has_list(key):
    parts = key if isinstance(key, tuple) else [key]
    return any(isinstance(part, list) for part in parts)


def _is_registered(func):
    packet = getattr(func, 'overloadpacket', func)
    return getattr(packet, '_qualified_op_name', '').startswith(_REGISTERED)


@functools.cache
def _is_composite(op):
    def has_kernel(key):
        return torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), key)

    return (op.namespace == 'aten' and torch._C._dispatch_has_kernel(op.name())
            and has_kernel(_COMPOSITE) and not has_kernel('CPU'))


@functools.cache
def _describe(op):
    name = op.overloadpacket.__name__
    launches = not (op.is_view or name.startswith(_ALLOCATIONS)
                    or op.namespace != 'aten')
    return name, launches, torch.Tag.nondeterministic_seeded in op.tags


def _reads_values(name, args, kwargs):
    if name == 'repeat_interleave':
        return kwargs.get('output_size') is None
    if name in ('index', 'index_put', 'index_put_', '_index_put_impl_'):
        keys = tensors_in(args[1])
        is_fill = (name != 'index' and len(keys) == 1
                   and not is_on_device(args[2]))
        return not is_fill and any(x.dtype == torch.bool for x in keys)
    return name in _READS_VALUES


class _Kernels(TorchDispatchMode):
    def __init__(self, device):
        super().__init__()
        self.device = device

    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs, device = kwargs or {}, self.device
        if any(hasattr(kind, '__tensor_flatten__') for kind in types):
            return NotImplemented  # It unwraps itself, and calls again.
        if func.namespace in _REGISTERED:
            with self, torch._C._EnableTorchFunction():
                return func.redispatch(
                    torch._C.DispatchKeySet(torch._C.DispatchKey.CPU), *args,
                    **kwargs)

        with torch._C.DisableTorchFunction():
            if _is_composite(func):  # Below autograd, it arrives whole.
                with self:
                    return func._op_dk(_COMPOSITE, *args, **kwargs)
            name, launches, draws = _describe(func)
            if func.is_view:
                return func(*args, **kwargs)
            inputs = tensors_in([*args, *kwargs.values()])
            reads_device = any(are_on_device(inputs))
            on_device = device.named
            if on_device is None:
                on_device = reads_device if inputs else device.ambient
            if device.counts is not None:
                if on_device and launches:
                    device.counts.launches.append(name)
                if reads_device and _reads_values(name, args, kwargs):
                    device.synchronise(name)

            with (drawing_on_device()
                  if draws and on_device else contextlib.nullcontext()):
                out = func(*args, **kwargs)
            if on_device:
                place(tensors_in([out]), inputs, True)
            return out


@contextlib.contextmanager
def default_device(name):
    torch.set_default_device(None if name == 'cpu' else name)
    try:
        yield
    finally:
        torch.set_default_device(None)


@contextlib.contextmanager
def simulated_cuda(inputs_from=None):
    """Within it, `'cuda'` names a device that is simulated.

    What the files in the folder `inputs_from` create starts out there, so that
    samples which name no device serve too.
    """
    device, run_backward = Device(
        inputs_from), torch.autograd._engine_run_backward
    make_wrapper = Tensor._make_wrapper_subclass

    def backward(*args, **kwargs):  # A mode is off within a call that it got.
        with _Rules(device):
            return run_backward(*args, **kwargs)

    def wrapper(*args, device=None, **kwargs):  # No mode sees this call.
        device = CPU if device == CUDA else device
        return make_wrapper(*args, device=device, **kwargs)

    with (cuda_generators(),
          mock.patch.object(Tensor, '_make_wrapper_subclass', wrapper),
          mock.patch('torch.autograd._engine_run_backward', backward),
          mock.patch.multiple(torch.cuda, init=lambda: None,
                              current_device=lambda: 0,
                              is_initialized=lambda: True,
                              is_current_stream_capturing=lambda: False,
                              current_stream=lambda device=None: 0),
          _Kernels(device), _Rules(device)):
        yield device
