import json
import os
import pickle
import sys
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest
import torch

from torch_geometric.data import Data, HeteroData, OnDiskGraph, Table
from torch_geometric.loader import (
    HGTLoader,
    LinkNeighborLoader,
    NeighborLoader,
)
from torch_geometric.testing import withPackage

BUYS = ('user', 'buys', 'item')


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    folder = 'torch_geometric.data._disk_graph'
    monkeypatch.setattr(f'{folder}.arrays.CHUNK_BYTES', 16 * 23)
    monkeypatch.setattr(f'{folder}.tables._ROWS', 2)


def edges(sources, targets, count):
    hubs = (torch.rand(count)**3 * targets).long()
    return dict(
        edge_index=torch.stack([torch.randint(sources, (count, )), hubs]),
        edge_attr=torch.randn(count, 2), at=torch.randint(9, (count, )),
        odds=torch.randint(3, (count, )).float())


def graph(is_typed):
    def nodes(count):
        return dict(x=torch.randn(count, 3).bfloat16(), born=torch.rand(count))

    if not is_typed:
        return Data(**nodes(40), **edges(40, 38, 300), name='plain')
    return HeteroData({
        'user': nodes(40),
        'item': nodes(25),
        BUYS: edges(40, 25, 200),
        ('item', 'to', 'user'): edges(25, 40, 150),
        ('item', 'like', 'item'): edges(25, 25, 0),
    })


def listed(loader):
    torch.manual_seed(1)
    return [[{
        key: (value.dtype, value.tolist()) if torch.is_tensor(value) else value
        for key, value in store.items()
    } for store in batch.stores] for batch in loader]


@pytest.mark.filterwarnings('error:The edges are sorted again')
@pytest.mark.parametrize('is_typed', [False, True])
@pytest.mark.parametrize('time_attr, weight_attr', [(None, None), ('at', None),
                                                    ('born', None),
                                                    (None, 'odds'),
                                                    ('at', 'odds')])
def test_the_batches_are_those_in_memory(tmp_path, is_typed, time_attr,
                                         weight_attr):
    data = graph(is_typed)
    stored = OnDiskGraph.from_data(tmp_path, data, time_attr, weight_attr)
    options = dict(time_attr=time_attr, weight_attr=weight_attr, batch_size=16,
                   shuffle=True, num_neighbors=[3, 2])
    times = dict(input_time=torch.randint(9, (40, ))) if time_attr else {}
    count = data[BUYS].num_edges if is_typed else data.num_edges
    links = dict(edge_label_index=BUYS if is_typed else None,
                 edge_label_time=time_attr and torch.arange(count) % 9,
                 neg_sampling='binary')
    nodes = dict(input_nodes='user' if is_typed else None, **times)
    for make in [
            lambda g: NeighborLoader(g, **nodes, **options),
            lambda g: LinkNeighborLoader(g, **links, **options),
    ]:
        wanted = listed(make(data))
        assert listed(make(stored)) == wanted
        assert listed(make(pickle.loads(pickle.dumps(stored)))) == wanted


def test_other_options_sort_in_memory(tmp_path):
    data = graph(True)
    stored = OnDiskGraph.from_data(tmp_path, data)
    with pytest.warns(UserWarning, match="time_attr='born'"):
        loader = NeighborLoader(stored, [2], 'user', time_attr='born')
    assert listed(loader) == listed(
        NeighborLoader(data, [2], 'user', time_attr='born'))
    assert listed(HGTLoader(stored, [4],
                            'user')) == listed(HGTLoader(data, [4], 'user'))


def test_the_stores(tmp_path):
    data = graph(True)
    features, structure = OnDiskGraph.from_data(tmp_path, data)
    index = torch.tensor([3, 1])
    assert features['user', 'x', index].equal(data['user'].x[index])
    assert features.get_tensor_size('item', 'x') == (25, 3)
    assert len(features.get_all_tensor_attrs()) == 4
    for layout in ('coo', 'csr'):
        found, wanted = (getattr(store, layout)([BUYS])[:2]
                         for store in (structure, data))
        assert all(a[BUYS].equal(b[BUYS])
                   for a, b in zip(found, wanted, strict=True))
    row, ptr, perm = (part[BUYS] for part in structure.csc([BUYS]))
    col = torch.arange(25).repeat_interleave(ptr.diff())
    assert data[BUYS].edge_index[:, perm].equal(torch.stack([row, col]))
    with pytest.raises(TypeError, match='cannot be changed'):
        features['user', 'x', None] = torch.ones(1)


def test_a_folder_holds_one_whole_graph(tmp_path, monkeypatch):
    data, other = graph(False), graph(False)
    OnDiskGraph.from_data(tmp_path, data).to_data().x.zero_()
    names = os.listdir(tmp_path)
    assert OnDiskGraph.from_data(tmp_path, data).to_data().x.equal(data.x)
    with pytest.raises(ValueError, match='force_reload'):
        OnDiskGraph.from_data(tmp_path, other)
    with pytest.raises(ValueError, match='finite and not negative'):
        other.odds[7] = -1
        OnDiskGraph.from_data(tmp_path, other, None, 'odds', True)
    assert os.listdir(tmp_path) == names

    OnDiskGraph.from_data(tmp_path, other, force_reload=True)
    assert OnDiskGraph(tmp_path).to_data().x.equal(other.x)
    path, = tmp_path.glob('*/0.bin')
    os.truncate(path, 10)
    with pytest.raises(ValueError, match='0.bin.* has 10 bytes'):
        OnDiskGraph(tmp_path)
    (tmp_path / 'graph.json').write_text(json.dumps(dict(format=2)))
    with pytest.raises(ValueError, match='newer release'):
        OnDiskGraph(tmp_path)


