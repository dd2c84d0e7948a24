import warnings

import pytest

from torch_geometric import corrections
from torch_geometric.corrections import (
    get_corrected_results,
    set_corrected_results,
)


def test_the_switch_is_a_function_and_a_context():
    with set_corrected_results(None):
        set_corrected_results(False)
        with set_corrected_results(True):
            assert get_corrected_results() is True
        assert get_corrected_results() is False
    with pytest.raises(TypeError, match='True, False or None'):
        set_corrected_results('no')


def test_the_environment_sets_it(monkeypatch):
    for value, mode in [('1', True), ('0', False), ('', None)]:
        monkeypatch.setenv('PYG_CORRECTED_RESULTS', value)
        assert corrections._mode_of_environment() is mode
    monkeypatch.setenv('PYG_CORRECTED_RESULTS', 'yes')
    with pytest.raises(ValueError, match='to 1 or 0'):
        corrections._mode_of_environment()


def test_a_fault_warns_once_and_only_without_a_choice(monkeypatch):
    monkeypatch.setattr(corrections, '_warned', set())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter('always')
        with set_corrected_results(False):
            corrections._warn(None, 'Chosen later')
        corrections._warn(False, 'Chosen')
        corrections._warn(None, 'Open')
        corrections._warn(None, 'Open')
    assert [str(warning.message)[:5] for warning in caught] == ['Open.']
