r"""The sum of shifted rows, by plain operations."""
from torch import Tensor

from torch_geometric._ops.message.shifted import plain_grads

shifted_sum_grads = plain_grads


def shifted_sum(
        edge_index: Tensor, source_row: int, num_targets: int, x: Tensor,
        shift: Tensor | None, weight: Tensor | None, root: float | None,
        is_rectified: bool, keeps_messages: bool,
        keeps_cuts: bool) -> tuple[Tensor, Tensor | None, Tensor | None]:
    source, target = edge_index[source_row], edge_index[1 - source_row]
    messages = x.index_select(0, source)
    messages = messages if shift is None else messages.add_(shift)
    messages = messages.relu_() if is_rectified else messages
    out = x.new_zeros(num_targets, x.size(1))
    out.index_add_(0, target,
                   messages if weight is None else messages * weight)
    out = out if root is None else out.add_(root * x)
    return (out, messages if keeps_messages else None,
            messages <= 0 if keeps_cuts else None)
