import json

import pytest

from benchmark.cases import LAYERS
from benchmark.gpu_check import Outcome, report, run


def probe(digest, waits=4):
    rows = dict.fromkeys(LAYERS, dict(digest=digest, waits=waits))
    return Outcome(f'a warning\n{json.dumps(rows)}\n', '')


@pytest.mark.parametrize('change, passes, shown', [
    ({}, True, '| GCNConv | yes | yes | 1 | 4 |'),
    ({'triton 2': probe('b')}, False, '| GCNConv | yes | NO | 1 | 4 |'),
    ({'flag 1': Outcome('an | error', 'it failed')}, False,
     '| flag 1 | it failed | `an   error` |'),
])  # yapf: disable
def test_the_report(change, passes, shown):
    names = [f'{system} {n}' for system in ('flag', 'triton') for n in (1, 2)]
    outcomes = dict.fromkeys(names, probe('a')) | {'stock': probe('c', 1)}
    page, has_passed = report('Card 9', outcomes | change, '# Title\ntables')
    assert has_passed == passes and shown in page
    assert page.startswith('# pyg-stable on Card 9') and page.endswith(
        'tables')


def test_a_check_that_hangs_is_stopped(tmp_path):
    outcome = run(['-c', 'import time; time.sleep(99)'], tmp_path / 'log', 0)
    assert 'stopped' in outcome.problem
