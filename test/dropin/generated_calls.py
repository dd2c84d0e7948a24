"""Builds a call from a description, on whichever PyG is imported.

Each builder returns a function without arguments, the tensors that it reads,
and its module, if any. The same description gives the same values on stock.
"""
import functools
import sys
import types
from pathlib import Path

import torch

import torch_geometric
from pyg_stable.checks.layer.graphs import GraphMaker
from torch_geometric import EdgeIndex, nn, transforms, utils
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.nn.conv.gcn_conv import gcn_norm


class Tagged(torch.Tensor):
    """A user's subclass."""


@functools.cache
def samples():
    """The contract's layers, as a user of stock would build them."""
    if not hasattr(torch_geometric, 'amp'):
        sys.modules['torch_geometric._lookup'] = types.SimpleNamespace(
            take=lambda x, index: x[index])
    path = Path(__file__).parent.parent / 'contract' / 'contract_samples.py'
    module = types.ModuleType(__name__)
    exec(compile(path.read_text(), path, 'exec'), vars(module))
    return module.SAMPLES


def laid_out(tensor, layout):
    """The same values, in other strides."""
    if layout == 'transposed' and tensor.dim() > 1:
        return tensor.transpose(0, -1).contiguous().transpose(0, -1)
    if layout == 'strided' and tensor.dim() > 0:
        return tensor.repeat_interleave(2, dim=-1)[..., ::2]
    return tensor.clone()


def floats(values, dtype, spec):
    """A leaf of that type, in the strides and the class that are asked for."""
    dtype = getattr(torch, dtype)
    if dtype.is_complex:
        values = torch.complex(values, values.flip(0) / 4)
    elif not dtype.is_floating_point:
        return laid_out((3 * values).ceil().to(dtype), spec['layout'])
    values = laid_out(values.to(dtype), spec['layout'])
    if spec['tensor_class'] == 'Parameter':
        return torch.nn.Parameter(values)
    if spec['tensor_class'] == 'subclass':
        values = values.as_subclass(Tagged)
    return values.requires_grad_(spec['learned'])


def integers(values, spec):
    return laid_out(values.to(getattr(torch, spec['index'])), spec['layout'])


def per_edge(values, shape):
    """Values for each edge, in a shape that may broadcast."""
    return {
        'rows': values,
        'column': values.unsqueeze(1),
        'one row': values[:1],
        'vector': values[:1].sum(0),
    }[shape]


def in_form(edge_index, size, spec):
    """Takes edges that are sorted by their targets."""
    if spec['form'] == 'plain':
        return integers(edge_index, spec)
    if spec['form'] == 'EdgeIndex':
        return EdgeIndex(
            integers(edge_index, spec).contiguous(), sparse_size=size,
            sort_order='col')
    dtype = getattr(torch, spec['edge_dtype'])
    values = torch.linspace(0.5, 2.5, edge_index.size(1)).to(dtype)
    if spec['form'] == 'SparseTensor':
        return torch_geometric.typing.SparseTensor.from_edge_index(
            edge_index.flip(0), values, size[::-1])
    matrix = torch.sparse_coo_tensor(edge_index.flip(0), values, size[::-1])
    matrix = matrix.coalesce()
    return matrix if spec['form'] == 'COO' else matrix.to_sparse_csr()


def subclassed(module, spec):
    if spec['subclass'] and not any(
            map(torch.nn.parameter.is_lazy, module.parameters())):
        module.__class__ = _subclass(type(module))
    return module


@functools.cache
def _subclass(cls):
    return type(f'My{cls.__name__}', (cls, ), {})


