from typing import TypeVar

from torch import Tensor

Scale = TypeVar('Scale', float, Tensor)


def nonzero(scale: Scale) -> Scale:
    r"""A largest value of zero leaves only zeros, which need no scaling."""
    return scale + (scale == 0)
