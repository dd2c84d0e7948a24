"""What is measured, and on which systems."""
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

LAYERS = ('GCNConv', 'SAGEConv', 'GINConv', 'GATConv', 'GATv2Conv',
          'TransformerConv')
SYSTEMS = {
    'stock': 'stock',
    'csr': 'stock, CSR',
    'dgl': 'DGL',
    'pyg-lib': 'pyg-lib',
    'cluster': 'torch-cluster',
    'scipy': 'SciPy',
    'fork': 'fork',
    'reference': 'fork, reference',
    'fused': 'fork, always fused',
    'stock-flag': 'stock, deterministic',
    'flag': 'fork, deterministic',
    'stock-compiled': 'stock, compiled',
    'compiled': 'fork, compiled',
}
ON_STOCK = ('stock', 'csr', 'stock-flag', 'stock-compiled')
ON_PEERS = ('pyg-lib', 'cluster')
CLOUDS = {  # How many clouds, of how many points, in how many dimensions.
    '32 x 1,024 points, 3-D': (32, 1024, 3),
    '30,000 points, 3-D': (1, 30_000, 3),
    '512 x 20 points, 3-D': (512, 20, 3),
    '16 x 1,024 points, 64-D': (16, 1024, 64),
}
_GRAPHS = ('Cora', 'Squirrel', 'Tolokers')
_ON_CPU = ('stock', 'csr', 'dgl', 'fork')
_ON_GPU = ('stock', 'csr', 'fork', 'fused', 'stock-flag', 'flag')


@dataclass(frozen=True)
class Case:
    suite: str
    task: str  # A function of the suite's module, or else of `tasks.py`.
    graph: str
    model: str
    systems: tuple[str, ...]
    threads: int = 1
    device: str = 'cpu'
    batch_size: int = 0
    channels: int = 0
    seconds: float = 1.5  # No new round of turns starts after this.


def _cpu_cases(threads: int) -> Iterator[Case]:
    systems = (*_ON_CPU, *['flag'] * (threads == 1))
    case = partial(Case, systems=systems, threads=threads)
    for graph in [*_GRAPHS, *['Sparse'] * (threads == 1)]:
        is_headline = (graph, threads) == ('Squirrel', 1)
        for layer in LAYERS:
            yield case('layers', 'layer', graph, layer,
                       seconds=8 if is_headline else 1.5)
    yield from _epochs(case)
    sets = [('MUTAG', 32), ('PROTEINS', 32), ('PROTEINS', 128)]
    for graph, size in sets if threads == 1 else sets[2:]:
        for layer in LAYERS:
            yield case('batches', 'graph_epoch', graph, layer, batch_size=size,
                       seconds=6 if size == 32 else 1.5)


def _gpu_cases() -> Iterator[Case]:
    case = partial(Case, systems=_ON_GPU, device='cuda', seconds=0.8)
    for graph in (*_GRAPHS, 'Squirrel x10'):
        for layer in LAYERS:
            yield case('layers', 'layer', graph, layer)
    for layer in LAYERS:
        yield case('new-edges', 'layer_on_new_edges', 'Squirrel x10', layer,
                   systems=('stock', 'fork'))
    for graph in ('Squirrel', 'Squirrel x10'):
        for layer in ('GCNConv', 'SAGEConv', 'GATConv'):
            yield case('autocast', 'layer_in_float16', graph, layer,
                       systems=('stock', 'fork', 'fused'))
    yield from _epochs(case)
    for layer in ('GCNConv', 'GINConv', 'GATConv'):
        yield case('batches', 'graph_epoch', 'PROTEINS', layer, batch_size=128)


def _epochs(case: Callable[..., Case]) -> Iterator[Case]:
    for graph in _GRAPHS:
        for layer in ('GCNConv', 'SAGEConv', 'GATConv'):
            yield case('epochs', 'node_epoch', graph, layer)


