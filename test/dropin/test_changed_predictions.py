import os
import pickle
import subprocess
import sys
import warnings

import changed_predictions
import pytest
import torch
from changed_predictions import CHANGES, build, predict

from torch_geometric.corrections import set_corrected_results
from torch_geometric.testing.recorder import OperationRecorder

WITHOUT_WEIGHTS = {'loops in GCNNorm', 'random walks', 'dropout'}

withChange = pytest.mark.parametrize('name', CHANGES)


@pytest.fixture(autouse=True)
def nothing_warned_yet(monkeypatch):
    monkeypatch.setattr('torch_geometric.corrections._changes._warned', set())
    with set_corrected_results(None):
        yield


@pytest.fixture(scope='module')
def on_stock(tmp_path_factory):
    path = tmp_path_factory.mktemp('stock') / 'predictions.pt'
    subprocess.run([sys.executable, changed_predictions.__file__, path],
                   env=os.environ | {'PYG_STABLE': '0'}, check=True)
    return torch.load(path, weights_only=True)


def built(name, mode):
    with set_corrected_results(mode), warnings.catch_warnings():
        warnings.simplefilter('ignore')  # As stock, `to_hetero` may warn.
        return build(name)


def reports(name, model):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter('always')
        predict(name, model)
        predict(name, model)
    return [str(w.message) for w in caught if 'PyG 2.8.1' in str(w.message)]


def is_same(first, second):
    return first.shape == second.shape and torch.allclose(
        first, second, atol=1e-5)


@pytest.mark.needs_stock
@withChange
def test_the_mode_stock_gives_stocks_prediction(on_stock, name):
    assert is_same(predict(name, built(name, 'stock')), on_stock[name])
    assert not is_same(predict(name, built(name, False)), on_stock[name])


@withChange
def test_a_new_model_warns_of_nothing_and_reads_no_more(name):
    counts = set()
    for mode in (None, False, True):
        model = built(name, mode)
        if isinstance(model, torch.nn.Module):
            model.load_state_dict(model.state_dict())
        assert reports(name, model) == []
        with OperationRecorder() as recorder:
            predict(name, model)
        counts.add(len(recorder.operations))
    assert len(counts) == 1


@pytest.mark.parametrize('name', sorted(CHANGES.keys() - WITHOUT_WEIGHTS))
def test_old_weights_warn_once_unless_a_mode_was_chosen(name):
    def with_old_weights(mode):
        model = built(name, mode)
        state = model.state_dict()
        for entry in state._metadata.values():
            entry['version'] -= entry['version'] == 2
        model.load_state_dict(state)
        return model

    for mode in (False, True, 'stock'):
        assert reports(name, with_old_weights(mode)) == []
    message, = reports(name, with_old_weights(None))
    assert "set_corrected_results('stock')" in message


@withChange
def test_a_model_keeps_the_mode_that_it_was_built_with(name):
    models = {mode: built(name, mode) for mode in (False, 'stock')}
    expected = {mode: predict(name, model) for mode, model in models.items()}
    for mode, other in [(False, 'stock'), ('stock', True)]:
        with set_corrected_results(other):
            copy = pickle.loads(pickle.dumps(models[mode]))
            assert is_same(predict(name, copy), expected[mode])


@withChange
@pytest.mark.filterwarnings('ignore:.*PyG 2.8.1')
def test_a_pickle_without_a_mode_stays_corrected(name):
    model = built(name, False)
    expected = predict(name, model)
    for part in getattr(model, 'modules', lambda: [model])():
        vars(part).pop('_result_mode', None)
    with set_corrected_results('stock'):
        assert is_same(predict(name, pickle.loads(pickle.dumps(model))),
                       expected)


@pytest.mark.skipif(not hasattr(torch.jit, 'script'),
                    reason='needs TorchScript')
@pytest.mark.parametrize(
    'name', ['improved', 'isolated nodes', 'empty set', 'tied nodes'])
@pytest.mark.parametrize('mode', [False, 'stock'])
def test_a_scripted_model_keeps_its_mode(name, mode):
    model = built(name, mode)
    assert is_same(predict(name, torch.jit.script(model)),
                   predict(name, model))
