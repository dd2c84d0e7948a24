import io
import os
import random

import numpy as np
import pytest
import torch

import pyg_stable
from torch_geometric import nn
from torch_geometric.data import Data

pytestmark = pytest.mark.filterwarnings('ignore:.*(worker|multi-threaded)')


@pytest.fixture(autouse=True)
def restore(monkeypatch):
    monkeypatch.setenv('CUBLAS_WORKSPACE_CONFIG', '')
    yield
    torch.use_deterministic_algorithms(False)


class Noisy:
    def __len__(self):
        return 6

    def __getitem__(self, i):
        noise = [i, random.random(), np.random.rand(), float(torch.rand(1))]
        return Data(x=torch.tensor([noise]).float().repeat(2, 1),
                    edge_index=torch.tensor([[0], [1]]))


def train(epochs, checkpoint=None, **workers):
    pyg_stable.make_repeatable(0)
    model = nn.GCN(4, 4, 2, dropout=0.5)
    loader = pyg_stable.SeededLoader(Noisy(), 2, shuffle=True, **workers)
    if checkpoint is not None:
        saved = torch.load(io.BytesIO(checkpoint), weights_only=True)
        model.load_state_dict(saved['model'])
        loader.set_epoch(saved['epoch'])
        pyg_stable.set_random_state(saved['random'])

    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(epochs):
        for data in loader:
            optimizer.zero_grad()
            weight = random.random() + np.random.rand()
            (weight * model(data.x, data.edge_index).sum()).backward()
            optimizer.step()

    file = io.BytesIO()
    torch.save(
        dict(model=model.state_dict(), epoch=loader.epoch,
             random=pyg_stable.get_random_state()), file)
    return model.state_dict(), file.getvalue()


@pytest.mark.parametrize('workers', [
    dict(),
    dict(num_workers=1),
    dict(num_workers=2, persistent_workers=True),
])
def test_a_resumed_run_equals_an_unbroken_one_without_workers(workers):
    resumed, _ = train(2, train(2, **workers)[1], **workers)
    torch.testing.assert_close(resumed, train(4)[0], rtol=0, atol=0)
    assert os.environ['CUBLAS_WORKSPACE_CONFIG'] == ':4096:8'


def test_each_epoch_and_sample_gets_its_own_noise():
    loader = pyg_stable.SeededLoader(Noisy(), 6, sampler=[0, 0, 1])
    rows = torch.cat([next(iter(loader)).x[::2] for _ in range(2)])
    assert rows[:, 0].tolist() == [0, 0, 1] * 2
    assert rows[:, 1:].unique().numel() == 18


def test_another_thread_count_is_named():
    state = pyg_stable.get_random_state()
    with pytest.warns(UserWarning, match=r'set_num_threads\(99\)'):
        pyg_stable.set_random_state(state | {'threads': 99})
    with pytest.raises(ValueError, match='get_random_state'):
        pyg_stable.set_random_state({})
