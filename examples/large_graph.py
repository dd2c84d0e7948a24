"""Trains GraphSAGE on samples of a generated graph, and prints the memory.

For 100 million edges, run `python examples/large_graph.py 100000000`.
"""
import resource
import sys
import time

import psutil
import torch
import torch.nn.functional as F

from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader
from torch_geometric.nn import GraphSAGE

CLASSES, DEGREE, FEATURES = 4, 20, 32


def make_graph(num_edges: int) -> Data:
    """Edges join nodes of one class, and features show it only faintly."""
    size = num_edges // DEGREE // CLASSES
    edge_index = torch.randint(size * CLASSES, (2, num_edges))
    edge_index[1].div_(CLASSES, rounding_mode='floor').mul_(CLASSES)
    edge_index[1] += edge_index[0] % CLASSES
    y = torch.arange(size * CLASSES) % CLASSES
    x = torch.randn(len(y), FEATURES)
    x[torch.arange(len(y)), y] += 0.5
    return Data(x=x, y=y, edge_index=edge_index)


def main(num_edges: int) -> None:
    torch.manual_seed(0)
    data, start = make_graph(num_edges), time.perf_counter()
    seeds = torch.randint(data.num_nodes, (min(num_edges // 20, 200_000), ))
    loader = NeighborLoader(data, [15, 10], seeds, batch_size=512,
                            shuffle=True, num_workers=2,
                            persistent_workers=True)
    print(f'{data.num_edges:,} edges, {data.num_nodes:,} nodes. The loader '
          f'took {time.perf_counter() - start:.1f} s to set up.')

    model = GraphSAGE(FEATURES, 64, num_layers=2, out_channels=CLASSES)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for epoch in (1, 2):
        right, start = 0, time.perf_counter()
        for batch in loader:
            optimizer.zero_grad()
            out = model(batch.x, batch.edge_index)[:batch.batch_size]
            F.cross_entropy(out, batch.y[:len(out)]).backward()
            optimizer.step()
            right += int((out.argmax(1) == batch.y[:len(out)]).sum())
        print(f'Epoch {epoch}: {right / len(seeds):.1%} of {len(seeds):,} '
              f'seeds right, in {time.perf_counter() - start:.1f} s.')

    assert right / len(seeds) > 0.6  # Features alone give about 40%.

    unit = 1 if sys.platform == 'darwin' else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    own = [p.memory_full_info().uss for p in psutil.Process().children()]
    print(f'Peak memory: {peak / 1e9:.2f} GB. The workers hold '
          f'{sum(own) / 1e9:.2f} GB of their own.')


if __name__ == '__main__':
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
