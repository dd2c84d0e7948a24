r"""Mixed-precision helpers that follow the model's device."""

from ._custom_fwd import custom_bwd, custom_fwd
from ._grad_scaler import GradScaler

__all__ = ['GradScaler', 'custom_bwd', 'custom_fwd']
