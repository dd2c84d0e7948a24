import os
import pickle
import sys
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest
import torch

from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader
from torch_geometric.testing import onlyNeighborSampler

VALUES = np.arange(400_000, dtype='float32').reshape(1000, 400)
on_linux = pytest.mark.skipif(sys.platform != 'linux', reason='needs /proc')


@pytest.fixture
def path(tmp_path):
    np.save(tmp_path / 'x.npy', VALUES)
    return tmp_path / 'x.npy'


@pytest.mark.parametrize('view', [
    lambda x: x,
    lambda x: x[100:, 7::2].T,
    pytest.param(np.asarray, marks=on_linux),
    pytest.param(lambda x: torch.from_numpy(x[10:])[5:], marks=on_linux),
])  # yapf: disable
def test_a_mapping_is_sent_by_name(path, view):
    sent = ForkingPickler.dumps(view(np.load(path, mmap_mode='r+')))
    np.load(path, mmap_mode='r+')[:] += 1  # Only a mapping shows this.
    assert len(sent) < 2000
    assert np.array_equal(pickle.loads(sent), view(VALUES + 1))


def test_what_is_not_in_the_file_is_sent_whole(path):
    edited, gone = np.load(path, mmap_mode='c'), np.load(path, mmap_mode='r')
    edited += 1
    assert np.array_equal(pickle.loads(ForkingPickler.dumps(edited)), edited)
    os.unlink(path)
    np.save(path, 0 * VALUES)
    assert np.array_equal(pickle.loads(ForkingPickler.dumps(gone)), VALUES)


@onlyNeighborSampler
def test_spawned_workers_read_the_file(path):
    data = Data(x=np.load(path, mmap_mode='r'),
                edge_index=torch.tensor([[0, 1], [1, 2]]))
    loader = NeighborLoader(data, [2], batch_size=500, num_workers=1,
                            generator=torch.Generator(),
                            multiprocessing_context='spawn')
    assert len(ForkingPickler.dumps(loader.collate_fn)) < 100_000
    assert np.array_equal(torch.cat([batch.x for batch in loader]), VALUES)
