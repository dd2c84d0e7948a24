r"""Draws temporal negatives where few nodes are old enough."""
import torch
from torch import Tensor


def draw_old_enough(node_time: Tensor, seed_time: Tensor,
                    weight: Tensor | None) -> Tensor:
    r"""Draws a node for each seed, among those that exist at its time. A seed
    for which there is none gets the oldest node.
    """
    node_time = node_time.cpu()
    out = node_time.argmin().repeat(len(seed_time))
    waiting = torch.arange(len(seed_time), device='cpu')
    is_open = node_time <= seed_time.max()
    if weight is not None:
        weight = weight.cpu()
        is_open &= weight > 0
    nodes = is_open.nonzero().view(-1)

    # The latest seed is served in each round, and the nodes become fewer.
    while len(waiting) > 0:
        nodes = nodes[node_time[nodes] <= seed_time[waiting].max()]
        if len(nodes) == 0:
            break
        drawn = nodes[torch.randint(len(nodes), waiting.shape, device='cpu'
                                    ) if weight is None else weight[nodes].
                      multinomial(len(waiting), replacement=True)]
        fits = node_time[drawn] <= seed_time[waiting]
        out[waiting[fits]] = drawn[fits]
        waiting = waiting[~fits]
    return out
