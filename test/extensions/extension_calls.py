"""Seeded calls of the extensions. As a script, it saves what they return."""
import inspect
import itertools
import sys

import torch
import torch_cluster
import torch_scatter
import torch_sparse
from torch_sparse import SparseStorage, SparseTensor

CALLS = {}
REDUCTIONS = ['sum', 'mean', 'min', 'max']


def leaf(*shape):
    return torch.randn(shape, dtype=torch.double, requires_grad=True)


def matrix(rows=9, cols=7, values=(), repeats=False):
    """Its last row and column are empty. `values` is the shape of an entry."""
    places = torch.randperm((rows - 1) * (cols - 1))[:20]
    places = torch.cat([places, places[:5]]) if repeats else places
    value = None if values is None else leaf(len(places), *values)
    return SparseTensor(row=places // (cols - 1), col=places % (cols - 1),
                        value=value, sparse_sizes=(rows, cols))


def each(**options):
    def register(function):
        for values in itertools.product(*options.values()):
            CALLS[f'{function.__name__}{values}'] = function, values
        return function

    return register


@each(reduce=[*REDUCTIONS, 'mul'], dim=[0, 1, -1], is_full=[False, True],
      size=[None, 8])
def scatter(reduce, dim, is_full, size):
    src = leaf(6, 5, 4)
    index = torch.randint(4, src.shape if is_full else [src.size(dim)])
    return getattr(torch_scatter, f'scatter_{reduce}')(src, index, dim, None,
                                                       size)


@each(reduce=[*REDUCTIONS, 'mul'], dtype=[torch.double, torch.long])
def scatter_into(reduce, dtype):
    src, out = ((torch.randn(n, 3) * 4).to(dtype) for n in (12, 6))
    index = torch.randint(5, (12, ))
    return torch_scatter.scatter(src, index, 0, out, reduce=reduce), out


@each(name=['softmax', 'log_softmax', 'logsumexp', 'std'], dim=[0, 1],
      is_full=[False, True])
def composite(name, dim, is_full):
    src = leaf(12, 12)
    index = torch.rand(src.shape if is_full else [12]).argsort(dim * is_full)
    return getattr(torch_scatter, f'scatter_{name}')(src, index % 3, dim)


@each(reduce=REDUCTIONS, lead=[(), (3, )], by=['csr', 'coo'])
def segment(reduce, lead, by):
    index = torch.randint(6, (*lead, 10)).sort().values
    if by == 'csr':
        ends = torch.arange(8).repeat(*lead, 1)
        index = torch.searchsorted(index, ends)
    out = getattr(torch_scatter, f'segment_{reduce}_{by}')(leaf(*lead, 10, 2),
                                                           index)
    table = leaf(*lead, 7, 2)
    return out, getattr(torch_scatter, f'gather_{by}')(table, index)


METHODS = [
    'coo()', 'csr()', 'csc()', 't()', 'sizes()', 'nnz()', 'numel()', 'dim()',
    'density()', 'sparsity()', 'avg_row_length()', 'avg_col_length()',
    'bandwidth()', 'avg_bandwidth()', 'bandwidth_proportion(2)', 'to_dense()',
    'is_symmetric()', 'is_quadratic()', 'is_coalesced()', 'has_value()',
    'requires_grad()', 'dtype()', 'device()', 'is_cuda()', 'float()',
    'to(torch.half)', 'to("cpu", torch.float)', 'detach()', 'clone()',
    'fill_value(2.0)', 'sparse_resize((12, 11))', 'sparse_reshape(-1, 3)',
    'sum()', 'sum(0)', 'sum(dim=1)', 'sum(-1)', 'mean()', 'mean(0)', 'mean(1)',
    'max()', 'max(0)', 'max(1)', 'min(0)', 'min(1)', 'narrow(0, 2, 4)',
    'narrow(1, -4, 2)', 'select(0, 3)', 'select(1, 3)', 'remove_diag()',
    'remove_diag(-1)', 'set_diag()', 'set_diag(k=2)', 'fill_diag(3.0)',
    'fill_diag(3.0, -2)', 'get_diag()', 'to_symmetric()',
    'to_symmetric("max")', 'index_select(0, ids)', 'index_select(1, ids)',
    'masked_select(0, rows)', 'masked_select(1, cols)',
    'masked_select_nnz(entries, "coo")', 'index_select_nnz(ids[:3], "coo")',
    '__getitem__((ids, ids))', '__getitem__((slice(1, 5), cols))',
    '__getitem__((..., 0))', '__getitem__(rows.numpy())', '__getitem__(2)',
    'set_value(leaf(20), "csc")', 'set_value(None)', 'sample_adj(ids[:3], -1)',
    'storage.rowcount()', 'storage.colcount()', 'storage.colptr()',
    'storage.csr2csc()', 'storage.csc2csr()',
    'to_torch_sparse_coo_tensor().to_dense()'
]  # yapf: disable


@each(text=METHODS, values=[None, (), (2, )], is_cached=[False, True])
def method(text, values, is_cached):
    adj = matrix(values=values)
    names = dict(torch=torch, leaf=leaf, ids=torch.tensor([1, 4, 5, 0, 4]),
                 rows=torch.rand(9) < 0.6, cols=torch.rand(7) < 0.6,
                 entries=torch.rand(20) < 0.5,
                 adj=adj.fill_cache_() if is_cached else adj)
    return eval(f'adj.{text}', names)


@each(reduce=REDUCTIONS, values=[None, ()], lead=[(), (2, )],
      repeats=[False, True])