def small_graphs(spec, channels=4, edge_dim=3):
    graphs = GraphMaker(channels, edge_dim, 'cpu').ordinary(spec['sizes'])
    if spec['isolated']:
        is_inner = graphs.edge_index < len(graphs.x) - 1
        graphs = graphs.take_edges(is_inner.all(dim=0))
    if spec['form'] != 'plain':
        source, target = graphs.edge_index
        graphs = graphs.take_edges((target * len(graphs.x) + source).argsort())

    def edge_floats(values):
        return floats(per_edge(values, spec['edge_shape']), spec['edge_dtype'],
                      spec)

    x = torch.stack([graphs.x, -graphs.x]) if spec['signals'] else graphs.x
    return graphs.replace(
        x=floats(x, spec['dtype'], spec), pos=floats(graphs.pos, spec['dtype'],
                                                     spec),
        edge_weight=edge_floats(graphs.edge_weight)
        if spec['weighted'] else None, edge_attr=edge_floats(graphs.edge_attr),
        edge_index=in_form(graphs.edge_index, (len(graphs.x), ) * 2,
                           spec), batch=integers(graphs.batch, spec))


def layer_call(spec):
    """Any layer of the contract, on a small batch."""
    subject = samples()[spec['name']]
    subject.takes('x')  # The first look builds a layer, and draws numbers.
    layer = subject.build().to(getattr(torch, spec['module_dtype']))
    layer = subclassed(layer, spec)
    graphs = small_graphs(spec, subject.channels, subject.edge_dim or 1)

    def call():
        if subject.call is not None:
            return subject.call(layer, graphs)
        return layer(**subject._arguments(layer, graphs))

    return call, graphs.tensors(), layer


class Shifted(nn.MessagePassing):
    def __init__(self, channels, edge_dim, aggr='sum'):
        super().__init__(aggr)
        self.lin = torch.nn.Linear(edge_dim or 1, channels)
        self.projects = edge_dim != channels

    def forward(self, x, edge_index, edge_weight=None, edge_attr=None):
        return self.propagate(edge_index, x=x, w=edge_weight, e=edge_attr)

    def message(self, x_j, w, e):
        if e is not None:
            x_j = (x_j + (self.lin(e) if self.projects else e)).relu()
        return x_j if w is None else w.view(w.size(0), 1).to(x_j.dtype) * x_j


FUSED = {
    'own':
    Shifted,
    'own (mean)':
    functools.partial(Shifted, aggr='mean'),
    'GINConv':
    lambda c, d: nn.GINConv(torch.nn.Linear(c, 4), 0.5, train_eps=d == 3),
    'GINEConv':
    lambda c, d: nn.GINEConv(torch.nn.Sequential(torch.nn.Linear(c, 4)),
                             edge_dim=None if d == c else d),
    'SimpleConv':
    lambda c, d: nn.SimpleConv('mean'),
    'GCNConv':
    lambda c, d: nn.GCNConv(c, c),
    'GraphConv':
    lambda c, d: nn.GraphConv(c, 4),
    'SAGEConv':
    lambda c, d: nn.SAGEConv(c, 4),
    'SAGEConv (max)':
    lambda c, d: nn.SAGEConv(c, 4, 'max'),
    'APPNP':
    lambda c, d: nn.APPNP(2, 0.1),
    'AGNNConv':
    lambda c, d: nn.AGNNConv(),
    'GATConv':
    lambda c, d: nn.GATConv(c, c // 2, 2, edge_dim=d, add_self_loops=False,
                            bias=False),
    'GATv2Conv':
    lambda c, d: nn.GATv2Conv(c, c // 2, 2, edge_dim=d, add_self_loops=False,
                              bias=False),
    'TransformerConv':
    lambda c, d: nn.TransformerConv(c, c // 2, 2, edge_dim=d, root_weight=False
                                    ),
}


