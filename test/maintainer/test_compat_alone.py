import pytest

from tools.compat import report_alone

NO_SCRIPT = "AttributeError: module 'torch.jit' has no attribute 'script'"


@pytest.mark.parametrize('test, error, verdict', [
    ('a.py::test_jit', NO_SCRIPT, 'calls TorchScript'),
    ('a.py::test_old[1]', 'Failed: DID NOT RAISE', 'asserts a fault'),
    ('a.py::test_new', 'Failed: DID NOT RAISE', 'UNEXPECTED'),
    ('a.py::test_new', "ImportError: no 'x' in 'torch.jit'", 'UNEXPECTED'),
])
def test_without_stock_each_failure_needs_a_reason(capsys, test, error,
                                                   verdict):
    status = report_alone({test: 'failed'}, {test: error},
                          {'a.py::test_old': ''})
    assert f'failures: 1 {verdict}' in capsys.readouterr().out
    assert status == (verdict == 'UNEXPECTED')
