"""A sample of every public layer, with the reason for each exemption."""
import copy
import inspect
from functools import partial
from unittest import mock

import torch
import torch.nn.functional as F
from torch.nn import Linear

from pyg_stable.checks.layer.subject import Pooled, Subject
from torch_geometric import nn, utils
from torch_geometric.data import Batch, Data
from torch_geometric.nn import attention, models
from torch_geometric.typing import WITH_TORCH_SPARSE

C, D = 8, 3
SAMPLES = {}
UNSAMPLED = {}


def add(name, *args, tag=None, call=None, exempt=None, features=False,
        channels=C, values=None, **kwargs):
    """Callable arguments made by `fresh` are built anew with each layer."""
    cls = name if callable(name) else next(
        getattr(module, name) for module in (nn, models, attention)
        if hasattr(module, name))

    def make(**changes):
        given = inspect.signature(cls.__init__).bind(None, *args, **kwargs)
        given.arguments.update(changes)
        options = {key: build(value) for key, value in given.kwargs.items()}
        return cls(*map(build, given.args[1:]), **options)

    make.cls, make.args, make.kwargs = cls, args, kwargs
    key = name if isinstance(name, str) else name.__name__
    key = key if tag is None else f'{key} ({tag})'
    assert key not in SAMPLES
    SAMPLES[key] = Subject(make, call, channels, D if features else None,
                           values, exempt or {})


class fresh(partial):
    pass


def build(value):
    return value() if isinstance(value, fresh) else value


def function(name, call, **kwargs):
    add(type(name, (torch.nn.Module, ), {}), call=lambda _, g: call(g),
        **kwargs)


def skip(reason, *names):
    UNSAMPLED.update(dict.fromkeys(names, reason))


def because(reason, *checks):
    return dict.fromkeys(checks, reason)


def lin(inputs=C, outputs=C):
    return fresh(Linear, inputs, outputs)


def widths(*names):
    return because("the sample's input or submodule fixes it",
                   *(f'arguments/{name}' for name in names))


def in_loss(name):
    return because('only the loss reads it', f'arguments/{name}')


HUGE = 'precision/70,000 nodes'
QUADRATIC = because('its cost is quadratic in the size of a graph', HUGE)
DENSE = because('its cost is quadratic in the size of a graph', HUGE,
                'precision/hub')
SEQUENTIAL = because('it takes one step for each element', HUGE)
IN_TORCH_SPARSE = because('torch-sparse indexes its values by itself',
                          'repeatable/ordered operations',
                          'repeatable/nothing that MPS refuses',
                          'precision/wide sums')
SPARSE = ('any form/COO', 'any form/CSR', 'any form/SparseTensor')
DEGREES = torch.tensor([1, 3, 5, 2])

# Convolutions ################################################################

for name in ('GCNConv SAGEConv GraphConv ResGatedGraphConv GATConv GATv2Conv '
             'TransformerConv TAGConv ARMAConv SGConv MFConv FeaStConv LEConv '
             'ClusterGCNConv GENConv SuperGATConv GeneralConv MixHopConv '
             'EGConv PointTransformerConv').split():
    add(name, C, C)
for name in 'SimpleConv AGNNConv LGConv WLConvContinuous PPFConv'.split():
    add(name)
for name in 'GATConv GATv2Conv TransformerConv'.split():
    add(name, C, 4, heads=2, edge_dim=D, tag='edge features', features=True)
for aggr in 'mean max min std'.split():
    add('GraphConv', C, C, aggr, tag=aggr)
add('GCNConv', C, C, improved=True, tag='improved')
for aggr in 'sum mean max'.split():
    add('SimpleConv', aggr, 'self_loop', tag=f'{aggr} with loops')
add('GCNConv', C, C, improved=True, tag='improved, no weights', values='',
    call=lambda m, g: m(g.x, g.edge_index))
add('SAGEConv', C, C, normalize=True, bias=False, tag='normalize')
add('SAGEConv', 16, 16, ['mean', 'max'], project=True, channels=16,
    tag='two aggregations')
add('ChebConv', C, C, 3)
add('ChebConv', C, C, 2, None, tag='not normalised',
    exempt=because('ONNX has no searchsorted', 'export/ONNX'))