def fused_call(spec):
    """A layer that can be fused, on a graph of about the size where it is."""
    channels, edge_dim = spec['channels'], spec['edge_dim']
    edges = spec['elements'] // channels + spec['spare_edges']
    nodes = int(edges / spec['degree'])
    layer = FUSED[spec['name']](channels, edge_dim)
    layer = subclassed(layer.to(getattr(torch, spec['module_dtype'])), spec)

    edge_index = torch.randint(nodes, (2, edges))
    # The weights of a node's repeated loops add up, unlike on stock.
    loops = (edge_index[0] == edge_index[1]).nonzero().view(-1)
    edge_index[:, loops] = torch.arange(len(loops)) % nodes
    if spec['form'] != 'plain':
        edge_index = utils.coalesce(edge_index, sort_by_row=False)
    shape = (2, ) * spec['signals'] + (nodes, channels)
    inputs = {
        'x': floats(torch.randn(shape), spec['dtype'], spec),
        'edge_index': in_form(edge_index, (nodes, nodes), spec),
    }
    takes = layer.forward.__code__.co_varnames
    for name, width, is_given in [('edge_weight', (), spec['weighted']),
                                  ('edge_attr', (edge_dim, ), edge_dim)]:
        if name in takes and is_given:
            values = torch.rand(edge_index.size(1), *width) + 0.5
            inputs[name] = floats(per_edge(values, spec['edge_shape']),
                                  spec['edge_dtype'], spec)
    return lambda: layer(**inputs), inputs, layer


def _pointer(index, size):
    return torch.searchsorted(index.contiguous(),
                              torch.arange(size + 1,
                                           device='cpu')).to(index.dtype)


