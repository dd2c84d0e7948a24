r"""Hands the batch vector to normalization that sits inside another module."""
import inspect
from typing import TYPE_CHECKING, Any, Optional, Union

import torch
from torch import Tensor
from torch.nn import Identity, Module

from torch_geometric import corrections
from torch_geometric.nn.conv import EdgeConv, GINConv
from torch_geometric.nn.models.mlp import MLP
from torch_geometric.typing import (
    Adj,
    OptPairTensor,
    OptTensor,
    PairTensor,
    Size,
)

MIXES_GRAPHS = ("'{}' does not give 'batch' to its normalization, which then "
                "mixes the graphs of a batch")


def takes_batch(module: Module | None) -> bool:
    try:
        return 'batch' in inspect.signature(
            module.forward).parameters  # type: ignore
    except (AttributeError, ValueError):  # A function, or compiled code.
        return False


def is_per_graph(norm: Module | None) -> bool:
    # `LayerNorm` takes a batch vector in both of its modes.
    return takes_batch(norm) and getattr(norm, 'mode', None) != 'node'


class _GivesBatch(corrections._KeyedModule):
    if TYPE_CHECKING:  # The layer brings these.
        nn: MLP
        eps: Tensor
        propagate: Any

    def _old_formula(self) -> str:
        return MIXES_GRAPHS.format(self._stock_name())

    def _stock_name(self) -> str:
        return type(self).__name__.removeprefix('PerGraph')

    def _graphs(self, batch: OptTensor, x: Tensor) -> OptTensor:
        r"""Returns the graph of each row of :obj:`x`, which may be trimmed."""
        if not torch.jit.is_scripting():
            if isinstance(batch, tuple):  # From `to_hetero`.
                batch = batch[1]
        if batch is None or self._result_mode == 'stock':
            return None
        return batch[:x.size(0)]

    def __repr__(self) -> str:
        return f'{self._stock_name()}(nn={self.nn})'


class PerGraphGINConv(_GivesBatch, GINConv):
    def forward(self, x: Union[Tensor, OptPairTensor], edge_index: Adj,
                size: Size = None, batch: OptTensor = None,
                batch_size: Optional[int] = None) -> Tensor:
        ends: OptPairTensor = (x, x) if isinstance(x, Tensor) else x
        # propagate_type: (x: OptPairTensor)
        out = self.propagate(edge_index, x=ends, size=size)
        own = ends[1]
        if own is not None:
            out = out + (1 + self.eps) * own
        graphs = self._graphs(batch, out)
        return self.nn(out, graphs, None if graphs is None else batch_size)


class PerGraphEdgeConv(_GivesBatch, EdgeConv):
    def forward(self, x: Union[Tensor, PairTensor], edge_index: Adj,
                batch: OptTensor = None,
                batch_size: Optional[int] = None) -> Tensor:
        ends: PairTensor = (x, x) if isinstance(x, Tensor) else x
        graphs = self._graphs(batch, ends[1])
        if graphs is None:
            batch_size = None
        else:
            graphs = graphs.view(-1, 1)
        # propagate_type: (x: PairTensor, graph: OptTensor,
        #                  batch_size: Optional[int])
        return self.propagate(edge_index, x=ends, graph=graphs,
                              batch_size=batch_size)

    def message(self, x_i: Tensor, x_j: Tensor, graph_i: OptTensor,
                batch_size: Optional[int]) -> Tensor:
        graphs = None if graph_i is None else graph_i.view(-1)
        return self.nn(torch.cat([x_i, x_j - x_i], dim=-1), graphs, batch_size)


_PER_GRAPH = {GINConv: PerGraphGINConv, EdgeConv: PerGraphEdgeConv}


def give_batch_to(convs: Any) -> bool:
    r"""Lets layers whose MLP has a norm for each graph take a batch vector,
    and returns whether they now do.
    """
    if not all(
            type(conv) in _PER_GRAPH and isinstance(conv.nn, MLP)
            and any(map(is_per_graph, conv.nn.norms)) for conv in convs):
        return False
    for conv in convs:
        # In place, since building a layer would draw its weights again.
        conv.__class__ = cls = _PER_GRAPH[type(conv)]
        fresh = cls(Identity())
        for name in ('inspector', '_user_args', 'corrected_results'):
            setattr(conv, name, getattr(fresh, name))
    return True


def adopt_convs(model: Any) -> None:
    r"""Upgrades a model from PyG, or from pyg-stable 0.2.0 or before."""
    was_corrected = vars(model).pop('_corrected', None)
    model._convs_take_batch = give_batch_to(model.convs)
    for conv in model.convs if model._convs_take_batch else ():
        conv._adopt(was_corrected)