add('EGConv', C, C, ['symnorm', 'max', 'std'], tag='three aggregations')
add('EGConv', C, C, ['mean'], tag='mean')
add('ClusterGCNConv', C, C, 0.5, False, tag='no added loops')
add('GatedGraphConv', C, 2)
add('GINConv', lin())
add('GINEConv', lin(), edge_dim=D, features=True)
add('SSGConv', C, C, 0.1, K=2)
add('APPNP', 2, 0.1)
add('RGCNConv', C, C, 2)
add('RGCNConv', C, C, 2, num_blocks=2, tag='blocks')
add('FastRGCNConv', C, C, 2)
add('RGATConv', C, C, 2)
add('RGATConv', C, 4, 2, heads=2, mod='f-scaled', tag='within relations',
    attention_mechanism='within-relation')
add('FiLMConv', C, C, 2)
add('SignedConv', C, C, True,
    call=lambda m, g: m(g.x, g.edge_index, g.edge_index))
add(
    'DNAConv', C, 2, call=lambda m, g: m(torch.stack([g.x, g.x / 2], 1), g.
                                         edge_index, g.edge_weight))
add('PointNetConv', lin(C + 3))
add('PointGNNConv', lin(C, 3), lin(C + 3), lin())
add('GMMConv', C, C, D, 2, features=True)
add('NNConv', C, 2, lin(D, 2 * C), features=True)
add('CGConv', C, D, features=True)
add('EdgeConv', lin(2 * C))
add('PDNConv', C, C, D, 4, features=True)
add('GENConv', C, C, 'powermean', p=2.0, msg_norm=True, edge_dim=D,
    features=True, tag='power mean')
add('GeneralConv', C, C, D, attention=True, l2_normalize=True, bias=False,
    features=True, tag='attention')
add('HypergraphConv', C, C, call=lambda m, g: m(g.x, g.edge_index))
add(
    'HypergraphConv', C, C, True, tag='attention', call=lambda m, g: m(
        g.x, g.edge_index, g.pos[:, 0].exp(), g.x, g.x.size(0)))
add('PNAConv', C, C, ['mean', 'min', 'std'],
    ['identity', 'amplification', 'attenuation'], DEGREES)
add('GCN2Conv', C, 0.1)
add('FAConv', C, normalize=False)
add('FAConv', C, tag='normalize', values='',
    call=lambda m, g: m(g.x, g.x, g.edge_index))
add('HEATConv', C, C, 2, 2, 4, D, 4, features=True)
add('GPSConv', C, fresh(nn.GCNConv, C, C), 2, exempt=QUADRATIC)
add('GPSConv', C, None, 2, attn_type='performer', tag='performer',
    attn_kwargs=dict(head_channels=8))
add('AntiSymmetricConv', C)
add('DirGNNConv', fresh(nn.GCNConv, C, C))

KEYS = [('v', 'to', 'v'), ('v', 'from', 'v')]


def hetero(layer, g):
    edges = dict(zip(KEYS, [g.edge_index, g.edge_index.flip(0)], strict=True))
    return layer({'v': g.x}, edges)['v']


add('HGTConv', C, C, (['v'], KEYS), 2, call=hetero)
add(
    'HANConv', C, C, (['v'], KEYS), 2, call=hetero, exempt=because(
        'it weighs edge types by their mean over all nodes, and '
        'takes no batch vector', 'own graph'))
add('HeteroConv', fresh(lambda: {key: nn.SAGEConv(C, C)
                                 for key in KEYS}), call=hetero)

if WITH_TORCH_SPARSE:
    add('PANConv', C, C, 2, exempt=DENSE | IN_TORCH_SPARSE)
else:
    skip('needs torch-sparse', 'PANConv')
skip('needs a CUDA library', 'CuGraphSAGEConv', 'CuGraphGATConv',
     'CuGraphRGCNConv', 'FusedGATConv')
add('GravNetConv', C, C, 3, 4, k=3)
add('DynamicEdgeConv', lin(2 * C), k=3)
add('SplineConv', C, C, D, 3, features=True)
add(
    'XConv', C, C, 3, 3,
    exempt=because('it refuses a cloud with fewer points than its kernel',
                   'odd graphs/one node'))
skip('a base class', 'MessagePassing', 'Aggregation')
skip('maps integer colours through a table that grows with each call',
     'WLConv')
skip('takes only meshes, with four neighbours in a fixed order', 'MeshCNNConv')

# Aggregations ################################################################

