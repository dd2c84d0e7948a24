r"""The operations that the reference makes of its others. They build their
messages, so a layer calls them only where a back end has kernels of its own.
"""
from torch_geometric._ops import attention, messages, normalized, typed_edges

attend = attention.attend.plain
attend_grads = attention.attend_grads.plain
normalized_sum = normalized.normalized_sum.plain
reduce_messages = messages.reduce_messages.plain
reduce_messages_grads = messages.reduce_messages_grads.plain
typed_sum = typed_edges.typed_sum.plain
typed_sum_grads = typed_edges.typed_sum_grads.plain