REDUCERS = {
    'scatter':
    lambda x, i, dim, n, how: utils.scatter(x, i, dim, n, how),
    'segment':
    lambda x, i, dim, n, how: utils.segment(x.movedim(dim, 0), _pointer(i, n),
                                            how),
    'softmax':
    lambda x, i, dim, n, how: utils.softmax(x, i, None, n, dim),
    'softmax (ptr)':
    lambda x, i, dim, n, how: utils.softmax(x, None, _pointer(i, n), None, dim
                                            ),
    'degree':
    lambda x, i, dim, n, how: utils.degree(i, n, x.dtype),
    'global pool':
    lambda x, i, dim, n, how: nn.global_max_pool(
        x.movedim(dim, -2 if x.dim() > 1 else 0), i, n),
    'variance':
    lambda x, i, dim, n, how: nn.VarAggregation()(x, i, None, n, dim),
    'variance (part of ptr)':
    lambda x, i, dim, n, how: nn.StdAggregation()
    (x, ptr=_pointer(i, n)[n // 4:n // 2 + 2], dim=dim),
    'several':
    lambda x, i, dim, n, how: nn.MultiAggregation(['std', 'mean', how])
    (x, i, None, n, dim),
    'sort':
    lambda x, i, dim, n, how: nn.SortAggregation(2)(x, i, None, n, dim),
    'nearest':
    lambda x, i, dim, n, how: nn.QuantileAggregation([0.5, 0.6], 'nearest')
    (x, i, None, n, dim),
    'midpoint':
    lambda x, i, dim, n, how: nn.QuantileAggregation(0.6, 'midpoint')
    (x, i, None, n, dim),
    'dense batch':
    lambda x, i, dim, n, how: utils.to_dense_batch(x.movedim(dim, 0), i),
    'unbatch':
    lambda x, i, dim, n, how: utils.unbatch(x, i, dim)[-1],
    'lookup':
    lambda x, i, dim, n, how: nn.InnerProductDecoder()
    (utils.scatter(x.movedim(dim, 0), i, 0, n), torch.stack([i, i.roll(1)])),
}


def reduce_call(spec):
    """A reduction by a sorted index, into few groups or many."""
    shape = list(spec['trailing'])
    dim = min(spec['dim'], len(shape))
    shape.insert(dim, spec['rows'])
    index = torch.randint(spec['groups'], (spec['rows'], )).sort().values
    inputs = {
        'x': floats(torch.randn(shape), spec['dtype'], spec),
        'batch': integers(index, spec),
    }
    dim -= len(shape) * spec['negative_dim']
    reduce = REDUCERS[spec['name']]
    return lambda: reduce(*inputs.values(), dim, spec['groups'], spec['reduce']
                          ), inputs, None


def _as_data(g):
    return Data(x=g.x, pos=g.pos, edge_index=g.edge_index,
                edge_attr=g.edge_attr, edge_weight=g.edge_weight,
                num_nodes=len(g.batch))


def _as_hetero(g, has_links=True):
    data = HeteroData({'v': {'x': g.pos}, 'w': {'x': g.pos}})
    data['v', 'v'].edge_index = g.edge_index
    if has_links:
        data['v', 'w'].edge_index = g.edge_index
    return data


def _padded(g, value):
    edge_index = torch.nn.functional.pad(g.edge_index, (0, 2), value=value)
    return Data(x=g.x, edge_index=edge_index, num_nodes=len(g.batch))


def _collate(*graphs):
    return Batch.from_data_list(graphs).to_dict()


GRAPH_FUNCTIONS = {
    'coalesce (sorted)':
    lambda g: utils.coalesce(g.edge_index, g.edge_attr, is_sorted=True,
                             sort_by_row=False),
    'mean loops':
    lambda g: utils.add_self_loops(g.edge_index, g.edge_attr, 'mean'),
    'gcn_norm':
    lambda g: gcn_norm(g.edge_index, g.edge_weight, len(g.batch)),
    'gcn_norm (improved)':
    lambda g: gcn_norm(g.edge_index, g.edge_weight, None, True),
    'subgraph':
    lambda g: utils.subgraph(g.node_type == 0, g.edge_index, g.edge_attr),
    'to_dense_adj':
    lambda g: utils.to_dense_adj(g.edge_index, g.batch, g.edge_attr),
    'unbatch_edge_index':
    lambda g: utils.unbatch_edge_index(utils.sort_edge_index(g.edge_index), g.
                                       batch),
    'random walk':
    lambda g: transforms.AddRandomWalkPE(3)(_as_data(g)).random_walk_pe,
    'hypergraph':
    lambda g: nn.HypergraphConv(4, 2).to(g.pos.dtype)
    (g.x, g.edge_index, g.edge_weight, num_edges=2 * g.edge_index.size(1)),
    'collate':
    lambda g: _collate(_as_data(g), _as_data(g)),
    'collate (later count)':
    lambda g: _collate(Data(g.pos, g.edge_index),
                       Data(g.pos, g.edge_index, num_nodes=len(g.pos))),
    'collate (padded)':
    lambda g: _collate(_padded(g, len(g.batch)), _padded(g, -1)),
    'collate (types)':
    lambda g: _collate(_as_hetero(g), _as_hetero(g), _as_hetero(g, False)),
}


def _utility(name, attribute, options, g):
    return getattr(utils, name)(g.edge_index, getattr(g, attribute), *options)


def _transform(name, g):
    out = getattr(transforms, name)()(_as_data(g)).to_dict()
    if name == 'GCNNorm':  # Stock gives the new loops no features.
        del out['edge_attr']
    return out


for name in ('coalesce', 'sort_edge_index', 'to_undirected', 'add_self_loops',
             'remove_self_loops', 'add_remaining_self_loops',
             'segregate_self_loops'):
    GRAPH_FUNCTIONS[name] = functools.partial(_utility, name, 'edge_attr', ())
for name, attribute, options in [
    ('get_laplacian', 'edge_weight', (None, 'sym', 'rw')),
    ('spmm', 'x', ('sum', 'mean', 'max')),
]:
    for option in options:
        GRAPH_FUNCTIONS[f'{name} ({option})'] = functools.partial(
            _utility, name, attribute, [option])
for name in ('GCNNorm', 'Cartesian', 'Distance', 'LocalCartesian', 'Spherical',
             'NormalizeScale'):
    GRAPH_FUNCTIONS[name] = functools.partial(_transform, name)


def graph_call(spec):
    """A utility, a transform or collating, on a small batch."""
    graphs = small_graphs(spec)
    return lambda: GRAPH_FUNCTIONS[spec['name']](graphs), graphs.tensors(
    ), None