for name in (
        'Sum Mean Max Min Var Std Softmax Median VariancePreserving').split():
    add(f'{name}Aggregation')
add('MulAggregation')
add('SoftmaxAggregation', 0.5, True, tag='learned')
add('PowerMeanAggregation', 3.0, True)
add('QuantileAggregation', [0.25, 0.6])
add('MultiAggregation', ['sum', 'mean', 'max', 'var', 'std'])
add('MultiAggregation', ['mean', 'std'], mode='attn', tag='attention',
    mode_kwargs=dict(in_channels=C, out_channels=C, num_heads=2))
add('DegreeScalerAggregation', ['mean'],
    ['amplification', 'attenuation', 'inverse_linear'], DEGREES)
add('Set2Set', C, 2)
add('SortAggregation', 3)
add('AttentionalAggregation', lin(C, 1), lin())
add('DeepSetsAggregation', lin(), lin())
add('EquilibriumAggregation', C, C, [4], grad_iter=2)
add('MLPAggregation', C, C, 12, num_layers=1)
add('GraphMultisetTransformer', C, 3, heads=2)
add('SetTransformerAggregation', C, heads=2, exempt=QUADRATIC)
for name, args, slow in [('LSTM', (C, C), SEQUENTIAL),
                         ('GRU', (C, C), SEQUENTIAL), ('LCM', (C, C), {}),
                         ('PatchTransformer', (C, C, 4, C), QUADRATIC)]:
    add(f'{name}Aggregation', *args, exempt=slow)

# Normalisation ###############################################################

add('BatchNorm', C)
add('HeteroBatchNorm', C, 2)
add('HeteroBatchNorm', C, 2, track_running_stats=False, tag='batch statistics',
    exempt=because('it normalises over the batch', 'own graph'))
add('InstanceNorm', C, affine=True)
add('LayerNorm', C)
add('LayerNorm', C, mode='node', tag='node')
add('HeteroLayerNorm', C, 2)
add('GraphNorm', C)
add('GraphSizeNorm')
add('PairNorm')
add('PairNorm', scale_individually=True, tag='individually')
add('MeanSubtractionNorm')
add('MessageNorm', True, call=lambda m, g: m(g.x, g.x.roll(1, 1)))
add('DiffGroupNorm', C, 2)
for name, args in [('LayerNorm', [C]), ('PairNorm', []), ('GraphNorm', [C])]:
    add(name, *args, tag='no batch', call=lambda m, g: m(g.x),
        exempt=because('it is given no batch vector', 'own graph'))

# Pooling #####################################################################


def pooled(position, *fields):
    def call(layer, g):
        out = layer(g.x, g.edge_index, *(getattr(g, f) for f in fields))
        return Pooled(out[0], out[position])

    return call


def clusters(g):
    return g.batch * 2 + g.node_type


def as_batch(g):
    return Batch(x=g.x, edge_index=g.edge_index, edge_attr=g.edge_attr,
                 pos=g.pos, batch=g.batch)


def pool_data(pool, g):
    out = pool(clusters(g), as_batch(g))
    return Pooled(torch.cat([out.x, out.pos], dim=1), out.batch)


for kind in ('add', 'mean', 'max'):
    function(
        f'global_{kind}_pool',
        lambda g, kind=kind: getattr(nn, f'global_{kind}_pool')
        (g.x, g.batch, g.num_graphs))
for kind in ('max', 'avg'):
    function(f'{kind}_pool', partial(pool_data, getattr(nn, f'{kind}_pool')))
    function(
        f'{kind}_pool_x',
        lambda g, kind=kind: Pooled(*getattr(nn, f'{kind}_pool_x')
                                    (clusters(g), g.x, g.batch)))
    function(
        f'{kind}_pool_neighbor_x',
        lambda g, kind=kind: getattr(nn, f'{kind}_pool_neighbor_x')
        (as_batch(g)).x)

add('TopKPooling', C, call=pooled(3, 'edge_attr', 'batch'))
add('TopKPooling', C, min_score=0.1, tag='minimum score',
    call=pooled(3, 'edge_attr', 'batch'))
add('SAGPooling', C, call=pooled(3, 'edge_attr', 'batch'))
add('ASAPooling', C, call=pooled(3, 'edge_weight', 'batch'),
    exempt=because('it joins all neighbours of a hub', 'precision/hub'))
