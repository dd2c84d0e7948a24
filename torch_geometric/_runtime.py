r"""Every use of PyTorch's private API, and the test for an eager call.

A PyTorch release can move any of these. Each has a test, so that one file
says what to repair. It imports nothing of PyG, and holds no state.
"""
import contextlib
import ctypes
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import _C, Tensor
from torch.amp.grad_scaler import OptState
from torch.autograd import forward_ad
from torch.autograd.function import FunctionCtx
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.nn import Module, Parameter
from torch.optim import Optimizer
from torch.utils import _python_dispatch
from torch.utils.data import DataLoader

Function = TypeVar('Function', bound=Callable)
Overload = torch._ops.OpOverload
DispatchMode = _python_dispatch.TorchDispatchMode

NAMESPACE = 'torch_geometric'  # Of the registered operations.
MODULE_CALL = Module._call_impl.__code__  # On the stack while a module runs.

_REPLAYING_MODES = ('CachingTorchDispatchMode', 'CachedTorchDispatchMode')
_SUBCLASS = 'a tensor is of a subclass, or not strided'
_TRANSFORM = "'torch.func' or forward-mode AD follows the call"
_DEVICE = 'the device is not the CPU, CUDA or MPS'

# Who follows a call ##########################################################


def is_eager(*tensors: Any) -> bool:
    r"""Whether these hold values that may be read on the host: no compiler,
    tracer or transform follows them, and their device is a known one.

    TorchScript cannot compile this: call it inside an
    :obj:`if not torch.jit.is_scripting()` of its own.
    """
    return why_not_eager(*tensors) is None


def why_not_eager(*tensors: Any) -> str | None:
    # Flat and in the cheapest order, since small batches ask this often.
    if torch.compiler.is_compiling():
        return 'the call is being compiled or exported'
    if _C._is_tracing():
        return 'the call is being traced'
    if _C._are_functorch_transforms_active() or forward_ad._current_level >= 0:
        return _TRANSFORM
    for tensor in tensors:
        kind = type(tensor)
        if (kind is not Tensor and kind is not Parameter
                and kind.__module__ != 'torch_geometric.index'
                or tensor.layout != torch.strided or tensor.is_nested):
            return _SUBCLASS
        if _C._functorch.is_legacy_batchedtensor(tensor):
            return _TRANSFORM
        if tensor.is_cuda:
            if torch.cuda.is_current_stream_capturing():
                return 'a CUDA graph is being captured'
        elif not (tensor.is_cpu or tensor.is_mps):
            return _DEVICE
    if _C._len_torch_dispatch_stack() or _C._len_torch_function_stack():
        return _why_mode_records()
    return None


def _why_mode_records() -> str | None:
    fake = _C._get_dispatch_mode(_C._TorchDispatchModeKey.FAKE)
    if fake is not None or get_proxy_mode() is not None:
        return 'the call is being traced'
    # It hands back the results of a first run, operation by operation. Ours
    # work in place, and a cached plan skips some.
    for mode in _python_dispatch._get_current_dispatch_mode_stack():
        if type(mode).__name__.endswith(_REPLAYING_MODES):
            return 'selective checkpointing replays the call'
    return None


def is_recorded() -> bool:
    r"""Whether a graph is being made, which would freeze what is compared."""
    return torch.compiler.is_compiling() or torch.jit.is_tracing()


def constant_when_compiled(function: Function) -> Function:
    r"""As :func:`torch.compiler.assume_constant_result`, which would import
    the compiler: that runs the function as it traces, and breaks no graph.
    """
    vars(function)['_dynamo_marked_constant'] = True
    return function


def why_not_compilable(*tensors: Any) -> str | None:
    r"""Says why a graph that is being made must hold plain operations only."""
    if not torch.compiler.is_dynamo_compiling():
        return 'the call is being exported'
    reason = _why_graph_is_plain()
    if reason:
        return reason
    for tensor in tensors:
        if (type(tensor) not in (Tensor, Parameter) or tensor.is_sparse
                or tensor.is_nested):
            return _SUBCLASS
        if tensor.device.type not in ('cpu', 'cuda', 'mps'):
            return _DEVICE
    return None


