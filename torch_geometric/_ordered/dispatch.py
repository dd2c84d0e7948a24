r"""Decides between the ordered kernels and plain PyTorch operations."""
import torch
from torch import _C, Tensor
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

from torch_geometric._compile import is_compiling
from torch_geometric.index import Index

_PLAIN_TYPES = (Tensor, torch.nn.Parameter, Index)
_INDEX_DTYPES = (torch.int32, torch.int64)
_REPLAYING_MODES = ('CachingTorchDispatchMode', 'CachedTorchDispatchMode')


def use_ordered(src: Tensor, index: Tensor) -> bool:
    r"""Whether an operation on :obj:`src` by :obj:`index` runs ordered.

    The answer depends on the arguments and on flags alone, never on the plan
    cache. TorchScript cannot compile this: call it inside an
    :obj:`if not torch.jit.is_scripting()` of its own.
    """
    return (not is_compiling()
            and torch.are_deterministic_algorithms_enabled()
            and is_eager_lookup(src, index)
            and (src.is_floating_point() or src.is_complex()))


def is_eager_lookup(src: Tensor, index: Tensor) -> bool:
    r"""Whether both run eagerly, and :obj:`index` is a vector beside it."""
    return (runs_eagerly(src) and runs_eagerly(index) and index.dim() == 1
            and index.dtype in _INDEX_DTYPES and src.device == index.device)


def runs_eagerly(tensor: Tensor) -> bool:
    r"""Whether :obj:`tensor` holds values that no transform or tracer follows.

    Plans read the index on the host, which those cannot record.
    """
    # Flat and in the cheapest order, since small batches ask this often.
    if type(tensor) not in _PLAIN_TYPES or is_compiling():
        return False  # Proxies, fake tensors and other subclasses.
    if (_C._is_tracing() or _C._are_functorch_transforms_active()
            or forward_ad._current_level >= 0
            or _C._functorch.is_legacy_batchedtensor(tensor)
            or tensor.layout != torch.strided or tensor.is_nested):
        return False
    if _C._len_torch_dispatch_stack() or _C._len_torch_function_stack():
        fake = _C._get_dispatch_mode(_C._TorchDispatchModeKey.FAKE)
        if (fake is not None or get_proxy_mode() is not None
                or _replays_operations()):
            return False
    return tensor.is_cpu or not (tensor.is_meta or tensor.is_cuda
                                 and torch.cuda.is_current_stream_capturing())


def _replays_operations() -> bool:
    # Selective checkpointing hands back the results of a first run, operation
    # by operation. Ours work in place, and a cached plan skips some.
    return any(
        type(mode).__name__.endswith(_REPLAYING_MODES)
        for mode in _get_current_dispatch_mode_stack())
