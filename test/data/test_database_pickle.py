import copy
import pickle

import pytest

from torch_geometric.data import SQLiteDatabase


def test_an_open_database_reaches_a_spawned_worker(tmp_path):
    db = SQLiteDatabase(str(tmp_path / 'sqlite.db'), 'rows', schema=int)
    db.multi_insert([0, 1], [7, 9])
    other = pickle.loads(pickle.dumps(db))
    assert other.multi_get([1, 0]) == [9, 7]

    other.close()
    assert db.get(0) == 7
    db.close()
    with pytest.raises(RuntimeError, match='No open database'):
        pickle.loads(pickle.dumps(db)).get(0)


def test_a_shallow_copy_shares_the_connection():
    db = SQLiteDatabase(':memory:', 'rows', schema=int)
    db.insert(0, 7)
    assert copy.copy(db).get(0) == 7
