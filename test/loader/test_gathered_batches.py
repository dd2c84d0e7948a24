import copy
import pickle
import sys
from collections import UserList

import numpy as np
import pytest
import torch
from torch import Tensor
from torch.utils.data import Subset, get_worker_info, random_split

import torch_geometric.data.batch
from torch_geometric import EdgeIndex, _ops
from torch_geometric.data import Batch, Data, HeteroData, InMemoryDataset
from torch_geometric.data.storage import EdgeStorage, NodeStorage
from torch_geometric.loader import DataLoader
from torch_geometric.loader.dataloader import Collater

pytestmark = pytest.mark.filterwarnings('ignore:.*(worker|multi-threaded)')

SIZES = [(3, 4), (1, 0), (0, 0), (5, 9), (2, 1), (4, 4), (6, 2)]
ERRORS = AttributeError, LookupError, RuntimeError, TypeError, ValueError


def graph(i, nodes, edges):
    return Data(x=torch.randn(nodes, 3),
                edge_index=torch.randint(max(nodes, 1), (2, edges)),
                edge_attr=torch.randn(edges), y=torch.tensor([i]))


class Graphs(InMemoryDataset):
    def __init__(self, change=None, sizes=SIZES):
        super().__init__()
        torch.manual_seed(0)
        graphs = [graph(i, *size) for i, size in enumerate(sizes)]
        self.data, self.slices = self.collate(
            [change(g) if change else g for g in graphs])


def adding(**makers):
    def change(data):
        values = {key: make(data) for key, make in makers.items()}
        return data.update(values)

    return lambda: Graphs(change)


def edited(edit, make=Graphs):
    def made():
        dataset = make()
        edit(dataset)
        return dataset

    return made


def storing(key, change, make=Graphs):
    return edited(lambda d: d._data.update({key: change(d._data[key])}), make)


def plain_loader(dataset, follow_batch=None, exclude_keys=None, **kwargs):
    collater = Collater(dataset, follow_batch, exclude_keys)
    return torch.utils.data.DataLoader(dataset, collate_fn=collater, **kwargs)


