"""Prints how often PyG runs TorchScript in its import and in eager layers."""
import sys
from typing import Any

import torch


def main() -> None:
    callers, script = [], torch.jit.script

    def watched(*args: Any, **kwargs: Any) -> Any:
        callers.append(sys._getframe(1).f_globals['__name__'])
        return script(*args, **kwargs)

    torch.jit.script = watched
    from torch_geometric.nn import GATConv, TransformerConv
    for layer in (GATConv, TransformerConv):
        layer(4, 4)(torch.ones(2, 4), torch.tensor([[0], [1]]))
    # Extensions such as `torch_sparse` script their own functions.
    print(sum(name.startswith('torch_geometric') for name in callers))


if __name__ == '__main__':
    main()
