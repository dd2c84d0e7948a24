r"""The opt-in correction of :class:`NormalizeFeatures`."""
from torch import Tensor

from torch_geometric import corrections

_FAULT = ("'NormalizeFeatures' leaves some rows with a sum below one, since "
          "it subtracts the smallest value and never divides by less than one")


def rows_of_sum_one(value: Tensor) -> Tensor:
    r"""Only negative values are shifted, and a row of zeros stays one."""
    value = value - value.min().clamp(max=0)
    total = value.sum(dim=-1, keepdim=True)
    return value / total.where(total > 0, 1)


def warn_of_other_sums(built_with: bool | None, least: Tensor,
                       total: Tensor) -> None:
    r""":obj:`total` sums each row, from which :obj:`least` was taken."""
    # This runs for each sample, so most must leave after one look.
    if (not corrections._is_due(built_with, _FAULT)
            or total.min().item() >= 0.999):
        return
    if ((total < 0.999) & ((total > 1e-6) | (least > 0))).any():
        corrections._warn(built_with, _FAULT)
