r"""The private parts of autocast and of the gradient scaler."""
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx
from torch.optim import Optimizer

from .private import find

_Stage = find('torch.amp.grad_scaler:OptState')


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
        if state['stage'] is not _Stage.READY:
            return False
        state['found_inf_per_device'] = self._unscale_grads_(
            optimizer, self._scale.reciprocal(), torch.zeros_like(self._scale),
            False)
        state['stage'] = _Stage.UNSCALED
        return True

    def _lazy_init_scale_growth_tracker(self, dev: torch.device) -> None:
        self._device = dev.type
        home = torch.device('cpu') if self._scales_on_host(dev.type) else dev
        super()._lazy_init_scale_growth_tracker(home)

    def _unscale_grads_(self, *args: Any) -> dict[torch.device, Tensor]:
        if self._scales_on_host(self._device):
            return self._unscale_on_host(*args)
        return super()._unscale_grads_(*args)