add(
    'EdgePooling', C, call=pooled(2, 'batch'), exempt={
        **SEQUENTIAL, 'precision/near 300':
        'its scores tie there, and rounding decides which edges merge'
    })
add('ClusterPooling', C, call=pooled(2, 'batch'), exempt=DENSE)
add('ClusterPooling', C, 'log_softmax', threshold=-3.0, tag='log softmax',
    call=pooled(2, 'batch'), exempt=DENSE)
add('MemPooling', C, C, 2, 3)


def pan(layer, g):
    from torch_sparse import SparseTensor

    size = (len(g.x), len(g.x))
    matrix = SparseTensor.from_edge_index(g.edge_index.long(), g.edge_weight,
                                          size)
    out = layer(g.x, matrix, g.batch)
    return Pooled(out[0], out[3])


if WITH_TORCH_SPARSE:
    add(
        'PANPooling', C, call=pan, exempt=IN_TORCH_SPARSE
        | because('it takes only a SparseTensor', 'any form', 'clear errors'))
else:
    skip('needs torch-sparse', 'PANPooling')
skip('returns indices, and no features', 'graclus', 'voxel_grid', 'fps', 'knn',
     'knn_graph', 'approx_knn', 'approx_knn_graph', 'radius', 'radius_graph',
     'nearest')
skip('returns indices from faiss', 'KNNIndex', 'L2KNNIndex', 'MIPSKNNIndex',
     'ApproxL2KNNIndex', 'ApproxMIPSKNNIndex')

# Attention and dense layers ##################################################


def padded(g):
    return utils.to_dense_batch(g.x, g.batch, batch_size=g.num_graphs)


def adjacency(g):
    return utils.to_dense_adj(g.edge_index, g.batch, g.edge_weight,
                              batch_size=g.num_graphs)


def unpad(dense, mask, g):
    nodes = torch.arange(g.batch.size(0), device=g.batch.device)
    rank = (g.batch * g.batch.size(0) + nodes).argsort().argsort()
    return take(dense.flatten(0, 1), mask.flatten().nonzero().view(-1)[rank])


def take(x, index):
    from torch_geometric._lookup import take

    return take(x, index)


def on_padded(layer, g):
    x, mask = padded(g)
    return unpad(layer(x, mask), mask, g)


def on_dense(layer, g):
    x, mask = padded(g)
    return unpad(layer(x, adjacency(g), mask), mask, g)


def coarsen(pool, losses, g):
    x, mask = padded(g)
    outs = pool(x, adjacency(g), mask)[-2 - losses:]
    return torch.cat([outs[0].flatten(1), outs[1].flatten(1)], dim=1)


def coarsening_losses(pool, losses, g):
    x, mask = padded(g)
    return torch.stack(pool(x, adjacency(g), mask)[-losses:])


add('PerformerAttention', C, 2, 8, call=on_padded)
add('SGFormerAttention', C, 2, 8, call=on_padded)
add('PolynormerAttention', C, 2, 4, call=on_padded)
add('QFormer', C, C, C, 2, 1, call=lambda m, g: m(g.x[None])[0], exempt={
    **DENSE, 'own graph': 'it takes one sequence, and no mask'
})
for name in 'DenseGCNConv DenseGraphConv DenseSAGEConv DenseGATConv'.split():
    add(name, C, C, call=on_dense, exempt=DENSE)
add('DenseSAGEConv', C, C, True, False, tag='normalize', call=on_dense,
    exempt=DENSE)
add('DenseGraphConv', C, C, 'max', tag='max', call=on_dense, exempt=DENSE)
add('DenseGINConv', lin(), call=on_dense, exempt=DENSE)

LOSS = because('a loss is one number for the batch', 'own graph')
for pool in (nn.dense_diff_pool, nn.dense_mincut_pool):

    def call(x, adj, mask, pool=pool):
        return pool(x, adj, x[..., :3], mask)

    function(pool.__name__, partial(coarsen, call, 2), exempt=DENSE)
    function(pool.__name__, partial(coarsening_losses, call, 2), tag='losses',
             exempt={**DENSE, **LOSS})  # yapf: disable
add('DMoNPooling', C, 3, call=lambda m, g: coarsen(m, 3, g), exempt=DENSE)
add('DMoNPooling', C, 3, call=lambda m, g: coarsening_losses(m, 3, g),
    tag='losses', exempt={**DENSE, **LOSS})  # yapf: disable