@constant_when_compiled
def _why_graph_is_plain() -> str:
    is_exporting = getattr(torch.compiler, 'is_exporting', bool)  # From 2.7.
    if _traced_graph().export or is_exporting():
        return 'the call is being exported'
    if _C._are_functorch_transforms_active() or forward_ad._current_level >= 0:
        return _TRANSFORM
    return ''


@constant_when_compiled
def masks_break_graph() -> bool:
    r"""Whether the compiler cannot follow a size that depends on values."""
    shapes = _traced_graph().shape_env
    return shapes is not None and not shapes.allow_dynamic_output_shape_ops


@torch._disable_dynamo  # Unlike the public one, it imports the compiler late.
def call_outside_graph(function: Callable, *args: Any) -> Any:
    return function(*args)


def call_uncompiled(function: Callable, *args: Any) -> Any:
    r"""The same, but it never imports the compiler, which takes a second."""
    if 'torch._dynamo' in sys.modules:
        return call_outside_graph(function, *args)
    return function(*args)


def holds_for_all_sizes(condition: bool) -> bool:
    r"""Whether it holds with no guard, whose failure would compile again."""
    return condition is True  # To the compiler, a symbolic one never is.


def holds_for_these_sizes(value: bool) -> bool:
    r"""Whether it holds. It does not if the sizes are known only later."""
    if torch.compiler.is_compiling() and _traced_value() < 0:
        return False
    return True if value else False  # The compiler of 2.5 has no `bool`.


def expected_size(value: int) -> int:
    r"""Returns a size in the call that is being compiled, with no guard. For
    one that is known only later, the longest index of that call stands in.
    """
    if not torch.compiler.is_compiling():
        return value
    size = _traced_value()
    return size if size >= 0 else _longest_traced_index()


@constant_when_compiled
def _traced_value() -> int:
    r"""Returns the caller's :obj:`value`, or -1 if it is known only later."""
    value = _traced_graph().current_tx.symbolic_locals['value'].realize()
    if value.is_python_constant():
        return int(value.as_python_constant())
    symbol = value.sym_num.node
    known = symbol.expr if not symbol.expr.free_symbols else symbol.hint
    if known is None:
        return -1
    return int(bool(known) if symbol.pytype is bool else known)


@constant_when_compiled
def _longest_traced_index() -> int:
    given = [argument.example for argument in _traced_graph().graphargs]
    return max((max(x.shape, default=0) for x in given
                if isinstance(x, Tensor) and not x.is_floating_point()),
               default=0)


def _traced_graph() -> Any:
    from torch._dynamo.symbolic_convert import InstructionTranslator

    return InstructionTranslator.current_tx().output


# Tensors and modules #########################################################


def as_array(tensor: Tensor) -> np.ndarray:
    r"""Returns an array to read, on the memory of a tensor on the CPU.

    After :meth:`torch.Tensor.numpy`, a tensor can never be resized.
    """
    if type(tensor) is Tensor or type(tensor) is Parameter:
        return np.from_dlpack(tensor)
    # A wrapper has no memory of its own, and DLPack would not notice.
    if hasattr(tensor, 'as_tensor'):  # An `Index` or an `EdgeIndex`.
        return as_array(tensor.as_tensor())
    return tensor.numpy()


def standalone(out: Tensor) -> Tensor:
    r"""Returns a new result as a tensor that is no view.

    A view cannot be detached in place, nor edited in another grad mode than
    its own. Backward must not need the tensor that :obj:`out` views.
    """
    out = out.contiguous()
    if torch.compiler.is_compiling() or out._is_view():
        return torch.ops.aten._unsafe_view.default(out, out.shape)
    return out


def openmp_entry() -> int:
    r"""Returns the address of :obj:`GOMP_parallel` in the OpenMP runtime that
    PyTorch has loaded, or zero.
    """
    entry = getattr(ctypes.CDLL(_C.__file__), 'GOMP_parallel', None)
    if entry is None:
        return 0
    return ctypes.cast(entry, ctypes.c_void_p).value or 0


