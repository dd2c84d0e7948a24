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
    'real': 'stock with its extensions',
    'scipy': 'SciPy',
    'fork': 'fork',
    'seeded': 'fork, `SeededLoader`',
    'reference': 'fork, reference',
    'fused': 'fork, always fused',
    'triton': 'fork, Triton',
    'stock-flag': 'stock, deterministic',
    'flag': 'fork, deterministic',
    'stock-compiled': 'stock, compiled',
    'compiled': 'fork, compiled',
    'limit': 'limit',
}
ON_STOCK = ('stock', 'csr', 'stock-flag', 'stock-compiled')
ON_PEERS = ('pyg-lib', 'cluster', 'real')
# These keep nothing from one step for the next, so a first step can count.
WITHOUT_WARM_UP = ('stock', 'csr', 'stock-flag', 'reference', *ON_PEERS)
SCALES = {f'{n / 1e6:g}M edges': n for n in (400_000, 4_000_000, 40_000_000)}
SCALE_DEGREE = 100
LINES = {f'{n:,} lines': n for n in (30_000, 300_000)}
ONE_BATCH = '32 proteins, new edges'
CLOUDS = {  # How many clouds, of how many points, in how many dimensions.
    '32 x 1,024 points, 3-D': (32, 1024, 3),
    '30,000 points, 3-D': (1, 30_000, 3),
    '512 x 20 points, 3-D': (512, 20, 3),
    '16 x 1,024 points, 64-D': (16, 1024, 64),
}
_GRAPHS = ('Cora', 'Squirrel', 'Tolokers')
_ON_CPU = ('stock', 'dgl', 'fork')
_ON_GPU = ('stock', 'csr', 'fork', 'fused', 'stock-flag', 'flag')


@dataclass(frozen=True)
class Case:
    suite: str
    task: str  # A function of the suite's module, of `tasks` or of one named.
    graph: str
    model: str
    systems: tuple[str, ...]
    threads: int = 1
    device: str = 'cpu'
    batch_size: int = 0
    channels: int = 0
    compiles: bool = False
    max_step_seconds: int = 30
    seconds: float = 0.5  # Each system takes turns for at least this long.


def _jobs(threads: int) -> Iterator[Case]:
    # Stock alone has no sampler and no point clouds.
    case = partial(Case, 'jobs', threads=threads, systems=('real', 'fork'))
    sampled = '2M edges, sampled'
    yield case('sampled', sampled, 'GraphSAGE')
    yield case('trimmed', sampled, 'GraphSAGE, with hop counts')
    yield case('typed', '3 node types, sampled', 'HeteroConv')
    yield case('typed_blocks', '3 node types, sampled', 'HeteroConv, blocks')
    yield case('point_clouds', '4 x 1,024 points', 'DGCNN')
    for task, graph, model in [
        ('words', 'bags of words, as Cora', 'GraphSAGE'),
        ('gine', 'molecules', 'GINEConv'),
        ('pna', 'molecules', 'PNAConv'),
        ('mesh', '12,000 edges', 'own edge network'),
        ('forces', '16 molecules', 'own edge network, forces'),
        ('typed_batches', 'small graphs with types', 'DataLoader'),
        ('undirected', '3M edges', 'to_undirected'),
        ('subgraphs', '2M edges', 'k_hop_subgraph'),
        ('encodings', 'molecules', 'AddRandomWalkPE'),
        ('importing', '', 'starting Python and importing'),
    ]:
        yield case(task, graph, model, systems=('stock', 'real', 'fork'))


def _layers(threads: int) -> Iterator[Case]:
    systems = (*_ON_CPU, 'limit', *('csr', 'flag') * (threads == 1))
    # Attention builds its messages from a CSR matrix too, and takes as long.
    fewer = tuple(system for system in systems if system != 'csr')
    case = partial(Case, 'layers', systems=systems, threads=threads)
    for graph in [*_GRAPHS, *['Sparse'] * (threads == 1)]:
        is_headline = (graph, threads) == ('Squirrel', 1)
        for layer in LAYERS:
            is_slow = graph in ('Tolokers', 'Sparse') and layer in LAYERS[3:]
            yield case('layer', graph, layer,
                       systems=fewer if is_slow else systems,
                       seconds=1 if is_headline else 0.5)
    for layer in LAYERS if threads == 1 else ():
        yield case('layer_on_one_batch', ONE_BATCH, layer)


def _cpu_cases(threads: int) -> Iterator[Case]:
    yield from _layers(threads)
    systems = (*_ON_CPU, *['flag'] * (threads == 1))
    case = partial(Case, systems=systems, threads=threads)
    yield from _epochs(partial(case, systems=_ON_CPU))
    sets = [('MUTAG', 32), ('PROTEINS', 32), ('PROTEINS', 128)]
    for graph, size in sets if threads == 1 else sets[2:]:
        for layer in LAYERS:
            yield case('batches', 'graph_epoch', graph, layer, batch_size=size)


def _rest_of_an_epoch() -> Iterator[Case]:
    alone = ('stock', 'fork')  # DGL has no layer that does the same work.
    case = partial(Case, 'work', graph='Sparse', systems=_ON_CPU)
    for model, channels, systems in [
        ('own layer, no marker', 128, _ON_CPU),
        ('SAGEConv, max', 128, _ON_CPU),
        ('SAGEConv, mean, max and std', 64, alone),
        ('GINEConv, 4 edge features', 128, _ON_CPU),
        ('GENConv, 4 edge features', 64, alone),
        ('PNAConv', 64, alone),
        ('RGCNConv, 16 relations', 128, _ON_CPU),
        ('HeteroLinear, 16 types', 128, alone),
        ('HGTConv, 4 relations', 64, alone),
        ('GATConv, compiled', 128, alone),
    ]:
        yield case('variants.layer', model=model, channels=channels,
                   systems=systems, compiles='compiled' in model)
    yield case('links.negatives', model='negative_sampling')
    yield case('links.training_step', model='link prediction', channels=64)

    case = partial(case, graph='PROTEINS', batch_size=32)
    yield case('loading.plain_pass', model='DataLoader',
               systems=(*_ON_CPU, 'seeded'))
    yield case('loading.transformed_pass', model='DataLoader, transform',
               systems=(*alone, 'seeded'))
    yield case('loading.whole_epoch', model='GIN epoch, with loading')