def facts(value):
    if isinstance(value, Data | HeteroData):
        return type(value), list(vars(value)), [
            facts({**vars(store), '_parent': store._parent() is value})
            for store in value.stores
        ]  # yapf: disable
    if isinstance(value, dict):
        return [(key, facts(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value), [facts(item) for item in value]
    if isinstance(value, Tensor):
        dense = value.to_dense()
        return (type(value), value.dtype, value.shape, value.requires_grad,
                value.is_meta or value.numel() == 0
                or (dense.stride(), dense.tolist()))
    return type(value), repr(value)


def run(loader):
    torch.manual_seed(1)
    try:
        batches = list(loader)
    except ERRORS as error:
        return repr(error)
    return facts(batches), torch.get_rng_state().tolist()


@pytest.fixture(autouse=True, params=_ops.installed_backends('join_slices'))
def each_backend(request, monkeypatch):
    monkeypatch.setattr(torch_geometric.backend, 'kernels', request.param)


@pytest.fixture
def collated():
    """Counts the batches that are collated graph by graph. A spy in the place
    of `collate` would turn gathering off.
    """
    calls, code = [], torch_geometric.data.Batch.from_data_list.__code__
    sys.settrace(lambda frame, *_: calls.append(None)
                 if frame.f_code is code else None)
    yield calls
    sys.settrace(None)


def nodes(data):
    return data.x.size(0)


def rows(*shape, dtype=torch.float):
    return lambda g: (4 * torch.rand(nodes(g), *shape)).to(dtype)


def drop(data):
    return None


class Molecule(Data):
    unit = 'nm'

    @property
    def mass(self):
        return self.x.sum()


class Network(HeteroData):
    def describe(self):
        return self.metadata()


def typed(edit=drop, cls=HeteroData):
    def change(g):
        out = cls(y=g.y, root_index=g.y + 1, name=f'graph {g.y}')
        out['u'].x, out['u'].face = g.x, g.edge_index.t()
        out['v'].num_nodes = nodes(g) + 1
        shift = torch.arange(2)[:, None]
        out['u', 'to', 'v'].edge_index = g.edge_index + shift
        out['u', 'to', 'v'].edge_attr = g.edge_attr
        out['u', 'near', 'u'].edge_index = g.edge_index
        out['v', 'likes', 'u'].edge_label_index = g.edge_index[:, :1]
        edit(out)
        return out

    return lambda: Graphs(change)


GATHERED = {
    'typed': typed(),
    'typed and read': edited(list, typed()),
    'typed, with an empty type': typed(lambda h: h['v', 'v']),
    'typed subclass': typed(cls=Network),
    'subclass': lambda: Graphs(lambda g: Molecule(**g.to_dict())),
    'counted by features': adding(seed_nodes=lambda g: torch.ones(9),
                                  node_feat=rows(), x=drop),
    'plain': Graphs,
    'larger': lambda: Graphs(sizes=[(90, 300), (70, 0), (0, 0), (200, 99)]),
    'no edges': lambda: Graphs(sizes=[(2, 0)] * 4),
    'types': adding(a=rows(dtype=torch.bool), b=rows(2, dtype=torch.half),
                    c=rows(2, 1, 2, dtype=torch.uint8), d=rows(0)),
    'scalars': adding(a=nodes, b=lambda g: 0.5, c=lambda g: g.y[0]),
    'strings': adding(name=lambda g: f'graph {g.y}', z=rows()),
    'indices': adding(root_index=lambda g: 0, pair_index=lambda g: g.y + 7,
                      face=lambda g: g.edge_index[[0, 1, 0]].int()),
    'num_nodes': adding(num_nodes=lambda g: nodes(g) + 2),
    'counted by pos': adding(node_a=lambda g: torch.ones(9), pos=rows(),
                             x=drop),
    'counted by name': adding(node_a=rows(), x=drop, edge_index=drop),
    'strided': storing('x', lambda x: x[:, 1:]),
    'transposed': storing('edge_index', lambda e: e.t().contiguous().t()),
    'expanded': storing('x', lambda x: x[:, :1].expand(-1, 4)),
    'deleted': storing('y', drop),
    'counts as a key': edited(
        lambda d: d._data.update({'_num_nodes': [9] * 7})),
    'without slices': edited(lambda d: d._data.update({'z': torch.ones(1)})),
    'read before': edited(list, adding(name=lambda g: 'a', num_nodes=nodes)),
    'read in part': edited(lambda d: d[3]),
    'slice': lambda: Graphs()[1:6],
    'shuffled': lambda: Graphs().shuffle()[[0, 0, 2, -1]],
    'split': lambda: random_split(Graphs().shuffle(), [5, 2])[0],
    'tensor of places': lambda: Subset(Graphs(), torch.tensor([4, 0, 1])),
    'nested': lambda: Subset(Subset(Graphs(), np.arange(1, 7)),
                             torch.tensor([4, -1, 0, 0])),
}  # yapf: disable


@pytest.mark.parametrize('name', GATHERED)
@pytest.mark.parametrize('options', [
    dict(batch_size=1),
    dict(batch_size=3, shuffle=True),
    dict(batch_size=9, follow_batch=['x', 'edge_index', 'name', 'num_nodes']),
    dict(batch_size=2, exclude_keys=['x', 'num_nodes'], drop_last=True),
])
def test_a_gathered_batch_equals_the_collated_one(name, options, collated):
    ours, theirs = GATHERED[name](), GATHERED[name]()
    found = [run(DataLoader(ours, **options)) for _ in range(2)]
    assert not collated
    assert found == [run(plain_loader(theirs, **options))] * 2
    assert not isinstance(found[0], str)
    assert facts(list(ours)) == facts(list(theirs))


def test_a_batch_splits_into_its_graphs():
    dataset = Graphs()
    batch = next(iter(DataLoader(dataset, 7)))
    torch.testing.assert_close([g.to_dict() for g in batch.to_data_list()],
                               [g.to_dict() for g in Graphs()], rtol=0, atol=0)


def test_a_batch_is_its_own():
    dataset = adding(name=lambda g: 'a', num_nodes=nodes)()
    expected = facts(copy.deepcopy(dataset)[0])
    batch = next(iter(DataLoader(dataset, 1, follow_batch=['x'])))
    batch.name.clear(), batch._num_nodes.clear()
    values = [*batch.stores[0].values(), *batch._slice_dict.values()]
    tensors = [
        x for x in (*values, *batch._inc_dict.values()) if torch.is_tensor(x)
    ]
    assert len({x.data_ptr() for x in tensors}) == len(tensors)
    for tensor in tensors:
        tensor.fill_(7).detach_().resize_(1000)
    assert facts(dataset[0]) == expected


class Shifted(Data):
    def __inc__(self, key, *args):
        return 5 if key == 'y' else super().__inc__(key, *args)


class Stacked(Data):
    def __cat_dim__(self, key, *args):
        return None if key == 'y' else super().__cat_dim__(key, *args)


class Marked(Data):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.mark = torch.rand(1)


class TypedShifted(HeteroData):
    def __inc__(self, key, *args):
        return 5 if key == 'y' else super().__inc__(key, *args)


def doubled(data):
    return data.update({'x': 2 * data.x})


def subclass(**members):
    return type('Own', (Graphs, ), members)


class Wrapper:
    def __init__(self):
        self.dataset = Graphs()

    def __len__(self):
        return len(self.dataset)

    def __getitem__(self, i):
        return doubled(self.dataset[i])

    def __getattr__(self, name):
        return getattr(self.dataset, name)


class Reversed(Subset):
    def __getitems__(self, indices):
        return super().__getitems__(indices[::-1])


def slicing(key, change):
    return edited(lambda d: d.slices.update({key: change(d.slices[key])}))


def with_graph(i, value):
    return lambda tensor: tensor.index_fill(0, torch.tensor(i), value)


def stray(node):
    return storing('edge_index', lambda e: e.index_put(
        (torch.tensor(0), ) * 2, node))


DECLINED = {
    'transform': edited(lambda d: setattr(d, 'transform', doubled)),
    'get': subclass(get=lambda d, i: doubled(Graphs.get(d, i))),
    'get of an object': edited(
        lambda d: setattr(d, 'get', lambda i: doubled(Graphs.get(d, i)))),
    'getitem': subclass(
        __getitem__=lambda d, i: doubled(Graphs.__getitem__(d, i))),
    'getitems': subclass(__getitems__=lambda d, i: [d[0]]),
    'transform of a class': edited(
        lambda d: setattr(type(d), 'transform', property(lambda d: doubled)),
        lambda: subclass()()),
    'indices': subclass(indices=lambda d: torch.randperm(7).tolist()),
    'wrapper': Wrapper,
    'own subset': lambda: Reversed(Graphs(), range(7)),
    'inc': lambda: Graphs(lambda g: Shifted(**g.to_dict())),
    'cat_dim': lambda: Graphs(lambda g: Stacked(**g.to_dict())),
    'own init': lambda: Graphs(lambda g: Marked(**g.to_dict())),
    'typed inc': typed(cls=TypedShifted),
    'typed int32': typed(lambda h: h['to'].update(
        {'edge_index': h['to'].edge_index.int()})),
    'typed flat index': typed(lambda h: h['to'].update({'a_index': h.y})),
    'typed stray': typed(lambda h: h['to'].edge_index[1].add_(2)),
    'typed without nodes': typed(lambda h: h['u', 'w'].update(h['to'])),
    'typed without count': typed(lambda h: h['w'].update({'y': h.y})),
    'typed global count': typed(lambda h: setattr(h, 'num_nodes', 3)),
    'matrix overrules name': adding(
        seed_nodes=lambda g: g.y, node_a=rows(), x=drop, edge_index=drop,
        adj=lambda g: torch.ones(nodes(g), 2)),
    'one graph': lambda: Graphs(sizes=[(3, 4)]),
    'one graph with slices': edited(lambda d: d.slices.update(
        {key: value[:2] for key, value in d.slices.items()})),
    'batch': adding(my_batch=lambda g: g.y),
    'ptr': edited(lambda d: (d._data.update({'ptr': d._data.y}),
                             d.slices.update(ptr=d.slices['y']))),
    'sliced num_nodes': edited(lambda d: (
        d._data.update({'num_nodes': ['a'] * 7}),
        d.slices.update(num_nodes=d.slices['y']))),
    'tensors as num_nodes': adding(num_nodes=lambda g: torch.tensor(9)),
    'negative num_nodes': adding(num_nodes=lambda g: -1, edge_index=drop),
    'guessed num_nodes': adding(x=drop),
    'no nodes': adding(feat=rows(), x=drop, edge_index=drop),
    'numbers in a list': storing('y', Tensor.tolist),
    'short list': storing('y', lambda y: ['a']),
    'arrays': adding(a=lambda g: np.ones(2)),
    'dictionary': adding(a=lambda g: {'b': g.x}),
    'list of tensors': adding(a=lambda g: [g.x, g.y]),
    'EdgeIndex': storing('edge_index', EdgeIndex),
    'sparse': storing('x', Tensor.to_sparse),
    'meta': storing('x', lambda x: x.to('meta')),
    'scalar': storing('y', Tensor.sum),
    'bfloat16': storing('x', Tensor.bfloat16),
    'gradient': storing('x', Tensor.requires_grad_),
    'negated': storing('x', lambda x: (1j * x).conj().imag),
    'channels last': storing(
        'a', lambda a: a.contiguous(memory_format=torch.channels_last),
        adding(a=lambda g: torch.randn(1, 2, 3, 4))),
    'boolean index': adding(a_index=rows(dtype=torch.bool)),
    'large': adding(a=lambda g: torch.zeros(1, 9000, dtype=torch.double)),
    'node too high': stray(torch.tensor(3)),
    'node too low': stray(torch.tensor(-1)),
    'slices too high': slicing('x', with_graph(7, 99)),
    'slices too low': slicing('y', with_graph(0, -1)),
    'slices out of order': slicing('y', with_graph(1, 3)),
    'slices too few': slicing('y', lambda s: s[:-1]),
    'slices of floats': slicing('y', Tensor.float),
    'place too high': edited(lambda d: setattr(d, '_indices', [7])),
    'place too low': edited(lambda d: setattr(d, '_indices', [-2])),
    'places of floats': lambda: Subset(Graphs(), torch.tensor([1.5])),
    'slices in a list': slicing('y', Tensor.tolist),
    'own cache': edited(
        lambda d: setattr(d, '_data_list', UserList([None] * 7))),
    'no tensor': adding(num_nodes=nodes, name=lambda g: 'a', x=drop, y=drop,
                        edge_index=drop, edge_attr=drop),
    'number as key': edited(lambda d: (d._data.update({1: d._data.y}),
                                       d.slices.update({1: d.slices['y']}))),
    'many places': lambda: Subset(Graphs(), torch.tensor([[0], [1]])),
}  # yapf: disable


@pytest.mark.filterwarnings('ignore:Unable to accurately infer')
@pytest.mark.parametrize('name', DECLINED)
def test_anything_else_is_collated(name, collated):
    found = run(DataLoader(DECLINED[name](), 7))
    calls = len(collated)
    assert found == run(plain_loader(DECLINED[name](), batch_size=7))
    assert len(collated) == 2 * calls


@pytest.mark.parametrize('owner, name, replacement', [
    (Data, '__inc__', lambda *args: 9),
    (Data, '__cat_dim__', lambda *args: None),
    (InMemoryDataset, 'get', lambda *args: Data(x=torch.ones(1))),
    (Batch, 'from_data_list', lambda graphs, **kwargs: len(graphs)),
    (Collater, '__call__', lambda self, graphs: len(graphs)),
])
def test_a_replaced_method_runs(owner, name, replacement, monkeypatch):
    ours, theirs = Graphs(), Graphs()
    monkeypatch.setattr(owner, name, replacement)
    assert run(DataLoader(ours, 3)) == run(plain_loader(theirs, batch_size=3))


@pytest.mark.parametrize('owner, name, replacement', [
    (HeteroData, '__inc__', lambda *args: 9),
    (NodeStorage, 'num_nodes', property(lambda store: 20, lambda *args: None)),
    (EdgeStorage, 'size', lambda store: (30, 40)),
])
def test_a_replaced_rule_of_types_runs(owner, name, replacement, monkeypatch):
    ours, theirs = typed()(), typed()()
    monkeypatch.setattr(owner, name, replacement)
    assert run(DataLoader(ours, 3)) == run(plain_loader(theirs, batch_size=3))


@pytest.mark.parametrize('edit', [
    lambda d: d[3]['u'].x.add_(1),
    lambda d: d._data['u'].update({'x': d._data['u'].x + 1}),
    lambda d: d._data.__delitem__('near'),
    lambda d: d._data_list[3]['to'].update({'edge_attr': None}),
    lambda d: d._data_list[3]['w'],
    lambda d: d._data_list.__setitem__(3, pickle.loads(pickle.dumps(d[0]))),
])
def test_an_edit_of_a_type_counts_where_it_did(edit):
    def story(make_loader):
        dataset = typed()()
        loader = make_loader(dataset, batch_sampler=[[0, 3], [3, 4], [1, 5]])
        next(iter(loader))
        edit(dataset)
        return run(loader), run(dataset)

    assert story(DataLoader) == story(plain_loader)


def test_the_default_device_holds_the_batch_vector():
    loader = iter(DataLoader(adding(edge_index=drop)(), 3))
    expected = iter(plain_loader(adding(edge_index=drop)(), batch_size=3))
    with torch.device('meta'):
        assert run(loader) == run(expected)


def cached(key, change):
    def edit(dataset):
        data = dataset._data_list[3]
        data[key] = change(data[key])

    return edit


EDITS = {
    'in place': lambda d: d.x.mul_(2),
    'through a graph': lambda d: d[3].x.add_(1),
    'shape through a graph': lambda d: d[3].y.squeeze_(),
    'storage': lambda d: d._data.update({'x': d._data.x + 1}),
    'memory': lambda d: setattr(d._data.x, 'data', d._data.x + 1),
    'view': lambda d: d._data.update({'x': d._data.x[:, :2]}),
    'deleted': lambda d: d._data.update({'y': None}),
    'string': lambda d: d._data.name.__setitem__(3, 'b'),
    'num_nodes': lambda d: d._data._num_nodes.__setitem__(3, 50),
    'slices': lambda d: d.slices['y'][1:2].zero_(),
    'transform': lambda d: setattr(d, 'transform', doubled),
    'cached values': cached('x', lambda x: x + 1),
    'cached shape': cached('x', lambda x: x[:-1]),
    'cached strides': cached('x', lambda x: x.as_strided(x.shape, (1, 5))),
    'cached type': cached('x', lambda x: x.view(torch.int32)),
    'cached gradient': cached('x', Tensor.requires_grad_),
    'cached sparse': cached('x', lambda x: x.to_sparse_csr()),
    'cached number': cached('y', int),
    'cached string': cached('name', str.upper),
    'cached count': cached('num_nodes', float),
    'cached key': cached('y', drop),
    'cached class': lambda d: d._data_list.__setitem__(
        0, Shifted(**d[0].to_dict())),
    'other cache': lambda d: setattr(
        d, '_data_list', [doubled(g) for g in d]),
    'short cache': lambda d: d._data_list.pop(),
    'cleared cache': lambda d: setattr(d, 'data', doubled(d._data)),
}  # yapf: disable


@pytest.mark.filterwarnings('ignore:Sparse')
@pytest.mark.parametrize('name', EDITS)
@pytest.mark.parametrize('was_read', [False, True])
def test_an_edit_counts_where_it_did(name, was_read):
    def story(make_loader):
        dataset = adding(name=lambda g: 'a', num_nodes=nodes)()
        order = [[0, 3, 4], [0, 1, 3], [2, 5, 6]]
        loader = make_loader(dataset, batch_sampler=order)
        started = iter(loader)
        next(started)
        if was_read:
            dataset[0], dataset[3], dataset[4]
        EDITS[name](dataset)
        return [run(batches) for batches in (started, loader, dataset)]

    assert story(DataLoader) == story(plain_loader)


@pytest.mark.parametrize('duplicate', [
    copy.deepcopy,
    lambda loader: pickle.loads(pickle.dumps(loader)),
])
def test_a_used_loader_is_stored_as_any_other(duplicate):
    dataset = Graphs()
    loader = DataLoader(dataset, 3, shuffle=True)
    expected = run(loader)
    assert loader.dataset is dataset and type(loader.collate_fn) is Collater
    other = duplicate(loader)
    assert {type(data) for data in other.dataset._data_list} == {Data}
    assert run(other) == expected

    dataset._data_list = None
    list(loader)
    for name in (b'._gather', b'._graph_cache', b'._layout'):
        assert name not in pickle.dumps(loader)


def test_the_collater_and_unbatched_graphs_are_the_callers():
    loader = DataLoader(Graphs(), 4)
    loader.collate_fn.exclude_keys = ['y']
    assert 'y' not in next(iter(loader))
    loader.collate_fn = lambda graphs: [int(data.y) for data in graphs]
    assert list(loader) == [[0, 1, 2, 3], [4, 5, 6]]

    options = dict(batch_size=None, sampler=[[0, 1], [2]])
    assert run(DataLoader(Graphs(),
                          **options)) == run(plain_loader(Graphs(), **options))


def test_a_compiler_follows_no_gathering(collated, monkeypatch):
    batches = iter(DataLoader(Graphs(), 3))
    next(batches)
    monkeypatch.setattr(torch.compiler, 'is_compiling', lambda: True)
    next(batches)
    assert len(collated) == 1


def double_in_worker(worker):
    get_worker_info().dataset.transform = doubled


@pytest.mark.parametrize('options', [
    dict(persistent_workers=True),
    dict(worker_init_fn=double_in_worker),
])
def test_workers(options):
    def passes(make_loader):
        loader = make_loader(Graphs(), batch_size=4, shuffle=True,
                             num_workers=1, **options)
        return [run(loader) for _ in range(2)]

    assert passes(DataLoader) == passes(plain_loader)
    loader = DataLoader(Graphs(), num_workers=1, **options)
    assert (loader._stand_in() is None) == ('worker_init_fn' in options)
