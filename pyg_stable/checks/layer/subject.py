"""A layer under test: how it is built, and how it is called."""
import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn import Module

from pyg_stable.checks.layer.graphs import GraphMaker, Graphs

_SYNONYMS = {
    'h': 'x',
    'z': 'x',
    'x_0': 'x',
    'adj_t': 'edge_index',
    'index': 'batch',
    'type_vec': 'node_type',
    'batch_size': 'num_graphs',
    'dim_size': 'num_graphs',
}


class Pooled(NamedTuple):
    """Rows that a layer chose or merged, and the graph of each."""
    x: Tensor
    batch: Tensor


@dataclasses.dataclass
class Subject:
    make: Callable[[], Module]
    call: Callable[[Any, Graphs], Any] | None = None
    channels: int = 8
    edge_dim: int | None = None  # `edge_attr` is passed only if this is set.
    # The attribute that a sparse matrix holds, or '' for none.
    sparse_values: str | None = None
    # The reason for each check, or 'check/case', that does not apply.
    exempt: Mapping[str, str] = dataclasses.field(default_factory=dict)
    device: torch.device = torch.device('cpu')

    @property
    def graphs(self) -> GraphMaker:
        return GraphMaker(self.channels, self.edge_dim or 1, self.device)

    def build(self) -> Module:
        """Returns the layer as it runs in eval mode, the same each time."""
        seed(0)
        layer = self.make().to(self.device).eval()
        for module in layer.modules():
            # cuDNN has no backward in eval mode. Only dropout would differ.
            if isinstance(module, torch.nn.RNNBase):
                module.train().dropout = 0.0
        if any(map(torch.nn.parameter.is_lazy, layer.parameters())):
            self.run(layer, self.graphs.ordinary())
        return layer

    def run(self, layer: Module, graphs: Graphs) -> Tensor | Pooled:
        seed(1)
        return self.forward(layer, graphs)

    def forward(self, layer: Module, graphs: Graphs) -> Tensor | Pooled:
        if self.call is None:
            out = layer(**self._arguments(layer, graphs))
        else:
            out = self.call(layer, graphs)
        if isinstance(out, tuple | list) and not isinstance(out, Pooled):
            out = out[0]
        if not isinstance(out, Tensor | Pooled):
            raise TypeError(f"The layer returned a {type(out).__name__}. Pass "
                            f"a 'call' that returns a tensor")
        return out

    def output(self, layer: Module, graphs: Graphs) -> Tensor:
        out = self.run(layer, graphs)
        # Which of two rows comes first may hang on rounding.
        return _sort_columns(out.x) if isinstance(out, Pooled) else out

    def takes(self, name: str) -> bool:
        return name in self._signature

    @property
    def takes_sparse(self) -> bool:
        """Whether `edge_index` is annotated as `Adj`."""
        parameter = self._signature.get('edge_index')
        return parameter is not None and any(
            name in str(parameter.annotation)
            for name in ('SparseTensor', 'Adj'))

    @functools.cached_property
    def _signature(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.make().forward).parameters

    def _arguments(self, layer: Module, graphs: Graphs) -> dict[str, Any]:
        out = {}
        for name, parameter in self._signature.items():
            field = _SYNONYMS.get(name, name)
            if name == 'edge_attr' and self.edge_dim is None:
                field = ''
            if field in vars(graphs):
                out[name] = getattr(graphs, field)
            elif name == 'normal':
                out[name] = F.normalize(graphs.pos.roll(1, 1))
            elif (parameter.default is parameter.empty and parameter.kind
                  not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)):
                cure = ("'edge_dim'" if name == 'edge_attr' else
                        "'call=lambda layer, graphs: layer(...)'")
                raise TypeError(f"No sample is known for the argument "
                                f"'{name}' of 'forward'. Pass {cure}")
        return out


def seed(value: int) -> None:
    from torch_geometric import seed_everything

    seed_everything(value)


def _sort_columns(x: Tensor) -> Tensor:
    return x.detach().sort(dim=0).values + (x - x.detach())
