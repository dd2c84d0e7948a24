import collections
import io
import os
import pickle
import sys
import types

import numpy as np
import pytest
import torch

from torch_geometric import EdgeIndex
from torch_geometric.data import Batch, Data, HeteroData, InMemoryDataset
from torch_geometric.io import fs, read_planetoid_data
from torch_geometric.testing import withPackage


class Calls:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


class Molecule:
    name = 'water'


class Pair(Data):
    pass


def reopened(value, protocol=4, **options):
    from torch_geometric.io._strict import load_pickle
    return load_pickle(io.BytesIO(pickle.dumps(value, protocol)), **options)


def test_no_file_runs_code(tmp_path):
    call = Calls(os.mkdir, (str(tmp_path / 'ran'), ))
    (tmp_path / 'ind.cora.x').write_bytes(pickle.dumps(call))
    torch.save((call, None), tmp_path / 'new.pt')
    torch.save(call, tmp_path / 'old.pt', _use_new_zipfile_serialization=False)
    inner = Calls(torch.storage._load_from_bytes,
                  ((tmp_path / 'new.pt').read_bytes(), ))
    torch.save(inner, tmp_path / 'nested.pt')
    for load in [
            lambda: read_planetoid_data(str(tmp_path), 'Cora'),
            lambda: InMemoryDataset().load(str(tmp_path / 'new.pt')),
            lambda: fs.torch_load(str(tmp_path / 'old.pt')),
            lambda: fs.torch_load(str(tmp_path / 'nested.pt')),
    ]:
        with pytest.raises(pickle.UnpicklingError, match='mkdir.*safe_glob'):
            load()
    assert not (tmp_path / 'ran').exists()


@pytest.mark.parametrize('value', [
    Calls(getattr, (Data, '__init__')),
    Calls(np.ndarray, ((1, ), 'O', b'12345678')),
    Calls(np.dtype, ('f8', False, True),
          (3, '<', None, ('a', ), dict(a=(np.dtype('O'), 0)), 8, 1, 0)),
    Calls(np.dtype, ('f8', False, True), (3, '<', None, None, None, 8, 1, 63)),
])
def test_allowed_names_are_no_way_in(value):
    with pytest.raises(pickle.UnpicklingError):
        reopened(value)


def test_a_file_changes_no_class():
    from torch_geometric.io._strict import load_pickle
    text = b'ctorch_geometric.data.data\nData\n(N(Vspoilt\nI1\ndtb.'
    with pytest.raises(pickle.UnpicklingError, match='would change'):
        load_pickle(io.BytesIO(text))
    assert not hasattr(Data, 'spoilt')


@pytest.mark.parametrize('protocol', range(6))
def test_data_opens(protocol):
    value = collections.defaultdict(list, a=[1, 2.5, 'b', b'\xff', {3}])
    assert reopened(value, protocol) == value
    for array in (np.arange(6).reshape(2, 3).T, np.ones(2, '>f4'),
                  np.array(['a', 'bc']), np.array([[1], 'a', None], object),
                  np.float32(2), np.ones((2, 2)).view(np.matrix)):
        assert reopened(array, protocol).tolist() == array.tolist()
    assert reopened(torch.arange(3), protocol).tolist() == [0, 1, 2]


@withPackage('scipy')
@pytest.mark.parametrize('layout', ['coo', 'csr', 'csc', 'lil'])
def test_sparse_matrices_open(layout):
    import scipy.sparse
    matrix = scipy.sparse.eye(3, k=1).asformat(layout)
    assert (reopened(matrix, 2).toarray() == np.eye(3, k=1)).all()


@withPackage('pandas')
def test_a_table_opens_where_one_is_expected():
    import pandas as pd

    from torch_geometric.io._foreign import data_frames
    with pd.option_context('future.infer_string', False):  # As in the file.
        table = pd.DataFrame(dict(cid=[1, 2], summary=['a', 'b']))
    assert reopened(table, also=data_frames).equals(table)


def test_graphs_open_with_what_earlier_releases_cached(tmp_path):
    data = Pair(x=torch.eye(2).to_sparse(), edge_index=EdgeIndex([[0], [1]]))
    typed = HeteroData(v=dict(x=torch.ones(2, 1)))
    cache = collections.defaultdict(set, a={'x'})
    torch.save((data, Batch.from_data_list([typed] * 2), cache),
               tmp_path / 'a.pt')
    first, second, third = fs.torch_load(str(tmp_path / 'a.pt'))
    assert type(first) is Pair and first.edge_index.tolist() == [[0], [1]]
    assert first.x.to_dense().equal(torch.eye(2))
    assert second[1]['v'].x.size() == (2, 1) and third == cache


def test_the_cure_works(tmp_path):
    torch.save([Molecule(), collections.deque()], path := str(tmp_path / 'a'))
    with pytest.raises(pickle.UnpicklingError, match=r'\[Molecule\]'):
        fs.torch_load(path)
    with torch.serialization.safe_globals([Molecule]):
        assert fs.torch_load(path)[0].name == 'water'


def test_arrays_of_objects_in_numpy_files(tmp_path):
    from torch_geometric.io._strict import load_numpy
    np.save(tmp_path / 'a.npy', np.array([dict(train=np.arange(2))]))
    assert load_numpy(tmp_path / 'a.npy')[0]['train'].tolist() == [0, 1]
    np.savez(tmp_path / 'b.npz', a=np.array([[1], 'b'], object), b=np.eye(1))
    found = load_numpy(tmp_path / 'b.npz')
    assert (found['a'].tolist(), found['b'].tolist()) == ([[1], 'b'], [[1]])
    np.savez(tmp_path / 'c.npz', a=np.array([Molecule()]))
    with pytest.raises(pickle.UnpicklingError, match='Molecule'):
        load_numpy(tmp_path / 'c.npz')


def test_a_pickled_model_gives_its_weights_without_its_package(monkeypatch):
    from torch_geometric.io._foreign import inert_modules
    from torch_geometric.io._strict import load_torch
    module = types.ModuleType('schnetpack')
    module.Dense = type('Dense', (torch.nn.Linear, ),
                        dict(__module__='schnetpack'))
    model, file = torch.nn.Sequential(module.Dense(2, 1)), io.BytesIO()
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, 'schnetpack', module)
        torch.save(model, file)
    file.seek(0)
    layer = load_torch(file, also=inert_modules)[0]
    assert type(layer).__name__ == 'Dense'
    assert layer.weight.equal(model[0].weight)
