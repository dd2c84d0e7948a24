import io

import pytest
import torch

import torch_geometric.transforms as T
from torch_geometric import loader as loaders
from torch_geometric.data import Data, InMemoryDataset

DATA = Data(x=torch.arange(12),
            edge_index=torch.arange(48).view(2, -1)**2 % 11)


def graphs():
    dataset = InMemoryDataset(transform=T.RandomJitter(1))
    dataset.data, dataset.slices = dataset.collate(
        [Data(pos=torch.full((1, 1), 9. * i)) for i in range(12)])
    return dataset


def generator():
    return torch.Generator().manual_seed(3)


LOADERS = {
    'neighbor': lambda **k: loaders.NeighborLoader(
        DATA, [1], batch_size=4, shuffle=True, **k),
    'generator': lambda **k: loaders.NeighborLoader(
        DATA, [1], batch_size=4, shuffle=True, generator=generator(), **k),
    'distributed': lambda **k: loaders.NeighborLoader(
        DATA, [1], batch_size=4, shuffle=True, distributed=True, **k),
    'link': lambda **k: loaders.LinkNeighborLoader(
        DATA, [1], batch_size=8, shuffle=True, neg_sampling='binary', **k),
    'saint': lambda **k: loaders.GraphSAINTNodeSampler(DATA, 4, 3, **k),
    'graphs': lambda **k: loaders.DataLoader(graphs(), 4, True, **k),
    'graphs and generator': lambda **k: loaders.DataLoader(
        graphs(), 4, True, generator=generator(), **k),
    'random nodes': lambda **k: loaders.RandomNodeLoader(
        DATA, 3, shuffle=True, **k),
}  # yapf: disable


def run(loader, first_epoch=0, stop=None):
    """Two epochs, in which the model draws too."""
    seen = []
    for epoch in range(first_epoch, 2):
        for batch in loader:
            key = 'x' if 'x' in batch else 'pos'
            seen.append((batch[key].tolist(), torch.rand(1).item()))
            if len(seen) == stop:
                torch.save((epoch, loader.state_dict(), torch.get_rng_state()),
                           file := io.BytesIO())
                return seen, file.getvalue()
    return seen


def resumed(first, second, stop):
    torch.manual_seed(0)
    seen, saved = run(first, stop=stop)
    epoch, state, draws = torch.load(io.BytesIO(saved), weights_only=True)
    second.load_state_dict(state)
    torch.set_rng_state(draws)
    return seen + run(second, epoch)


@pytest.mark.parametrize('make', LOADERS.values(), ids=LOADERS)
def test_a_run_goes_on_from_each_batch(make):
    torch.manual_seed(0)
    wanted = run(make())
    assert len(wanted) == 6 and wanted[0][0] != wanted[3][0]
    for stop in range(1, 7):
        assert resumed(make(), make(), stop) == wanted


@pytest.mark.parametrize('name', ['neighbor', 'generator', 'distributed'])
def test_with_another_number_of_workers(name):
    make = LOADERS[name]
    torch.manual_seed(0)
    assert run(make()) == resumed(make(num_workers=2),
                                  make(num_workers=1, persistent_workers=True),
                                  2)


def test_workers_go_on_with_their_random_transforms():
    make = LOADERS['graphs']
    torch.manual_seed(0)
    assert run(make(num_workers=2)) == resumed(make(num_workers=2),
                                               make(num_workers=2), 4)


@pytest.mark.parametrize('name', ['distributed', 'generator'])
def test_after_an_epoch_comes_the_next(name):
    first, second = LOADERS[name](), LOADERS[name]()
    list(first)
    second.load_state_dict(first.state_dict())
    assert [b.input_id.tolist()
            for b in second] == [b.input_id.tolist() for b in first]


def test_another_loader_is_refused():
    with pytest.raises(ValueError, match='3 batches, but this one has 12'):
        loaders.NeighborLoader(DATA, [1]).load_state_dict(
            LOADERS['neighbor']().state_dict())
