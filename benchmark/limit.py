"""A layer's dense products alone, which no kernel for edges can save."""
import torch

from benchmark.cases import Case
from benchmark.tasks import CHANNELS, Graph, Steps

PROJECTIONS = {
    'GCNConv': 1,
    'SAGEConv': 2,
    'GINConv': 1,
    'GATConv': 1,
    'GATv2Conv': 2,
    'TransformerConv': 4,
}


def dense_products(case: Case, data: Graph) -> Steps:
    x, grad = torch.randn(2, len(data['x']), CHANNELS)
    weights = torch.randn(PROJECTIONS[case.model], CHANNELS, CHANNELS).unbind()

    def step() -> None:
        for weight in weights:  # Forward, and both gradients.
            torch.mm(x, weight.t())
            torch.mm(grad, weight)
            torch.mm(grad.t(), x)

    while True:
        yield step
