r"""Random walks, with the bias of node2vec."""
import math

from torch import Tensor

from torch_geometric._ops.dispatch.backends import run_kernel
from torch_geometric._ops.operation import Operation
from torch_geometric._ops.sampling.csc_graph import (
    CSCGraph,
    check_nodes,
    on_host,
)
from torch_geometric._ops.sampling.rng import draw_key
from torch_geometric._ops.transfer import to_device, to_host

MAX_BIAS = 1e100  # The odds of two moves must not round to zero.


class Walk(Operation):
    schema = ('walk(Tensor ptr, Tensor index, Tensor starts, int length, '
              'float p, float q, Tensor key) -> Tensor')

    def shape(self, starts: Tensor, length: int, **_: object) -> Tensor:
        return starts.new_empty(starts.size(0), length + 1)

    def run(self, ptr: Tensor, index: Tensor, starts: Tensor, length: int,
            p: float, q: float, key: Tensor) -> Tensor:
        if length < 0:
            raise ValueError(f"'walk_length' must not be negative (got "
                             f"{length})")
        if not all(1 / MAX_BIAS <= x <= MAX_BIAS or x == math.inf
                   for x in (p, q)):
            raise ValueError(f"'p' and 'q' must be positive, between 1e-100 "
                             f"and 1e100 (got {p} and {q})")
        odds = [1 / min(p, MAX_BIAS), 1.0, 1 / min(q, MAX_BIAS)]
        odds = [x / max(odds) for x in odds]

        ptr, index, nodes = map(on_host, to_host(ptr, index, starts))
        nodes = nodes.long()
        check_nodes(nodes, len(ptr) - 1, 'the starts of the walks')
        try:
            out = run_kernel('walk', ptr, ptr=ptr, index=index, starts=nodes,
                             length=length, odds=odds, key=int(key))
        except IndexError:
            # A walk checks what it reads. Only a message is worth them all.
            CSCGraph(ptr, index, len(ptr) - 1)
            raise
        return to_device(out.to(starts.dtype), starts.device)


_WALK = Walk().registered


def random_walk(rowptr: Tensor, col: Tensor, start: Tensor, walk_length: int,
                p: float = 1.0, q: float = 1.0) -> Tensor:
    r"""Returns a row of nodes for each start. A walk stays at a dead end.

    Unless :obj:`p` and :obj:`q` are 1, each row of :obj:`col` must be sorted.
    """
    return _WALK(rowptr, col, start, walk_length, p, q, draw_key())
