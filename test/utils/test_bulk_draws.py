import random

import numpy as np
import pytest
import torch

from torch_geometric.utils import _draws, negative_sampling
from torch_geometric.utils._negative_sampling import sample


def outcome(function, *args, **kwargs):
    random.seed(3)
    random.gauss(0, 1)  # It leaves a second value in the state.
    return np.asarray(function(*args, **kwargs)).tolist(), random.getstate()


@pytest.mark.parametrize(
    'population, k, is_bulk',
    [
        (10**6, 511, False),
        (700, 600, False),
        # Python changes its strategy between each two of these.
        (4117, 1365, False),
        (4118, 1365, True),
        (16405, 1366, False),
        (16406, 1366, True),
        (2**18 + 22, 80000, True),
        *((size + step, 600, True) for size in (2**20, 2**31, 2**32, 2**33)
          for step in (-1, 0, 1)),
        (10**12, 70000, True),
        (2**63 - 1, 600, True),
        (np.int64(10**6), 600, True),
    ],
)
def test_the_draws_are_those_of_python(population, k, is_bulk):
    expected = outcome(random.sample, range(population), k)
    assert outcome(sample, population, k) == expected
    assert (_draws.sample_in_bulk(population, k) is not None) == is_bulk


def test_a_population_beyond_64_bits_is_refused():
    with pytest.raises(OverflowError):
        sample(2**63, 600)


def test_another_sampler_runs(monkeypatch):
    monkeypatch.setattr(random, 'sample', lambda values, k: values[:k])
    assert sample(10**6, 600).tolist() == list(range(600))


def test_a_python_that_samples_otherwise_runs(monkeypatch):
    monkeypatch.setattr(random.Random, '_randbelow',
                        lambda self, n: int(self.random() * n))
    monkeypatch.setattr(_draws, '_python_agrees',
                        _draws._python_agrees.__wrapped__)
    assert outcome(sample, 10**6, 600) == outcome(random.sample, range(10**6),
                                                  600)


@pytest.mark.parametrize('dtype', [torch.long, torch.int, torch.double])
@pytest.mark.parametrize('size', [0, 3, 5000])
def test_is_among(dtype, size):
    torch.manual_seed(0)
    members = torch.randint(-99, 10**4, (size, ))
    values = torch.randint(10**4, (5000, ))
    values[::3] += 2**40  # The low bits alone would match.
    known = set(members.tolist())
    found = _draws.is_among(values, members.to(dtype))
    assert found.tolist() == [value in known for value in values.tolist()]


@pytest.mark.filterwarnings('ignore')
def test_a_compiled_caller_keeps_its_pairs(monkeypatch):
    torch.manual_seed(0)
    edge_index = torch.randint(250, (2, 3000))
    compiled = torch.compile(negative_sampling, backend='eager')
    assert outcome(compiled, edge_index) == outcome(negative_sampling,
                                                    edge_index)

    monkeypatch.setattr(torch.compiler, 'is_compiling', lambda: True)
    assert _draws.sample_in_bulk(10**6, 600) is None
