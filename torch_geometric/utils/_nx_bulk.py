r"""Reads the edges of a NetworkX graph in bulk, and without copying it."""
import copy
import itertools
from typing import Any

import numpy as np
import torch
from torch import Tensor


def as_directed(graph: Any) -> tuple[Any, bool]:
    r"""Returns the graph with both directions of each edge, and whether that
    is a view. A copy has the same order, but takes most of the time.
    """
    import networkx as nx

    if nx.is_directed(graph):
        return graph, False
    scope = getattr(graph.to_directed, '__globals__', {})
    if (type(graph) not in (nx.Graph, nx.MultiGraph)
            or not scope.get('__name__', '').startswith('networkx.')):
        return graph.to_directed(), False
    view = graph.to_directed(as_view=True)
    view.graph = copy.deepcopy(graph.graph)
    return view, True


def number_edges(graph: Any, numbers: dict[Any, int]) -> Tensor:
    ends = itertools.chain.from_iterable(graph.edges())
    pairs = np.fromiter(map(numbers.__getitem__, ends), dtype=np.int64)
    out = torch.empty((2, len(pairs) // 2), dtype=torch.long)
    return out.copy_(torch.from_numpy(pairs.reshape(-1, 2).T))


def unshare(columns: dict[str, Any]) -> None:
    r"""Copies what a view's columns still share with the caller's graph."""
    for key, column in columns.items():
        if type(column) is list:
            columns[key] = [copy.deepcopy(value) for value in column]
        elif isinstance(column, Tensor) and column.grad_fn is not None:
            columns[key] = column.detach().requires_grad_().clone()
