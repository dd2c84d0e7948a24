import pytest
import torch

from torch_geometric.corrections import set_corrected_results
from torch_geometric.nn import ASAPooling, SAGPooling

SCORES = torch.tensor([0.1, 0.9, -0.5, 0.6])
EDGES = torch.tensor([[0, 1, 2], [1, 2, 3]])


def kept(pool):
    return pool.select(SCORES).node_index.tolist()


@pytest.mark.parametrize('cls', [SAGPooling, ASAPooling])
@pytest.mark.parametrize('seed', range(6))
def test_each_seed_keeps_the_highest_and_draws_as_before(cls, seed):
    draws = []
    for mode in ('stock', None):
        torch.manual_seed(seed)
        with set_corrected_results(mode):
            pool = cls(1)
        draws.append(torch.rand(1))
    assert kept(pool) == [1, 3] and draws[0] == draws[1]


@pytest.mark.parametrize('min_score', [None, 0.3])
@pytest.mark.parametrize('form', ['eager', 'compiled', 'scripted'])
def test_weight_decay_does_not_reach_the_sign(min_score, form):
    pool = SAGPooling(1, min_score=min_score)
    select, wanted = pool.select, pool.select(SCORES).weight
    if form == 'scripted' and not hasattr(torch.jit, 'script'):
        pytest.skip('needs TorchScript')
    elif form == 'scripted':
        select = torch.jit.script(pool).select
    elif form == 'compiled':
        select = torch.compile(select, backend='aot_eager')

    optimizer = torch.optim.Adam(pool.parameters(), 0.1, weight_decay=0.1)
    for _ in range(30):
        optimizer.zero_grad()
        select(SCORES).weight.sum().backward()
        optimizer.step()
        assert pool.select.weight > 0
    assert pool.eval().select(SCORES).weight.equal(wanted)
    assert pool.state_dict()['select.weight'] == 1


@pytest.mark.parametrize('mode, wanted', [(None, [2, 0]), (True, [1, 3])])
def test_a_negative_weight_that_was_trained_with(mode, wanted):
    with set_corrected_results(mode):
        pool = SAGPooling(1)
    weight = torch.tensor([[-0.3]])
    pool.load_state_dict(pool.state_dict() | {'select.weight': weight})
    assert kept(pool) == wanted
    assert pool.state_dict()['select.weight'] == (1 if mode else weight)