add('Linear', C, C)
add('HeteroLinear', C, C, 2)
add('HeteroDictLinear', {'v': C}, C, call=lambda m, g: m({'v': g.x})['v'])

# Models ######################################################################


def with_global_layers(model, g):
    model._global = True
    return model(g.x, g.edge_index, g.batch)


def summary(z, x):
    return z.mean(0).sigmoid()


def corrupt(x):
    return x.flip(1)


def product(src, dst, *_):
    return src * dst


def given_edges(g):
    def interaction_graph(pos, batch):
        edge_index = utils.remove_self_loops(g.edge_index)[0]
        ends = [take(pos, index) for index in edge_index]
        return edge_index, (ends[0] - ends[1]).norm(dim=-1)

    return interaction_graph


def schnet(model, g):
    with mock.patch.dict(vars(model), interaction_graph=given_edges(g)):
        return model(g.node_type + 1, g.pos, g.batch)


def link_loss(model, g):
    z = model.encode(g.x)
    loss = model.recon_loss(z, g.edge_index, g.edge_index.flip(0))
    if hasattr(model, 'kl_loss'):
        loss = loss + model.kl_loss()
    if hasattr(model, 'reg_loss'):
        loss = loss + model.reg_loss(z)
    return loss


class Gaussian(Linear):
    def forward(self, x):
        mean = super().forward(x)
        return mean, mean.tanh()


def labels(g):
    return g.x.softmax(dim=-1)


BY_NODE_ID = because('its parameters belong to the nodes of one graph',
                     'own graph', 'precision/hub', HUGE)
NO_LINKS = because('the mean over no link is undefined', 'odd graphs/no edges',
                   'odd graphs/one node')
SAMPLED = because('it samples while it trains', 'train equals eval')
PER_EDGE = because('its rows follow the order of the edges',
                   'any form/edge order', 'any form/EdgeIndex by row',
                   'any form/EdgeIndex by column', *SPARSE)

add('MLP', [C, C, C], norm='layer_norm')
for name in 'GCN GraphSAGE GIN GAT EdgeCNN'.split():
    add(name, C, C, 2, jk='cat', norm='graph_norm',
        values=None if name == 'GCN' else '')
add('PNA', C, C, 2, aggregators=['mean'], scalers=['identity'], deg=DEGREES,
    values='', norm='layer_norm')
add('JumpingKnowledge', 'lstm', C, 2, call=lambda m, g: m([g.x, g.x.sin()]))
add('HeteroJumpingKnowledge', ['v'], 'max',
    call=lambda m, g: m({'v': [g.x, g.x / 2]})['v'])
add('InnerProductDecoder', exempt=PER_EDGE)
add('ARLinkPredictor', C, C, exempt=PER_EDGE)
add('GAE', lin(), call=link_loss, exempt={**LOSS, **NO_LINKS})
add('ARGA', lin(), lin(C, 1), call=link_loss, exempt={**LOSS, **NO_LINKS})
add('VGAE', fresh(Gaussian, C, C), call=link_loss, exempt={
    **LOSS,
    **NO_LINKS,
    **SAMPLED
})
add('ARGVA', fresh(Gaussian, C, C), lin(C, 1), call=link_loss, exempt={
    **LOSS,
    **NO_LINKS,
    **SAMPLED
})
add('DeepGraphInfomax', C, lin(), summary, corrupt,
    call=lambda m, g: m.loss(*m(g.x)), exempt=LOSS | widths('hidden_channels'))
add('SignedGCN', C, C, 2,
    call=lambda m, g: m(g.x, g.edge_index, g.edge_index.flip(0)),
    exempt=in_loss('lamb'))
add('GraphUNet', C, C, C, 2, call=lambda m, g: m(g.x, g.edge_index, g.batch),
    exempt=because('it joins all neighbours of a hub', 'precision/hub'))
add(
    'SchNet', C, C, 1, 5, call=schnet,
    exempt=because('it finds its own edges', 'clear errors',
                   'arguments/max_num_neighbors')
    | because('needs ase', 'arguments/dipole'))
add('DeepGCNLayer', fresh(nn.GCNConv, C, C), fresh(nn.LayerNorm, C,
                                                   mode='node'),
    fresh(torch.nn.ReLU), call=lambda m, g: m(g.x, g.edge_index),
    exempt=because('it only saves memory', 'arguments/ckpt_grad'))
