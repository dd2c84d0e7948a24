"""What is measured, and on which systems."""
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

LAYERS = ('GCNConv', 'SAGEConv', 'GINConv', 'GATConv', 'GATv2Conv',
          'TransformerConv')
SYSTEMS = {
    'stock': 'stock',
    'csr': 'stock, CSR',
    'dgl': 'DGL',
    'fork': 'fork',
    'flag': 'fork, deterministic',
}


@dataclass(frozen=True)
class Case:
    suite: str
    task: str  # A function of `tasks.py`.
    graph: str
    model: str
    systems: tuple[str, ...]
    threads: int = 1
    device: str = 'cpu'
    batch_size: int = 0
    channels: int = 0
    seconds: float = 1.5  # No new round of turns starts after this.


def _systems(threads: int) -> tuple[str, ...]:
    return tuple(name for name in SYSTEMS if threads == 1 or name != 'flag')


def _layers(threads: int, device: str) -> Iterator[Case]:
    for graph in [
            'Cora', 'Squirrel', 'Tolokers', *['Sparse'] * (threads == 1)
    ]:
        for layer in LAYERS:
            is_headline = (graph, threads) == ('Squirrel', 1)
            yield Case('layers', 'layer', graph, layer, _systems(threads),
                       threads, device, seconds=8 if is_headline else 1.5)


def _epochs(threads: int, device: str) -> Iterator[Case]:
    for graph in ('Cora', 'Squirrel', 'Tolokers'):
        for layer in ('GCNConv', 'SAGEConv', 'GATConv'):
            yield Case('epochs', 'node_epoch', graph, layer, _systems(threads),
                       threads, device)


def _batches(threads: int, device: str) -> Iterator[Case]:
    sets = [('MUTAG', 32), ('PROTEINS', 32), ('PROTEINS', 128)]
    for graph, size in sets if threads == 1 else sets[2:]:
        for layer in LAYERS:
            yield Case('batches', 'graph_epoch', graph, layer,
                       _systems(threads), threads, device, size,
                       seconds=6 if size == 32 else 1.5)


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


def all_cases(has_gpu: bool) -> Iterator[Case]:
    machines = [(1, 'cpu'), (2, 'cpu'), *[(1, 'cuda')] * has_gpu]
    for suite in (_layers, _epochs, _batches):
        for machine in machines:
            yield from suite(*machine)
    for layer in LAYERS:
        yield Case('new-edges', 'layer_on_new_edges', 'Squirrel', layer,
                   ('stock', 'dgl', 'fork'))
    for layer in LAYERS:
        for graph in ('Squirrel', 'Squirrel x10'):
            yield Case('growth', 'layer', graph, layer, ('fork', ))
    for device in ['cpu', *['cuda'] * has_gpu]:
        yield from _sets(device)
