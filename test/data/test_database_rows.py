import math
import pickle
import sqlite3

import numpy as np
import pytest
import torch

from torch_geometric import EdgeIndex
from torch_geometric.data import Data, OnDiskDataset, SQLiteDatabase

COLUMNS = [
    int, float, str, object,
    dict(dtype=torch.float),
    dict(dtype=torch.float, size=(-1, 2)),
    dict(dtype=torch.bfloat16),
    dict(dtype=torch.long, is_edge_index=True)
]
VALUES = [
    1, 2**70, 1.5, math.inf, '5', None, b'PK', [1, 2], dict(a=1),
    np.int64(3),
    torch.tensor(1.),
    torch.ones(3),
    torch.ones(0, 2),
    torch.arange(6.).view(2, 3).t(),
    torch.ones(2, 3),
    torch.ones(2, dtype=torch.double),
    torch.ones(2, dtype=torch.bfloat16),
    torch.ones(2, requires_grad=True),
    torch.tensor([[0], [1]]),
    EdgeIndex([[0], [1]])
]  # yapf: disable


class Molecule:
    pass


@pytest.mark.parametrize('column', COLUMNS, ids=str)
def test_each_value_comes_back(tmp_path, column):
    path = str(tmp_path / 'a.db')
    db = SQLiteDatabase(path, 'rows', dict(value=column))
    db[:len(VALUES)] = [dict(value=value) for value in VALUES]
    db.close()
    rows = SQLiteDatabase(path, 'rows', dict(value=column))[:]
    for row, value in zip(rows, VALUES, strict=True):
        found = row['value']
        if isinstance(value, torch.Tensor):
            assert type(found) is type(value) and found.dtype == value.dtype
            assert found.equal(value)
        else:
            assert found == value


def test_the_default_schema_takes_any_row():
    db = SQLiteDatabase(':memory:', 'rows')
    db[:3] = rows = [[1, 2], dict(a=1), (3, )]
    assert db[:] == list(db) == rows


def test_nothing_is_left_out():
    db = SQLiteDatabase(':memory:', 'rows', dict(a=int))
    db[np.arange(2)] = [dict(a=10), dict(a=11)]
    with pytest.raises(IndexError, match='no row 5'):
        db[[0, 5, 1]]
    with pytest.raises(ValueError, match='each of the 1 indices'):
        db[[2]] = [dict(a=1), dict(a=2)]
    with pytest.raises(ValueError, match="'b'"):
        db[2] = dict(a=1, b=2)
    with pytest.raises(sqlite3.IntegrityError):
        db[[2, 0]] = [dict(a=1), dict(a=2)]
    assert db[:] == [dict(a=10), dict(a=11)]


@pytest.mark.parametrize('name', ['a-b', 'order', 'a.b', 'a`; --', '"a b"'])
def test_names_are_text(name):
    db = SQLiteDatabase(':memory:', name, {name: int})
    db[0] = {name: 7}
    assert db[[0]] == [db[0]] == [{name: 7}] and len(db) == 1


def test_a_table_whose_name_was_given_in_quotes(tmp_path):
    SQLiteDatabase(path := str(tmp_path / 'a.db'), 'a-b', int)[0] = 7
    assert SQLiteDatabase(path, '"a-b"', int)[0] == 7


def test_a_database_from_elsewhere_is_data(tmp_path):
    db = SQLiteDatabase(path := str(tmp_path / 'a.db'), 'rows')
    db[0] = Molecule()
    assert isinstance(db[0], Molecule)
    with pytest.raises(pickle.UnpicklingError, match='a.db.*Molecule'):
        SQLiteDatabase(path, 'rows')[0]


def test_a_renamed_class_finds_its_graphs(tmp_path):
    class First(OnDiskDataset):
        pass

    class Second(OnDiskDataset):
        pass

    First(str(tmp_path)).extend([Data(num_nodes=1)] * 3)
    assert len(type('Third', (First, ), {})(str(tmp_path))) == 3
    with pytest.raises(RuntimeError, match="table_name = 'First'"):
        len(Second(str(tmp_path)))
    Second.table_name = 'First'
    assert len(Second(str(tmp_path))) == 3