def count_edits(tensor: Tensor) -> int:
    return tensor._version


def counted_view(base: Tensor, view: Tensor) -> Tensor:
    r"""Makes a view again, so that it shares the count of its base's edits.
    Inside a wrapper's dispatch, views do not.
    """
    if base.untyped_storage() is not view.untyped_storage():
        return view  # A copy, after all.
    with _C._SetExcludeDispatchKeyGuard(_C.DispatchKey.ADInplaceOrView, False):
        return base.as_strided(view.shape, view.stride(),
                               view.storage_offset())


def count_entries(matrix: Tensor) -> int:
    return matrix._nnz()


def stored_values(matrix: Tensor) -> Tensor:
    r"""Returns the values of a COO matrix, coalesced or not."""
    return matrix._values()


def add_to_each(tensors: list[Tensor], numbers: list[int]) -> list[Tensor]:
    return list(torch._foreach_add(tensors, numbers))


def reduce_with_winners(matrix: Tensor, x: Tensor,
                        reduce: str) -> tuple[Tensor, Tensor]:
    r"""Returns the extreme of each row of a product with a CSR matrix. If
    :obj:`x` expects a gradient, the entries that won come with it.
    """
    with torch.enable_grad():
        return torch.ops.aten._sparse_mm_reduce_impl(matrix, x, reduce)


def has_forward_hooks(module: Module) -> bool:
    return bool(module._forward_hooks)


def has_hooks(module: Module) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks
                or module._backward_hooks or module._backward_pre_hooks)


def set_tracer(model: torch.fx.GraphModule, tracer: type) -> None:
    r"""Names the class that traces the model again when it is unpickled."""
    model.graph._tracer_cls = model._tracer_cls = tracer


class Loading(NamedTuple):
    r"""What one module sees of a call of :meth:`load_state_dict`."""
    state: dict[str, Any]  # A copy, which its children get as well.
    prefix: str
    is_old: bool  # Whether it is known to come from before `StateSteps`.
    call: object  # The same for all modules of the call.