def _gpu_cases() -> Iterator[Case]:
    case = partial(Case, systems=_ON_GPU, device='cuda', seconds=0.2)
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


def _triton_cases() -> Iterator[Case]:
    systems = ('stock', 'stock-flag', 'fork', 'triton')
    case = partial(Case, 'triton', systems=systems, device='cuda', seconds=0.2)
    for layer in LAYERS:
        yield case('layer_on_one_batch', ONE_BATCH, layer)
        yield case('layer', 'Cora', layer)
        yield case('layer', 'Squirrel', layer, compiles=True,
                   systems=(*systems, 'stock-compiled'))
        yield case('layer', 'Squirrel x10', layer)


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
        yield case('graph_sets', 'Equal', model, batch_size=128, seconds=1)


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
        ('variance', '50,000 rows', 'VarAggregation'),
        ('typed_norm', '50,000 rows', 'HeteroBatchNorm'),
        ('sorted_maximum', '50,000 rows', 'MaxAggregation, by ptr'),
        ('small_transforms', '100 small graphs', 'three transforms'),
    ]:
        yield Case('shapes', task, graph, model, ('stock', 'fork'), seconds=2)


def _compiled() -> Iterator[Case]:
    case = partial(Case, 'compiled', compiles=True, seconds=1,
                   systems=('fork', 'stock-compiled', 'compiled'))
    for layer in LAYERS:
        yield case('layer', 'Squirrel', layer)
    for size in (32, 128):
        for layer in ('GCNConv', 'SAGEConv', 'GATConv'):
            yield case('graph_epoch', 'PROTEINS', layer, batch_size=size)


def _sampling() -> Iterator[Case]:
    case = partial(Case, 'sampling', systems=('pyg-lib', 'fork', 'reference'))
    for graph in ('plain', 'heterogeneous', 'temporal', 'weighted'):
        yield case('node_epoch', graph, 'NeighborLoader')
        yield case('link_epoch', graph, 'LinkNeighborLoader')
    for graph in ('x3', 'x30'):
        yield case('few_batches', graph, '50 batches of 128')


def _points() -> Iterator[Case]:
    systems = ('cluster', 'fork', 'reference')
    case = partial(Case, 'points', systems=systems)
    for graph, (_, _, dim) in CLOUDS.items():
        for task in ('knn_graph', 'radius_graph')[:2 if dim == 3 else 1]:
            yield case(task, graph, task, systems=(*systems, 'scipy'))
        if dim == 3:
            yield case('fps', graph, 'fps')
    for model in ('walks', 'biased walks'):
        yield case('walks', 'plain', model)
    yield case('walks', 'star', 'biased walks')
    yield case('far_queries', '30,000 points, 3-D', 'knn, far away')


def _extensions(threads: int) -> Iterator[Case]:
    case = partial(Case, 'extensions', systems=('real', 'fork'),
                   threads=threads, seconds=0.3)
    for graph in ('Cora', 'Squirrel'):
        for task, reductions in [('scatter', 'sum mean max softmax'),
                                 ('segment_csr', 'sum max'),
                                 ('matmul', 'sum mean max')]:
            for reduce in reductions.split():
                yield case(task, graph, f'{task}, {reduce}',
                           channels=8 if reduce == 'softmax' else 64)
        yield case('build', graph, 'SparseTensor()')
        yield case('square', graph, 'sparse by sparse')
        yield case('to_symmetric', graph, 'to_symmetric')
        yield case('index', graph, 'adj[nodes, nodes]')
    for model in ('knn_graph', 'radius_graph'):
        yield case('graph_of_points', '32 x 1,024 points, 3-D', model)


def all_cases(has_gpu: bool) -> Iterator[Case]:
    for threads in (1, 2):
        yield from _jobs(threads)
    for threads in (1, 2):
        yield from _cpu_cases(threads)
    for layer in LAYERS:
        yield Case('new-edges', 'layer_on_new_edges', 'Squirrel', layer,
                   (*_ON_CPU, 'limit'))
    yield from _rest_of_an_epoch()
    for layer in ('GCNConv', 'SAGEConv', 'GATConv'):
        for graph in SCALES:
            yield Case('scale', 'layer', graph, layer, ('dgl', 'fork'),
                       channels=32, max_step_seconds=60)
    yield from _sets('cpu')
    yield from _shapes()
    yield from _compiled()
    yield from _sampling()
    yield from _points()
    for threads in (1, 2):
        yield from _extensions(threads)
    for reader in ('off', 'obj', 'sdf', 'tu_data', 'txt_array'):
        for graph in LINES:
            yield Case('readers', 'read', graph, f'read_{reader}',
                       ('stock', 'fork'))
    if has_gpu:  # Last, since a worker cannot fork once it has used a GPU.
        yield from _gpu_cases()
        yield from _triton_cases()
        yield from _sets('cuda')


def breaks_gpu(result: dict[str, Any]) -> bool:
    """After a fault, a process can no longer use its GPU."""
    return result.get('error', 'out of memory') != 'out of memory'