add(
    'GroupAddRev', fresh(nn.GCNConv, C // 2, C // 2), num_groups=2,
    disable=True, call=lambda m, g: m(g.x, g.edge_index),
    exempt=widths('split_dim', 'num_groups')
    | because('it only frees memory, that of its input and output too',
              'arguments/disable', 'arguments/num_bwd_passes'))
add('LabelPropagation', 2, 0.5, values='',
    call=lambda m, g: m(labels(g), g.edge_index),
    exempt={'gradients': 'it runs without gradients'})
add(
    'CorrectAndSmooth', 2, 0.5, 2, 0.5, False, call=lambda m, g: m(
        labels(g),
        labels(g)[g.node_type == 0].flip(1), g.node_type == 0, g.edge_index),
    exempt={'gradients': 'it runs without gradients'})
add('AttentiveFP', C, C, C, D, 2, 2, features=True)
add('RECT_L', C, C)
OTHER_SIZES = ('one node', 'first graph empty', 'middle graph empty',
               'last graph empty')
add(
    'LINKX', 23, C, C, C, 2, exempt=BY_NODE_ID | widths('num_nodes')
    | because(BY_NODE_ID[HUGE], *(f'odd graphs/{case}'
                                  for case in OTHER_SIZES)))
add('LightGCN', 23, C, 2, exempt={**BY_NODE_ID, **PER_EDGE})
add('MaskLabel', 2, C, call=lambda m, g: m(g.x, g.node_type, g.pos[:, 0] > 0),
    exempt=widths('out_channels'))
add('PMLP', C, C, C, 2, norm=False,
    exempt=because('it passes messages in eval only', 'train equals eval'))
add('NeuralFingerprint', C, C, C, 2)
add('SGFormer', C, C, C, trans_dropout=0.0, gnn_dropout=0.0)
add('Polynormer', C, C, C, 1, 1, 0.0, 0.0, 0.0, call=with_global_layers)
add('MetaLayer', product,
    call=lambda m, g: m(g.x, g.edge_index, None, None, g.batch)[1],
    exempt=PER_EDGE)


def on_atoms(model, g):
    return model(g.node_type + 1, g.pos, g.batch)


def on_triples(model, g):
    return model(g.edge_index[0], g.edge_type, g.edge_index[1])


def on_walks(model, g):
    with torch.device('cpu'):  # As in a loader's worker.
        sample = getattr(model, '_sample', None) or model.sample
        pos, neg = sample([0, 5])
    return model.loss(pos.to(g.x.device), neg.to(g.x.device))


def on_events(model, g):
    data = Data(sub=g.edge_index[0], rel=g.edge_type, obj=g.edge_index[1])
    events = torch.arange(len(g.edge_type), device=g.x.device)
    for end, others in (('sub', data.obj), ('obj', data.sub)):
        data.update({
            f'h_{end}': others,
            f'h_{end}_t': g.edge_type,
            f'h_{end}_batch': events
        })
    return torch.cat(model(data), dim=1)


def on_stream(model, g):
    memory = copy.copy(model)  # Each call starts from the same state.
    memory._buffers = {k: v.clone() for k, v in model.named_buffers()}
    memory._reset_message_store()
    memory.update_state(*g.edge_index, g.edge_type + 1, g.edge_attr)
    return memory(torch.arange(23, device=g.x.device))[0]


def on_links(model, g):
    adj = utils.to_dense_adj(g.edge_index, max_num_nodes=len(g.x))[0]
    walks = torch.matrix_power(F.normalize(adj, p=1), 2).float().to_sparse()
    return model(g.edge_index, g.x, g.edge_index, walks)


def on_data(model, g):
    data = Batch(x=g.x, edge_index=g.edge_index, batch=g.batch, y=g.x[:, :2],
                 y_graph=g.x[:g.num_graphs, :1])
    return model(data)[0][:g.x.size(0), :2]


ATOMS = because('each of 32 neighbours meets each other one', 'precision/hub',
                HUGE)
NO_BATCH = because('it takes no batch vector', 'own graph')
CACHE = because('it only saves time', 'arguments/gcn_cache')
DIME = dict(num_spherical=2, num_radial=2, num_after_skip=1, call=on_atoms,
            num_output_layers=1, output_initializer='glorot_orthogonal',
            exempt=ATOMS)
add('DimeNet', C, C, 1, 2, **DIME)
add('DimeNetPlusPlus', C, C, 1, 4, 2, C, **DIME)
add('GNNFF', C, C, 1, call=on_atoms, exempt=ATOMS)
add('ViSNet', num_heads=2, num_layers=2, hidden_channels=C, num_rbf=4, max_z=3,
    call=on_atoms, exempt=ATOMS
    | because('it adds a second output', 'arguments/derivative'))
add(
    'LPFormer', C, C, gnn_dropout=0.0, transformer_dropout=0.0, call=on_links,
    exempt=DENSE | PER_EDGE | NO_BATCH
    | because('it hides the links that it trains on', 'train equals eval')
    | CACHE)
add(
    'GPSE', C, 2, C, layers_mp=2, num_node_targets=2, num_graph_targets=1,
    dropout=0.0, virtual_node=False, multi_head_dim_inner=4, call=on_data,
    exempt=widths('num_node_targets', 'num_graph_targets')
    | because('it is documented as unused', 'arguments/dim_out')
    | because('only a pretrained model reads it', 'arguments/use_repr',
              'arguments/bernoulli_threshold'))
add('GPSENodeEncoder', C + 4, 3, 4, C, True, call=lambda m, g: m(g.x, g.pos))

RING = utils.to_undirected(
    torch.stack([torch.arange(23), torch.arange(23).roll(1)]))
WALKS = BY_NODE_ID | because('it walks the graph that it was built with',
                             'any form', 'odd graphs', 'clear errors')
IDS = BY_NODE_ID | because('it takes no edge_index', 'clear errors')
add('Node2Vec', RING, C, 8, 2, 4, call=on_walks, exempt=WALKS)
add('MetaPath2Vec', {KEYS[0]: RING}, C, KEYS[:1], 8, 2, call=on_walks,
    exempt=WALKS)
add('RENet', 23, 2, C, 2, call=on_events, exempt=IDS | PER_EDGE | NO_LINKS)
add(
    'TGNMemory', 23, D, C, 4, fresh(models.tgn.IdentityMessage, D, C, 4),
    fresh(models.tgn.MeanAggregator), features=True, call=on_stream,
    exempt=IDS | widths('memory_dim', 'time_dim')
    | because('it applies events one step later in training',
              'train equals eval'))
for name in 'TransE ComplEx DistMult RotatE'.split():
    add(
        name, 23, 2, C, call=on_triples, exempt=IDS | PER_EDGE
        | (in_loss('margin') if name in ('TransE', 'DistMult') else {}))
skip('a base class', 'KGEModel')

# Containers, encodings and functions #########################################

add('Sequential', 'x, edge_index',
    fresh(lambda: [(nn.GCNConv(C, C), 'x, edge_index -> x'),
                   Linear(C, C)]), call=lambda m, g: m(g.x, g.edge_index))
add('Reshape', -1, 2, C // 2, call=lambda m, g: m(g.x + 0))
add('PositionalEncoding', C, call=lambda m, g: m(g.pos[:, 0]))
add('TemporalEncoding', C, call=lambda m, g: m(g.pos[:, 0]))
function('knn_interpolate',
         lambda g: nn.knn_interpolate(g.x, g.pos, g.pos / 2, g.batch, g.batch),
         exempt=because('it gives the positions no gradient', 'gradients'))
function(
    'bro', lambda g: nn.bro(g.x, g.batch), exempt=LOSS | DENSE
    | because('its only sum over an index is a permutation',
              'precision/wide sums'))
function('gini', lambda g: nn.gini(g.x + 3),
         exempt=LOSS | SEQUENTIAL | because(SEQUENTIAL[HUGE], 'precision/hub'))
skip('needs several GPUs', 'DataParallel')
skip('wraps a model for Captum', 'to_captum_model', 'to_captum_input',
     'captum_output_to_dicts')
skip('a base class', 'ExplainerAlgorithm', 'Select', 'Connect')
skip('only holds values', 'ExplainerConfig', 'ModelConfig', 'SelectOutput',
     'ConnectOutput')
skip('a step of TopKPooling, and checked in it', 'SelectTopK', 'FilterEdges')
skip('needs a database from RelBench', 'from_relbench')
