import torch
from torch import Tensor
from torch.optim import Optimizer

from torch_geometric._torch import stored_values
from torch_geometric._torch.amp import ScalerSteps

# MPS lacks PyTorch's scaling kernels before 2.8. The CPU takes the same route
# as MPS, so that it is tested on every machine.
_HOST_SCALED = ('cpu', 'mps')


class GradScaler(ScalerSteps):
    r"""A :class:`torch.amp.GradScaler` that follows the device of the loss and
    never uses :obj:`torch.float64`, which MPS lacks.
    It takes the same steps as PyTorch's, and either loads the other's
    :meth:`state_dict`.

    Args:
        device (str or torch.device, optional): Not needed. As in PyTorch,
            :obj:`"cuda"` turns scaling off where CUDA is absent.
            (default: :obj:`None`)
        init_scale (float, optional): The first scale. (default: :obj:`65536`)
        growth_factor (float, optional): Multiplies the scale after
            :obj:`growth_interval` finite steps. (default: :obj:`2.0`)
        backoff_factor (float, optional): Multiplies the scale after an
            overflow. (default: :obj:`0.5`)
        growth_interval (int, optional): The number of finite steps in a row
            that raises the scale. (default: :obj:`2000`)
        enabled (bool, optional): If set to :obj:`False`, nothing is scaled.
            (default: :obj:`True`)

    Example:
        >>> scaler = GradScaler()
        >>> scaler.scale(loss).backward()
        >>> scaler.step(optimizer)
        >>> scaler.update()
    """
    def __init__(
        self,
        device: str | torch.device | None = None,
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        device_type = 'cpu' if device is None else torch.device(device).type
        super().__init__(device_type, init_scale, growth_factor,
                         backoff_factor, growth_interval, enabled)

    def unscale_(self, optimizer: Optimizer) -> None:
        r"""Divides the gradients of :obj:`optimizer` by the scale."""
        # A correctly rounded float32 reciprocal equals the float64 one,
        # rounded to float32.
        if not self._unscale_in_float32(optimizer):
            super().unscale_(optimizer)  # Does nothing, or names the misuse.

    def _scales_on_host(self, device_type: str) -> bool:
        return device_type in _HOST_SCALED

    def _unscale_on_host(self, optimizer: Optimizer, inv_scale: Tensor,
                         found_inf: Tensor,
                         allow_fp16: bool) -> dict[torch.device, Tensor]:
        grads = [
            param.grad for group in optimizer.param_groups
            for param in group['params'] if param.grad is not None
        ]
        if not allow_fp16 and any(g.dtype == torch.float16 for g in grads):
            raise ValueError("Attempting to unscale FP16 gradients. Keep the "
                             "parameters in float32, and use 'torch.autocast' "
                             "in place of 'model.half()'")

        factor = float(inv_scale)
        finite: dict[torch.device, list[Tensor]] = {}
        with torch.no_grad():
            for grad in grads:
                if grad.is_sparse and grad.dtype == torch.float16:
                    grad = grad.coalesce()  # Its sums may be what overflows.
                values = stored_values(grad) if grad.is_sparse else grad
                finite.setdefault(grad.device,
                                  []).append(values.isfinite().all())
                values.mul_(factor)

        # Each verdict is copied to the host once, and with a wait for it.
        return {
            device: torch.stack(flags).all().logical_not().to(found_inf)
            for device, flags in finite.items()
        }
