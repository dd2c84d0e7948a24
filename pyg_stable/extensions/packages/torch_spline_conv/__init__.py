"""`torch_spline_conv`, built into pyg-stable."""
import torch

from pyg_stable.extensions import layout

from . import _splines
from ._splines import spline_basis, spline_conv, spline_weighting

__version__ = '1.2.2'
is_built_in = True

__all__ = [
    'spline_basis',
    'spline_conv',
    'spline_weighting',
]

cuda_version = -1
layout.alias(__name__, _splines, 'basis conv weighting')
layout.add_testing(__name__, [torch.double],
                   [torch.float, torch.double, torch.bfloat16])
