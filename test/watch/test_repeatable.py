import io
import os
import random

import numpy as np
import pytest
import torch
from torch.utils.data import Subset

import pyg_stable
import torch_geometric.data.batch
from torch_geometric import nn
from torch_geometric.data import Batch, Data, InMemoryDataset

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


def noisy(data):
    noise = [random.gauss(0, 1), np.random.randn(), float(torch.randn(1))]
    return data.update({'noise': torch.tensor([noise])})


class Noted(Data):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        if type(self) is Noted:  # Not in a batch, which no seed covers.
            noisy(self)


class Copied(Data):
    def __copy__(self):
        return noisy(super().__copy__())


class Stored(InMemoryDataset):
    def __init__(self, transform=None, kind=Data):
        super().__init__(transform=transform)
        self.data, self.slices = self.collate(
            [kind(x=torch.tensor([[i]])) for i in range(9)])
        self.slices.pop('noise', None)
        if kind is Copied:
            list(self)  # From now on, each graph is a copy.


class OwnGet(Stored):
    def get(self, i):
        return noisy(super().get(i))


def generators():
    _, words, *rest = np.random.get_state()
    return (random.getstate(), words.tolist(), rest,
            torch.get_rng_state().tolist())


def seed_by_key(*key):
    seeds = np.random.SeedSequence(key).generate_state(3).tolist()
    random.seed(seeds[0])
    np.random.seed(seeds[1])
    torch.manual_seed(seeds[2])


@pytest.mark.parametrize('make, draws', [
    (Stored, False),
    (lambda: Subset(Stored()[1:], [7, 0, 2, 3, 5]), False),
    (lambda: list(Stored()), False),
    (lambda: Stored(noisy), True),
    (lambda: Subset(Stored(noisy), [7, 0, 2, 3, 5]), True),
    (lambda: Stored(kind=Noted), True),
    (lambda: Stored(kind=Copied), True),
    (OwnGet, True),
    (Noisy, True),
])
@pytest.mark.parametrize('sampler', [None, [4, 1, 4, 4, 0]])
def test_a_seed_keeps_its_batches(make, draws, sampler, monkeypatch):
    loader = pyg_stable.SeededLoader(make(), 4, sampler is None, seed=5,
                                     sampler=sampler)
    loader.set_epoch(2)
    before = generators()
    with monkeypatch.context() as patch:
        if not draws and sampler is None:
            patch.delattr(np.random, 'seed')
        found = list(loader)
    assert generators() == before

    dataset = make()
    order = sampler or list(range(len(dataset)))
    if sampler is None:
        seed_by_key(0, 5, 2)
        random.shuffle(order)
    graphs = []
    for i, index in enumerate(order):
        seed_by_key(1, 5, 2, index, order[:i + 1].count(index))
        graphs.append(dataset[index])
    expected = [
        Batch.from_data_list(graphs[i:i + 4]).to_dict()
        for i in range(0, len(graphs), 4)
    ]
    torch.testing.assert_close([batch.to_dict() for batch in found], expected,
                               rtol=0, atol=0)


def test_stored_graphs_are_gathered(monkeypatch):
    loader = pyg_stable.SeededLoader(Stored(), 9)
    monkeypatch.delattr(torch_geometric.data.batch, 'collate')
    assert next(iter(loader)).x.flatten().tolist() == list(range(9))
    assert loader.dataset[3].x.item() == 3
