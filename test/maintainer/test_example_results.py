import pytest

from tools.compat.examples import alone
from tools.compat.examples.launch import find_score
from tools.compat.examples.result import Result


def record(*scores, seconds=10.0, is_cut=False):
    return dict(scores=[(score, i + 1.0) for i, score in enumerate(scores)],
                seconds=seconds, is_cut=is_cut)


@pytest.mark.parametrize('line, score', [
    ('Epoch: 3, Val Acc: 0.5, Test Loss: 0.9, Test Acc: 0.25', 0.25),
    ('Epoch: 3, Train: 1.0, Val: 0.5, Test: 0.75', 0.75),
    ('Epoch: 3, AUC: 0.5, AP: 0.9', 0.5),
    ('Epoch: 3, Loss: 0.5', None),
])
def test_the_score_is_that_of_the_test_set(line, score):
    assert find_score(line) == score


@pytest.mark.parametrize('scores, seconds, problems', [
    ([0.70, 0.80, 0.75], 10.4, []),
    ([0.72, 0.78, 0.70], 10.6, ['SLOWER']),
    ([0.60, 0.62, 0.61], 5.0, ['WORSE']),
])
def test_only_a_drop_beyond_noise_counts(scores, seconds, problems):
    result = Result('example')
    for stock, fork in zip([0.70, 0.80, 0.75], scores, strict=True):
        result.add(record(stock), record(fork, seconds=seconds))
    assert result.problems == problems


def test_runs_cut_short_are_compared_at_one_epoch():
    result = Result('example')
    result.add(record(0.1, 0.2, is_cut=True), record(0.1, 0.2, 0.9))
    assert (result.scores, result.seconds) == ([(0.2, 0.2)], [(2, 2)])


def test_only_a_failure_of_the_fork_alone_is_a_problem():
    assert Result('a', errors={'fork': 'Error'}).problems == ['FAILS']
    assert not Result('a', errors={'stock': 'Error', 'fork': 'Error'}).problems


@pytest.mark.parametrize('name, source, expected', [
    ('reddit', 'Reddit(path); NeighborLoader(data)', True),
    ('multi_gpu/reddit', 'Reddit(path); NeighborLoader(data)', False),
    ('gcn', 'Planetoid(path); GCNConv(1, 1)', False),
])
def test_which_examples_run_alone(name, source, expected):
    assert alone.needs_extension(name, source) == expected


def test_a_check_of_the_flags_runs_as_written(tmp_path):
    script = tmp_path / 'example.py'
    script.write_text(text := 'if not WITH_SPLINE:\n    quit("No")\n')
    assert not alone.prepare(script, tmp_path, set())
    assert script.read_text() == text
