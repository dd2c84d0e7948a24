"""`--repeat`: only what reaches the model or its results is a finding."""
import contextlib
import random

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

from pyg_stable.diagnose.trace import Difference, Trace


def compare(tmp_path, hook):
    for clock in (0.25, 0.75):
        torch.manual_seed(int(clock * 4))
        random.seed(clock)
        with contextlib.suppress(Difference), Trace(tmp_path / 't') as run:
            train(hook, clock)
    return run


def train(hook, clock):
    def at(place, value):
        return hook[1](value, clock) if hook[0] == place else value

    model = at('model', nn.Linear(2, 2))  # Its first weights are not seeded.
    unseeded = torch.Generator().manual_seed(int(clock * 4))
    torch.manual_seed(0)
    at('reset', model.reset_parameters)()
    optimizer = torch.optim.Adam(model.parameters(), lr=at('rate', 0.1))
    for x in at('batches', (torch.randn(6, 3, 2), unseeded))[0]:
        at('loss', model(at('input', x)).square().mean()).backward()
        optimizer.step()
    with torch.no_grad():
        at('result', model(x))


def log(loss, clock):
    row = torch.stack([loss.detach(), torch.tensor(clock)])
    print(row.mean(), loss / clock, torch.tensor([clock]).median())
    if clock > 0.5:
        print(loss.exp())
    return loss


def shuffled(given, clock):
    return [DataLoader(given[0], None, shuffle=True, generator=given[1])]


@pytest.mark.parametrize('hook', [
    ('', None),
    ('loss', log),
    ('loss', lambda loss, clock: loss + clock),
    ('result', lambda out, clock: clock > 0.5 and out.softmax(0).max()),
])
def test_no_finding(tmp_path, hook):
    assert str(compare(tmp_path, hook)).startswith('The runs agree')


@pytest.mark.parametrize('hook, line, cause', [
    (('reset', lambda reset, clock: int), 'nn.Linear', "PyTorch's generator"),
    (('input', lambda x, clock: x + clock), 'x + clock', 'the time'),
    (('input', lambda x, _: x * random.random()), 'x * random', "Python's"),
    (('loss', lambda loss, clock: loss * clock), 'loss * clock', 'the time'),
    (('rate', lambda rate, clock: clock), 'optimizer.step', 'the time'),
    (('batches', shuffled), 'for x in', "loader's order"),
    (('result', lambda out, clock: out[torch.tensor([int(clock * 2)])]),
     'out[', 'outside PyTorch'),
])  # yapf: disable
def test_a_finding_names_its_line(tmp_path, hook, line, cause):
    found = compare(tmp_path, hook).difference
    assert line in found and cause in found
