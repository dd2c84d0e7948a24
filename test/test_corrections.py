import warnings

import pytest

from torch_geometric import corrections
from torch_geometric.corrections import (
    get_corrected_results,
    set_corrected_results,
)
from torch_geometric.nn import SimpleConv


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


def test_stock_is_a_mode_that_makes_no_correction(monkeypatch):
    monkeypatch.setenv('PYG_CORRECTED_RESULTS', 'stock')
    assert corrections._mode_of_environment() == 'stock'
    with set_corrected_results('stock'):
        assert get_corrected_results() == 'stock'
        assert corrections._opted_in() is False
        conv = SimpleConv()
    assert conv._result_mode == conv.aggr_module._result_mode == 'stock'


@pytest.mark.parametrize('mode, warnings_due', [
    (None, 1),
    (False, 0),
    (True, 0),
    ('stock', 0),
])
def test_a_change_warns_once_and_only_without_a_choice(monkeypatch, recwarn,
                                                       mode, warnings_due):
    monkeypatch.setattr(corrections, '_warned', set())
    change = corrections._Change('It is new')
    with set_corrected_results(mode):
        conv = SimpleConv()
    with set_corrected_results(None):
        for _ in range(2):
            if change.is_unreported(conv._result_mode):
                change.report()
    assert sum('It is new' in str(w.message) for w in recwarn) == warnings_due