def _sets(device: str) -> Iterator[Case]:
    case = partial(Case, 'sets', systems=('stock', 'fork'), device=device)
    yield case('neighbour_sets', 'Cora', 'SetTransformer', channels=64)
    for graph in ('Squirrel', 'Tolokers', 'Hub'):
        yield case('neighbour_sets', graph, 'SetTransformer', channels=16)
    yield case('neighbour_sets', 'Tolokers', 'LSTM', channels=16)
    for model in ('GPSConv', 'GraphMultisetTransformer'):
        yield case('graph_sets', 'PROTEINS', model, batch_size=128)
    for model in ('GPSConv', 'GraphMultisetTransformer', 'SetTransformer'):
        yield case('graph_sets', 'Equal', model, batch_size=128, seconds=4)


def _shapes() -> Iterator[Case]:
    # They make their own input, and the name of the graph only describes it.
    for task, graph, model in [
        ('cached_layer', '1M edges', 'SGConv, cached'),
        ('few_edges', '100,000 nodes, 8,192 edges', 'GATv2Conv'),
        ('wide_edges', '768 edge features', 'TransformerConv'),
        ('few_rows', '1,000 rows into 1M', 'scatter, deterministic'),
        ('dense_adjacency', '32 sparse graphs', 'to_dense_adj, deterministic'),
        ('sparse_maximum', 'CSR, 200,000 edges',
         'SAGEConv max, deterministic'),
    ]:
        yield Case('shapes', task, graph, model, ('stock', 'fork'), seconds=6)


def _compiled() -> Iterator[Case]:
    case = partial(Case, 'compiled', seconds=10,
                   systems=('fork', 'stock-compiled', 'compiled'))
    for layer in LAYERS:
        yield case('layer', 'Squirrel', layer)
    for size in (32, 128):
        for layer in ('GCNConv', 'SAGEConv', 'GATConv'):
            yield case('graph_epoch', 'PROTEINS', layer, batch_size=size)


def _sampling() -> Iterator[Case]:
    case = partial(Case, 'sampling', seconds=6,
                   systems=('pyg-lib', 'fork', 'reference'))
    for graph in ('plain', 'heterogeneous', 'temporal', 'weighted'):
        yield case('node_epoch', graph, 'NeighborLoader')
        yield case('link_epoch', graph, 'LinkNeighborLoader')
    for graph in ('x3', 'x30'):
        yield case('few_batches', graph, '50 batches of 128')


def _points() -> Iterator[Case]:
    systems = ('cluster', 'fork', 'reference')
    case = partial(Case, 'points', seconds=3, systems=systems)
    for graph, (_, _, dim) in CLOUDS.items():
        for task in ('knn_graph', 'radius_graph')[:2 if dim == 3 else 1]:
            yield case(task, graph, task, systems=(*systems, 'scipy'))
        if dim == 3:
            yield case('fps', graph, 'fps')
    for model in ('walks', 'biased walks'):
        yield case('walks', 'plain', model)


def all_cases(has_gpu: bool) -> Iterator[Case]:
    for threads in (1, 2):
        yield from _cpu_cases(threads)
    for layer in LAYERS:
        yield Case('new-edges', 'layer_on_new_edges', 'Squirrel', layer,
                   ('stock', 'dgl', 'fork'))
    for layer in LAYERS:
        for graph in ('Squirrel', 'Squirrel x10'):
            yield Case('growth', 'layer', graph, layer, ('fork', ))
    yield from _sets('cpu')
    yield from _shapes()
    yield from _compiled()
    yield from _sampling()
    yield from _points()
    if has_gpu:  # Last, since a worker cannot fork once it has used a GPU.
        yield from _gpu_cases()
        yield from _sets('cuda')


def breaks_gpu(result: dict[str, Any]) -> bool:
    """After a fault, a process can no longer use its GPU."""
    return result.get('error', 'out of memory') != 'out of memory'
