import pytest

from tools.compat.suite import find_reasons, report, report_alone

NO_SCRIPT = "AttributeError: module 'torch.jit' has no attribute 'script'"


@pytest.mark.parametrize('test, error, verdict', [
    ('a.py::test_jit', NO_SCRIPT, 'calls TorchScript'),
    ('a.py::test_old[1]', 'Failed: DID NOT RAISE', 'asserts a fault'),
    ('a.py::test_draws', 'assert [0] == [1]', 'needs the extension'),
    ('a.py::test_new', "ImportError: 'fps' requires 'pyg-lib'", 'UNEXPECTED'),
    ('a.py::test_new', 'Failed: DID NOT RAISE', 'UNEXPECTED'),
    ('a.py::test_new', "ImportError: no 'x' in 'torch.jit'", 'UNEXPECTED'),
])
def test_without_stock_each_failure_needs_a_reason(capsys, test, error,
                                                   verdict):
    reasons = find_reasons({test: error}, {'a.py::test_old': ''},
                           {'a.py::test_draws': ''})
    status = report_alone({test: 'failed'}, reasons)
    assert f'failures: 1 {verdict}' in capsys.readouterr().out
    assert status == (verdict == 'UNEXPECTED')


@pytest.mark.parametrize('old, new, error, status', [
    ('skipped', 'passed', '', 0),
    ('skipped', 'failed', 'URLError', 0),
    ('skipped', 'failed', 'assert False', 1),
    ('passed', 'failed', 'URLError', 1),
    ('passed', 'skipped', '', 1),
    ('failed', 'skipped', '', 0),
])
def test_only_a_lifted_test_may_fail_with_a_reason(old, new, error, status):
    reasons = find_reasons({'t': error}, {}, {})
    assert report({'t': old}, {'t': new}, {}, reasons) == status


@pytest.mark.parametrize('stock, fork, status', [
    ({'a[NOTSET]': 'skipped'}, {'a[1]': 'skipped', 'a[2]': 'passed'}, 0),
    ({'a[NOTSET]': 'skipped'}, {'a[1]': 'failed'}, 1),
    ({'a': 'passed'}, {'b': 'passed'}, 1),
])  # yapf: disable
def test_a_test_that_one_side_lacks(stock, fork, status):
    assert report(stock, fork, {}, {'a[1]': 'UNEXPECTED'}) == status