@pytest.mark.skipif(sys.platform != 'linux', reason='needs /proc')
def test_a_worker_gets_the_files_or_else_the_edits(tmp_path):
    data = Data(x=torch.ones(1000, 100), edge_index=torch.ones(2, 1).long())
    x = OnDiskGraph.from_data(tmp_path, data).to_data().x
    assert len(ForkingPickler.dumps(x)) < 2000 and not x.is_shared()
    x[7] = 5
    assert pickle.loads(ForkingPickler.dumps(x)).equal(x)


def parquet(path, **columns):
    import pyarrow
    import pyarrow.parquet
    pyarrow.parquet.write_table(pyarrow.table(columns), path)
    return path


@withPackage('pyarrow')
@pytest.mark.parametrize('ids', [
    [7, -2**63, 2**62],
    [5, 3, 4],
    ['é', '', 'a long name'],
    [b'a', b'a\0', b'\xff'],
    list(np.array([2**64 - 1, 0, 2**63], np.uint64)),
])
def test_tables_with_any_ids(tmp_path, ids):
    a, b, c = ids
    users = parquet(tmp_path / 'u', key=ids, age=[1, 2, 3], size=[.5, 1, 2],
                    words=[[1, 2], [3, 4], [5, 6]])
    items = parquet(tmp_path / 'i', price=[1., 2.])
    days = np.array([2, 0, 1], 'datetime64[D]')
    parts = [
        parquet(tmp_path / 'e1', who=[c, a], what=[1, 0], day=days[:2]),
        parquet(tmp_path / 'e2', who=[c], what=[0],
                day=days[2:].astype('datetime64[ms]')),
    ]
    stored = OnDiskGraph.from_tables(
        tmp_path / 'graph',
        dict(user=Table(users, id='key', x=['size', 'words'], y='age'),
             item=Table(items, x=['price'])),
        {BUYS: Table(parts, src='who', dst='what', time='day')}, 'time')
    data = stored.to_data()
    assert data['user'].x.tolist() == [[.5, 1, 2], [1, 3, 4], [2, 5, 6]]
    assert data['user'].y.equal(torch.tensor([1, 2, 3]))
    assert data[BUYS].edge_index.tolist() == [[2, 0, 2], [1, 0, 0]]
    assert (data[BUYS].time // (86_400 * 10**9)).tolist() == [2, 0, 1]
    assert stored.node_ids('user').tolist() == ids
    assert stored.node_index([b, a], 'user').tolist() == [1, 0]


@withPackage('pyarrow')
@pytest.mark.parametrize('nodes, links, message', [
    (dict(key=[*'abcb']), {}, r"n', row 3.*'b' is repeated from .*n', row 1"),
    ({}, dict(to=[*'ab', 'ax']), r"e', row 2, column 'to'.*ID 'ax'"),
    ({}, dict(to=[1, 2, 3]), r"e', row 0, column 'to'.*ID 1"),
    (dict(x=[1., 2, None, 4]), {}, r"n', row 2, column 'x'.*missing"),
    (dict(x=[[1], [2], [3], [4, 5]]), {}, r"n', row 3, column 'x'.*1 values"),
    (dict(x=[[1], [2], [3, 4], [5, 6]]), {}, r"n', row 2, column 'x'.*\[1\]"),
    (dict(x=[*'abcd']), {}, r"n', column 'x'.*as numbers"),
    (dict(key=[1., 2, 3, 4]), {}, r"n', column 'key'.*An ID is"),
    ({}, dict(to=None), r"e' has no column 'to'"),
    ({}, {}, r"e' cannot be read.*cut short"),
])
def test_an_error_names_its_place(tmp_path, nodes, links, message):
    parquet(tmp_path / 'n', **dict(key=[*'abcd'], x=[1, 2, 3, 4]) | nodes)
    columns = dict(of=[*'abc'], to=[*'bcd']) | links
    parquet(tmp_path / 'e', **{k: v for k, v in columns.items() if v})
    if not nodes and not links:
        os.truncate(tmp_path / 'e', 100)
    with pytest.raises(ValueError, match=message):
        OnDiskGraph.from_tables(tmp_path / 'graph',
                                Table(tmp_path / 'n', id='key', x='x'),
                                Table(tmp_path / 'e', src='of', dst='to'))
    assert not [*tmp_path.glob('graph/[!.]*')]


def test_numpy_files(tmp_path):
    def save(name, values):
        np.save(tmp_path / name, values)
        return tmp_path / f'{name}.npy'

    x = [save('x1', np.ones((2, 2), '>f4')), save('x2', np.zeros((1, 2), 'f'))]
    links = Table(src=save('src', [0, 2]), dst=save('dst', [1, 1]))
    data = OnDiskGraph.from_tables(tmp_path / 'a', Table(x=x), links).to_data()
    assert data.x.tolist() == [[1, 1], [1, 1], [0, 0]]
    assert data.edge_index.tolist() == [[0, 2], [1, 1]]

    with pytest.raises(ValueError, match="src.npy', row 1.*ID 2"):
        OnDiskGraph.from_tables(tmp_path / 'b', Table(x=x[0]), links)
    with pytest.raises(ValueError, match='x2.npy: 3, .*y.npy: 1'):
        OnDiskGraph.from_tables(tmp_path / 'b', Table(x=x, y=save('y', [1])),
                                links)
    os.truncate(x[0], 130)
    with pytest.raises(ValueError, match='x1.npy.*cut short'):
        OnDiskGraph.from_tables(tmp_path / 'b', Table(x=x), links)
