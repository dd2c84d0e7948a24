"""One layer on random graphs that differ only in their size."""
import numpy as np
import torch

from benchmark.cases import SCALE_DEGREE, SCALES, Case
from benchmark.systems import System
from benchmark.tasks import Steps


def layer(system: System, case: Case) -> Steps:
    edges = SCALES[case.graph]
    nodes = edges // SCALE_DEGREE
    # NumPy draws the same graph beside each release of PyTorch.
    ends = np.random.default_rng(0).integers(nodes, size=(2, edges))
    ends[0] = np.arange(edges) // SCALE_DEGREE  # Sorted, as in a data set.
    graph = system.graph(case.model, torch.from_numpy(ends), nodes)
    module = system.layer(case.model, case.channels, case.channels, heads=1)
    x, grad = torch.randn(2, nodes, case.channels)

    def step() -> None:
        system.call(module, x.detach().requires_grad_(), graph).backward(grad)

    while True:
        yield step
