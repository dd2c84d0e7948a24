r"""Walks with :obj:`pyg-lib` if that is asked for, or without it."""
import torch
from torch import Tensor

import torch_geometric.backend
import torch_geometric.typing
from torch_geometric._ops import random_walk


def extension_walks() -> bool:
    return (torch_geometric.typing.WITH_COMPILED_PYG_LIB
            and torch_geometric.backend.use_extensions is True)


def uniform_walk(rowptr: Tensor, col: Tensor, start: Tensor,
                 walk_length: int) -> Tensor:
    if extension_walks() and not torch.compiler.is_compiling():
        return torch.ops.pyg.random_walk(rowptr, col, start, walk_length, 1.0,
                                         1.0)
    return random_walk(rowptr, col, start, walk_length)