def matmul(reduce, values, lead, repeats):
    if repeats and reduce in ('min', 'max'):  # Their order is not defined.
        return matrix(values=values, repeats=True).coalesce(reduce)
    adj = matrix(values=values, repeats=repeats).coalesce('mean')
    return torch_sparse.matmul(adj, leaf(*lead, 7, 3), reduce)


@each(left=[None, ()], right=[None, ()])
def two_matrices(left, right):
    a, b, c = (matrix(*sizes, values).detach().float()
               for sizes, values in [((9, 7), left), ((7, 8),
                                                      right), ((9, 7), right)])
    same = a.fill_value(2.0) * c.fill_value(3.0)
    return a @ b, a + c, same, a == c, a == a.clone()


@each(name=['add', 'mul'], values=[None, ()], shape=[(9, 1), (1, 7)])
def by_rows_or_columns(name, values, shape):
    return getattr(torch_sparse, name)(matrix(values=values), leaf(*shape))


@each(dim=[0, 1, (0, 1), 2], is_cached=[False, True])
def cat(dim, is_cached):
    first = matrix(values=(2, ))
    parts = [first, first.clone()]
    parts += [matrix(6, 8, (2, ))] * (dim != 2)
    return torch_sparse.cat(
        [x.fill_cache_() if is_cached else x for x in parts], dim)


@each()
def graph_functions():
    adj, nodes = matrix(9, 9), torch.tensor([1, 2, 5, 7])
    return (adj.permute(torch.randperm(9)), adj.saint_subgraph(nodes),
            adj.detach().reverse_cuthill_mckee(), SparseTensor.eye(3, 5),
            SparseTensor.from_scipy(adj.detach().to_scipy('csc')),
            SparseTensor.from_dense(adj.to_dense()),
            torch.ops.torch_sparse.ind2ptr(adj.storage.row(), 9),
            torch.ops.torch_sparse.relabel(adj.storage.col(), nodes),
            torch.ops.torch_sparse.relabel_one_hop(*adj.detach().csr(), nodes,
                                                   False))


@each(reduce=['add', 'mean', 'max'])
def index_and_value(reduce):
    index, value = torch.randint(5, (2, 30)), leaf(30)
    pair = torch_sparse.coalesce(index, value.detach().float(), 5, 5)
    return (torch_sparse.coalesce(index, value, 5, 6, reduce),
            torch_sparse.transpose(index, value, 5, 6),
            torch_sparse.spmm(index, value, 5, 6, leaf(6, 2)),
            torch_sparse.spspmm(*pair, *pair, 5, 5,
                                5), torch_sparse.spadd(*pair, *pair, 5,
                                                       5), torch_sparse.eye(3))


@each(loop=[False, True], flow=['source_to_target', 'target_to_source'],
      clouds=[1, 3])
def point_clouds(loop, flow, clouds):
    x, y = torch.rand(60, 3), torch.rand(12, 3)
    bx, by = (torch.arange(len(p)) * clouds // len(p) for p in (x, y))
    graphs = [
        torch_cluster.knn_graph(x, 4, bx, loop, flow),
        torch_cluster.radius_graph(x, 0.4, bx, loop, 64, flow),
        torch_cluster.knn(x, y, 3, bx, by),
        torch_cluster.radius(x, y, 0.4, bx, by, 64),
    ]
    return ([sorted(graph.t().tolist())
             for graph in graphs], torch_cluster.nearest(x, y, bx, by),
            torch_cluster.fps(x, bx, 0.3, random_start=False),
            torch_cluster.grid_cluster(x, torch.full((3, ), 0.3)))


def plain(value):
    """Also gives the gradients, for the leaves that a value depends on."""
    if isinstance(value, SparseTensor):
        return [value.sizes(), *plain(value.coo())]
    if isinstance(value, list | tuple):
        return [plain(x) for x in value]
    if not isinstance(value, torch.Tensor):
        return float(value) if isinstance(value, float) else str(value)
    if not value.requires_grad:
        return value
    weight = torch.arange(1, 1 + value.numel()).view(value.shape).sin()
    leaves = sorted(_leaves(value), key=lambda x: float(x.detach().sum()))
    grads = torch.autograd.grad((value * weight).sum(), leaves,
                                retain_graph=True)
    return [value.detach(), *grads]


def _leaves(value):
    nodes, found = [value.clone().grad_fn], set()
    for node in nodes:
        nodes += [x for x, _ in node.next_functions if x and x not in nodes]
        found |= {node.variable} if hasattr(node, 'variable') else set()
    return found


def signatures():
    """The names and defaults of the arguments of all that is public."""
    found = {}
    for owner in [
            torch_scatter, torch_sparse, torch_cluster, SparseTensor,
            SparseStorage
    ]:
        for name in getattr(owner, '__all__', dir(owner)):
            member = getattr(owner, name, None)
            if callable(member) and not name.startswith('_'):
                arguments = inspect.signature(member).parameters.values()
                found[f'{owner.__name__}.{name}'] = [
                    (x.name, repr(x.default)) for x in arguments
                    if x.name not in ('self', 'src')
                ]
    return found


def run(name):
    function, arguments = CALLS[name]
    torch.manual_seed(list(CALLS).index(name))
    return plain(function(*arguments))


if __name__ == '__main__':
    results = {}
    for name in CALLS:
        try:
            results[name] = run(name)
        except Exception as error:
            results[name] = error
    torch.manual_seed(0)
    torch.save(matrix().detach().fill_cache_(), f'{sys.argv[1]}.matrix')
    torch.save((results, signatures()), sys.argv[1])
