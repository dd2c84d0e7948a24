import copy
import pickle

import pytest
import torch

from torch_geometric import corrections
from torch_geometric.corrections import (
    _changes,
    _switch,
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
        assert _switch._mode_of_environment() is mode
    monkeypatch.setenv('PYG_CORRECTED_RESULTS', 'yes')
    with pytest.raises(ValueError, match='to 1 or 0'):
        _switch._mode_of_environment()


def test_stock_is_a_mode_that_makes_no_correction(monkeypatch):
    monkeypatch.setenv('PYG_CORRECTED_RESULTS', 'stock')
    assert _switch._mode_of_environment() == 'stock'
    with set_corrected_results('stock'):
        assert get_corrected_results() == 'stock'
        conv = SimpleConv()
    assert conv._result_mode == conv.aggr_module._result_mode == 'stock'


def from_old_release(state):
    for entry in state._metadata.values():
        entry['version'] = 1
    return state


@pytest.mark.parametrize('mode, prepare, warnings_due', [
    (None, from_old_release, 1),
    (None, lambda state: state, 0),
    (None, dict, 0),
    (False, from_old_release, 0),
    (True, from_old_release, 0),
    ('stock', from_old_release, 0),
])
def test_a_change_warns_once_of_old_weights(monkeypatch, recwarn, mode,
                                            prepare, warnings_due):
    monkeypatch.setattr(_changes, '_warned', set())
    change = corrections._Change('It is new')
    with set_corrected_results(mode):
        conv = SimpleConv()
    conv.load_state_dict(prepare(conv.state_dict()))
    for _ in range(2):
        if change.is_unreported(conv._result_mode):
            change.report()
    assert sum('It is new' in str(w.message) for w in recwarn) == warnings_due


class Keyed(corrections._KeyedModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))

    def _old_formula(self):
        return 'It doubles'

    def forward(self):
        return self.weight * (2 if self._result_mode == 'stock' else 1)


OLD = {'0.weight': torch.ones(1), '1.weight': torch.ones(1)}


def pair(mode=None):
    with set_corrected_results(mode):
        return torch.nn.ModuleList([Keyed(), Keyed()])


@pytest.mark.parametrize('mode, result, warnings_due', [
    (None, 2, 1),
    (False, 2, 0),
    ('stock', 2, 0),
    (True, 1, 0),
])
def test_weights_without_the_key(recwarn, mode, result, warnings_due):
    model = pair(mode)
    model.load_state_dict(OLD)
    assert [part() for part in model] == [result] * 2
    assert len(recwarn) == warnings_due
    assert (model.state_dict().keys() == OLD.keys()) == (result == 2)
    assert pickle.loads(pickle.dumps(model))[0]() == result

    new = pair().state_dict()
    model.load_state_dict(new)
    assert model[0]() == 1 and model.state_dict().keys() == new.keys()


def test_a_choice_at_the_time_of_loading_counts():
    model = pair()
    with set_corrected_results(True):
        model.load_state_dict(OLD)
    assert model[0]() == 1


def test_a_partial_load_changes_its_own_part_alone():
    model = pair(False)
    model.load_state_dict({'1.weight': torch.ones(1)}, strict=False)
    assert [part() for part in model] == [1, 2]


def test_the_key_follows_the_module_and_is_no_buffer():
    model = copy.deepcopy(pair().double())
    assert {x.dtype for x in model.state_dict().values()} == {torch.float64}
    assert list(model.buffers()) == []
    assert torch.func.functional_call(model[0], model[0].state_dict(), ()) == 1

    with torch.device('meta'):
        empty = pair()
    empty.load_state_dict(model.state_dict(), assign=True)
    assert not any(x.is_meta for x in empty.state_dict().values())
