r"""The sum of shifted rows, by plain operations."""
from torch import Tensor

from torch_geometric._ops.message.shifted import plain_grads

shifted_sum_grads = plain_grads


def shifted_sum(source: Tensor, target: Tensor, num_targets: int, x: Tensor,
                shift: Tensor | None, weight: Tensor | None,
                is_rectified: bool,
                keeps_messages: bool) -> tuple[Tensor, Tensor | None]:
    messages = x.index_select(0, source)
    messages = messages if shift is None else messages.add_(shift)
    messages = messages.relu_() if is_rectified else messages
    out = x.new_zeros(num_targets, x.size(1))
    out.index_add_(0, target,
                   messages if weight is None else messages * weight)
    return out, messages if keeps_messages else None