class StateSteps(Module):
    r"""Lets a subclass take part in saving, loading and moving."""
    _version = 2

    def _after_save(self, state: dict[str, Any], prefix: str) -> None:
        pass

    def _before_load(self, loading: Loading) -> None:
        pass

    def _after_move(self, move: Callable[[Tensor], Tensor]) -> None:
        pass

    def _save_to_state_dict(self, destination: Any, prefix: str,
                            keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        self._after_save(destination, prefix)

    def _load_from_state_dict(self, state_dict: Any, prefix: str,
                              local_metadata: Any, strict: bool,
                              missing_keys: Any, *args: Any,
                              **kwargs: Any) -> None:
        is_old = local_metadata.get('version') == 1
        self._before_load(Loading(state_dict, prefix, is_old, missing_keys))
        super()._load_from_state_dict(state_dict, prefix, local_metadata,
                                      strict, missing_keys, *args, **kwargs)

    def _apply(self, fn: Any, *args: Any, **kwargs: Any) -> Any:
        self._after_move(fn)
        return super()._apply(fn, *args, **kwargs)


class RedirectedLoader(DataLoader):
    r"""Lets a subclass name another loader whose iterator it hands out."""
    def _stand_in(self) -> DataLoader | None:
        raise NotImplementedError

    def _get_iterator(self) -> Any:
        inherited: Any = super()._get_iterator
        # A further base class may bring an iterator of its own.
        is_plain = inherited.__func__ is DataLoader._get_iterator
        other = self._stand_in() if is_plain else None
        return inherited() if other is None else inherited.__func__(other)


# Mixed precision #############################################################


def store_autocast(ctx: FunctionCtx, dtype: torch.dtype,
                   enabled: bool) -> None:
    r"""Uses PyTorch's names, so that its own :obj:`custom_bwd` works too."""
    vars(ctx).update(_dtype=dtype, _fwd_used_autocast=enabled)


def stored_autocast(ctx: FunctionCtx) -> tuple[torch.dtype, bool]:
    return vars(ctx)['_dtype'], vars(ctx)['_fwd_used_autocast']


class ScalerSteps(torch.amp.GradScaler):
    r"""Lets a subclass take over the steps that PyTorch keeps private."""
    def _scales_on_host(self, device_type: str) -> bool:
        raise NotImplementedError

    def _unscale_on_host(self, optimizer: Optimizer, inv_scale: Tensor,
                         found_inf: Tensor,
                         allow_fp16: bool) -> dict[torch.device, Tensor]:
        raise NotImplementedError

    def _unscale_in_float32(self, optimizer: Optimizer) -> bool:
        r"""Returns whether there was anything to unscale."""
        if not self._enabled or self._scale is None:
            return False
        state = self._per_optimizer_states[id(optimizer)]
        if state['stage'] is not OptState.READY:
            return False
        state['found_inf_per_device'] = self._unscale_grads_(
            optimizer, self._scale.reciprocal(), torch.zeros_like(self._scale),
            False)
        state['stage'] = OptState.UNSCALED
        return True

    def _lazy_init_scale_growth_tracker(self, dev: torch.device) -> None:
        self._device = dev.type
        home = torch.device('cpu') if self._scales_on_host(dev.type) else dev
        super()._lazy_init_scale_growth_tracker(home)

    def _unscale_grads_(self, *args: Any) -> dict[torch.device, Tensor]:
        if self._scales_on_host(self._device):
            return self._unscale_on_host(*args)
        return super()._unscale_grads_(*args)


# Watching operations #########################################################


class LightDispatchMode(DispatchMode):
    r"""A mode without the compiler's wrapper, which doubles each call."""
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False


def compiler_disabled() -> Any:
    r"""Returns a context in which nothing is compiled, for PyTorch 2.5."""
    from torch._dynamo import config

    return config.patch(disable=True)


def is_watched() -> bool:
    return _C._len_torch_dispatch_stack() > 0


def run_inside(mode: DispatchMode, func: Overload, args: tuple,
               kwargs: dict[str, Any]) -> Any:
    r"""Runs an operation for a mode. If it is one of ours, the mode also sees
    the operations that its kernel calls.
    """
    if func.namespace != NAMESPACE:
        return func(*args, **kwargs)
    _python_dispatch._push_mode(mode)
    try:  # One kernel is registered for all devices.
        return func.redispatch(_C.DispatchKeySet(_C.DispatchKey.CPU), *args,
                               **kwargs)
    finally:
        _python_dispatch._pop_mode()


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def written(func: Overload, args: tuple, kwargs: dict[str,
                                                      Any]) -> list[Tensor]:
    r"""Returns the arguments that the operation changes in place."""
    if not func._schema.is_mutable:
        return []
    values = [
        args[i] if i < len(args) else kwargs.get(argument.name)
        for i, argument in enumerate(func._schema.arguments)
        if argument.alias_info is not None and argument.alias_info.is_write
    ]
    return [value for value in leaves(values) if isinstance(value, Tensor)]


@contextlib.contextmanager
def autograd_in_kernel() -> Iterator[None]:
    r"""Turns autograd on, also in a registered kernel, which runs below it."""
    keys = _C.DispatchKey
    with (_C._SetExcludeDispatchKeyGuard(keys.AutogradFunctionality, False),
          _C._SetExcludeDispatchKeyGuard(keys.ADInplaceOrView,
                                         False), torch.enable_grad()):
        yield


def newest_node() -> int:
    r"""Returns the number of the autograd node that was made last."""
    return torch.autograd._get_sequence_nr() - 1


def running_node() -> int | None:
    r"""Returns the number of the autograd node whose backward runs now."""
    node = _C._current_autograd_node()
    return None if node is None else node._sequence_nr()


def backward_pass() -> int | None:
    r"""Returns a number that tells this pass from others, if one runs."""
    number = _C._current_graph_task_id()
    return None if number == -1 else number
